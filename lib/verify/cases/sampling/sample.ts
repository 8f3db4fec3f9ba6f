import { sample as call } from '../../../sampling/index.js';
import { TOP_P } from '../../../cli/bench/report.js';
import {
  faster,
  fixedMask,
  fixedNumbers,
  ours,
  sixFloats,
  Tensor,
  verdict,
  within,
  type Job,
  type Operation,
  type Target,
} from '../common/index.js';
import { LOGPROB_TOLERANCE, referenceDraw, verifyDraw, type Batch } from '../../reference/sampling.js';

/** A request's options may also be lists, with one value a row. */
type Options = Omit<Batch, 'logits' | 'requests'> & Record<string, unknown>;
type Args = [logits: Tensor, options: Options];

export const LOGIT_TYPES = ['float32', 'float16', 'bfloat16'] as const;
export const VOCABULARY = 151_936;

/** Every option of a request, for examples. */
export function everyOption(): Record<string, unknown> {
  const filters = { temperature: 1, topK: 2, topP: 0.5, minP: 0, order: 'vllm', topPMass: 'kept' };
  return { ...filters, bias: new Map(), seed: 1, step: 0, logprobsOf: 'raw' };
}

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

const tokenInJavaScript: Target = {
  peers: [],
  judge: ({ callUs = NaN }) => verdict('call to token in 25 µs', callUs, callUs <= 25, ' µs'),
};

function jobsOf(rows: number): Job<Args>[] {
  const nearTopk = within(1.3, ours('topk', { op: 'topk' }));
  const latency = rows === 1 ? [tokenInJavaScript] : [];
  const nearFloor = rows === 256 ? [within(5.5, 'floor')] : [];
  return [
    { rows, width: VOCABULARY, k: 50, targets: [faster(8, 'torch'), nearTopk, ...latency] },
    { rows, width: VOCABULARY, targets: [faster(rows === 1 ? 6 : 15, 'torch'), ...nearFloor] },
  ];
}

export const sample: Operation<Args> = {
  call,
  examples: () => [
    [
      sixFloats(),
      { ...everyOption(), mask: fixedMask(1, 6), width: 6, logprobs: true, topLogprobs: 1 },
    ],
  ],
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
    jobs: [
      ...[1, 64, 256].flatMap(jobsOf),
      { on: 'cpu', width: VOCABULARY, k: 50, out: true, targets: [faster(8, 'javascript')] },
      { on: 'cpu', width: VOCABULARY, out: true, targets: [faster(50, 'transformers')] },
    ],
  },
};
