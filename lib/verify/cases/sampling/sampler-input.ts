import { createSampler, type Sampler } from '../../../sampling/index.js';
import { Input, type Placement } from '../../inputs.js';
import type { Batch, RowRequest } from '../../reference/sampling.js';

/** Stands for a sampler whose slots hold these requests. */
export class SamplerInput extends Input {
  constructor(
    readonly vocab: number,
    readonly requests: readonly RowRequest[],
    readonly logprobs: Pick<Batch, 'logprobs' | 'topLogprobs'> = {},
  ) {
    super();
  }

  make({ device, resident }: Placement): Sampler {
    const { vocab, requests, logprobs } = this;
    const slots = requests.length;
    const sampler = createSampler({ device: resident ? device : 'cpu', vocab, slots, ...logprobs });
    requests.forEach((request, slot) => sampler.set(slot, { seed: slot, ...request }));
    return sampler;
  }
}
