// libllama's sampler chain, with a request's own settings. It reads float32 logits, whatever ours are.
import { llamaVersion, timeLlama } from '../../../../build/suite/bench/llama.js';
import type { SamplerInput } from '../../../../build/suite/lib/verify/cases/sampling/sampler-input.js';
import { rowOf } from '../../../../build/suite/lib/verify/reference/sampling.js';
import type { Calls, Tensor } from '../harness.js';

export const version = llamaVersion();

export const CALLS: Calls = {
  next([{ requests }, x]: [SamplerInput, Tensor], { runs }) {
    if (x.rows > 1) return undefined;
    return { run: timeLlama({ logits: rowOf(x, 0), request: requests[0]! }, Math.max(runs, 31)) };
  },
};
