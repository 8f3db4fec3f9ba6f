import { createSampler, type Sampler } from '../../../sampling/index.js';
import { Input, type Place } from '../../inputs.js';
import type { Batch, Request } from '../../reference/sampling.js';

/** Stands for a sampler whose slots hold these requests. */
export class SamplerInput extends Input {
  constructor(
    readonly vocab: number,
    readonly requests: readonly Request[],
    readonly logprobs: Pick<Batch, 'logprobs' | 'topLogprobs'> = {},
  ) {
    super();
  }

  make({ device, resident }: Place): Sampler {
    const { vocab, requests, logprobs } = this;
    const slots = requests.length;
    const sampler = createSampler({ device: resident ? device : 'cpu', vocab, slots, ...logprobs });
    requests.forEach((request, slot) => sampler.set(slot, { seed: slot, ...request }));
    return sampler;
  }
}
