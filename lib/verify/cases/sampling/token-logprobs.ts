import { tokenLogprobs as call } from '../../../sampling/index.js';
import { Tensor } from '../../inputs.js';
import type { OperationSpec } from '../../operation.js';
import { LOGPROB_TOLERANCE, logSumExp, rowOf } from '../../reference/sampling.js';
import { fixedNumbers } from '../fixed.js';
import { LOGIT_TYPES } from './sample.js';

type Args = [logits: Tensor, tokens: Tensor, options: { width?: number }];

function argsFor(logits: Tensor): Args {
  const tokens = Int32Array.from({ length: logits.rows }, (_, row) => (row * 7919) % logits.width);
  return [logits, new Tensor(tokens), {}];
}

export const tokenLogprobs: OperationSpec<Args> = {
  call,
  reference: (logits, tokens) =>
    Array.from(tokens.values as Int32Array, (token, row) => {
      const own = rowOf(logits, row);
      return own[token]! - logSumExp(own);
    }),
  tolerance: LOGPROB_TOLERANCE,
  checks: () =>
    [77, 3001, 9001].map((width) => ({
      args: argsFor(fixedNumbers('bfloat16', [3, width], 256, 1 / 16)),
    })),
  bench: {
    dtypes: LOGIT_TYPES,
    args: argsFor,
  },
};
