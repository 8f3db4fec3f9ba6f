import { sample as call } from '../../../sampling/index.js';
import { Tensor } from '../../inputs.js';
import { TOP_P, type OperationSpec } from '../../operation.js';
import {
  LOGPROB_TOLERANCE,
  referenceDraw,
  verifyDraw,
  type Batch,
} from '../../reference/sampling.js';
import { fixedMask, fixedNumbers } from '../fixed.js';

/** A request's options may also be lists, with one value a row. */
type Options = Omit<Batch, 'logits' | 'requests'> & Record<string, unknown>;
type Args = [logits: Tensor, options: Options];

export const LOGIT_TYPES = ['float32', 'float16', 'bfloat16'] as const;

function batchOf(...[logits, options]: Args): Batch {
  const { mask, logprobs, topLogprobs, ...given } = options;
  const requests = Array.from({ length: logits.rows }, (_, row) =>
    Object.fromEntries(
      Object.entries(given).map(([name, value]) => [
        name,
        Array.isArray(value) ? value[row] : value,
      ]),
    ),
  );
  return { logits, requests, mask, logprobs, topLogprobs };
}

export const sample: OperationSpec<Args> = {
  call,
  reference: (...args) => referenceDraw(batchOf(...args)),
  verify: (answer, ...args) => verifyDraw(answer, batchOf(...args)),
  tolerance: LOGPROB_TOLERANCE,

  *checks() {
    // The first row is drawn from a shortlist, and the others from the full row.
    const filters = { topK: [50, 0, 900], topP: 0.9, seed: 1 };
    const step = new Tensor(Uint32Array.of(4, 4, 4));
    const bias = [40, 9, -1].map((added) => new Map([[5, added]]));
    const biased = { ...filters, bias, step, logprobs: true };
    yield { variant: 'bias', args: [fixedNumbers('float32', [3, 9001], 256, 1 / 16), biased] };
    const longTop = { ...filters, topLogprobs: 300 };
    yield { variant: 'long top', args: [fixedNumbers('float32', [3, 999], 256, 1 / 16), longTop] };
    const narrow = { topK: 9, topP: 0.9, seed: 1 };
    yield { variant: 'narrow', args: [fixedNumbers('float32', [41, 29], 256, 1 / 16), narrow] };
    // The first row's chain needs only a list of the best tokens, and the others read their rows.
    const xtc = { probability: 1, threshold: 0.003 };
    const chains = { ...filters, topNSigma: [0, 2, 2], typicalP: 0.9, xtc };
    yield { variant: 'chain', args: [fixedNumbers('float32', [3, 3001], 256, 1 / 16), chains] };
    for (const dtype of LOGIT_TYPES) {
      const logits = fixedNumbers(dtype, [3, 3001], 256, 1 / 16);
      const masked = { mask: fixedMask(3, 3001), temperature: [0, 0.7, 1], minP: [0, 0.2, 0] };
      yield { variant: 'top logprobs', args: [logits, { ...filters, topLogprobs: 5 }] };
      yield { variant: 'mask', args: [logits, { ...filters, ...masked }] };
    }
  },

  bench: {
    k: 50,
    dtypes: LOGIT_TYPES,
    args: (x, { k }) => [x, { topK: k ?? 0, topP: TOP_P, seed: 7 }],
  },
};
