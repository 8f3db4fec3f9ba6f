import type { NextOptions, Sampler } from '../../../sampling/index.js';
import { Tensor } from '../../inputs.js';
import { TOP_P, type OperationSpec } from '../../operation.js';
import { bestTokens } from '../../reference/filters.js';
import { numbersIn, type Integers } from '../../reference/order.js';
import {
  LOGPROB_TOLERANCE,
  referenceDraw,
  rowOf,
  verifyDraw,
  type Batch,
  type RowRequest,
} from '../../reference/sampling.js';
import { fixedMask, fixedNumbers } from '../fixed.js';
import { LOGIT_TYPES } from './sample.js';
import { SamplerInput } from './sampler-input.js';

type Args = [sampler: SamplerInput, logits: Tensor, options: { slots?: Integers; mask?: Tensor }];

function batchOf(...[{ requests, logprobs }, logits, { slots, mask }]: Args): Batch {
  const ofRows = slots ? numbersIn(slots).map((slot) => requests[slot]!) : requests;
  return { logits, requests: ofRows, mask, ...logprobs };
}

/** Each penalty falls on its row's best tokens, so a greedy draw shows whether it was applied. */
function penalised(logits: Tensor, row: number, penalty: RowRequest): RowRequest {
  return { temperature: 0, output: bestTokens(rowOf(logits, row), 30), ...penalty };
}

/** Each of the row's best tokens has followed the token that the output ends in. */
function repeating(logits: Tensor, row: number): RowRequest {
  const { output, ...request } = penalised(logits, row, {
    dry: { multiplier: 2, allowedLength: 1 },
  });
  return { ...request, output: [...output!.flatMap((token) => [0, token]), 0] };
}

export const next: OperationSpec<Args> = {
  call: (sampler: Sampler, logits: Float32Array, options: NextOptions) =>
    sampler.next(logits, options),
  reference: (...args) => referenceDraw(batchOf(...args)),
  verify: (answer, ...args) => verifyDraw(answer, batchOf(...args)),
  tolerance: LOGPROB_TOLERANCE,

  *checks() {
    for (const dtype of ['float32', 'bfloat16'] as const) {
      const logits = fixedNumbers(dtype, [3, 3001], 256, 1 / 16);
      const penalties = [
        penalised(logits, 1, { frequencyPenalty: 1 }),
        penalised(logits, 2, { presencePenalty: 1 }),
        penalised(logits, 0, { repetitionPenalty: 2, prompt: [7] }),
      ];
      const slots = new Tensor(Int32Array.of(2, 0, 1));
      yield { variant: 'penalties', args: [new SamplerInput(3001, penalties), logits, { slots }] };
      const repeats = [0, 1, 2].map((row) => repeating(logits, row));
      yield { variant: 'DRY', args: [new SamplerInput(3001, repeats), logits, {}] };
      const filters = [{ topK: 50, topP: 0.9 }, { topP: 0.5 }, { temperature: 0 }];
      const sampler = new SamplerInput(3001, filters, { logprobs: true, topLogprobs: 3 });
      yield { variant: 'mask', args: [sampler, logits, { mask: fixedMask(3, 3001) }] };
    }
  },

  bench: {
    k: 50,
    dtypes: LOGIT_TYPES,
    args(x, { k }) {
      const requests = Array.from({ length: x.rows }, () => ({ topK: k ?? 0, topP: TOP_P }));
      return [new SamplerInput(x.width, requests), x, {}];
    },
  },
};
