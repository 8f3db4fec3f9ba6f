import { fixedMask } from '../../../lib/verify/cases/fixed.js';
import { SamplerInput } from '../../../lib/verify/cases/sampling/sampler-input.js';
import { ints, sixFloats } from './arrays.js';

/** Every option that `sample` and a sampler's request share. */
export function everyOption() {
  const filters = { temperature: 1, topK: 2, topP: 0.5, minP: 0, order: 'vllm', topPMass: 'kept' };
  const more = { topNSigma: 2, typicalP: 0.9, xtc: { probability: 0.5, threshold: 0.1 } };
  return { ...filters, ...more, bias: new Map(), seed: 1, step: 0, logprobsOf: 'raw' };
}

/** Every option of `sampler.set`. */
export function everyRequestOption() {
  const penalties = { repetitionPenalty: 2, frequencyPenalty: 1, presencePenalty: 1 };
  const dry = { multiplier: 1, base: 2, allowedLength: 1, window: 9, breakers: [[0], [1, 2]] };
  return { ...everyOption(), ...penalties, penalizePrompt: true, dry, prompt: [1], output: [2] };
}

export const SAMPLING_EXAMPLES = {
  next: () => [
    [new SamplerInput(6, [everyOption()]), sixFloats(), { slots: [0], mask: fixedMask(1, 6) }],
  ],
  sample: () => [
    [
      sixFloats(),
      { ...everyOption(), mask: fixedMask(1, 6), width: 6, logprobs: true, topLogprobs: 1 },
    ],
  ],
  tokenLogprobs: () => [[sixFloats(), ints(2), { width: 6 }]],
  verify: () => [
    [
      new SamplerInput(3, [everyOption()]),
      sixFloats([1, 2, 3]),
      ints(0),
      { slots: [0], mask: fixedMask(2, 3) },
    ],
  ],
};
