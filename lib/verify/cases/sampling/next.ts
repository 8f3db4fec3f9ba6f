import type { NextOptions, Sampler } from '../../../sampling/index.js';
import { TOP_P } from '../../../cli/bench/report.js';
import {
  firstInOrder,
  fixedMask,
  fixedNumbers,
  numbersIn,
  ours,
  sixFloats,
  Tensor,
  within,
  type Integers,
  type Operation,
  type Job,
} from '../common/index.js';
import {
  LOGPROB_TOLERANCE,
  referenceDraw,
  rowOf,
  verifyDraw,
  type Batch,
  type Request,
} from '../../reference/sampling.js';
import { everyOption, LOGIT_TYPES, VOCABULARY } from './sample.js';
import { SamplerInput } from './sampler-input.js';

type Args = [sampler: SamplerInput, logits: Tensor, options: { slots?: Integers; mask?: Tensor }];

function batchOf(...[{ requests, logprobs }, logits, { slots, mask }]: Args): Batch {
  const ofRows = slots ? numbersIn(slots).map((slot) => requests[slot]!) : requests;
  return { logits, requests: ofRows, mask, ...logprobs };
}

/** Each penalty falls on its row's best tokens, so a greedy draw shows whether it was applied. */
function penalised(logits: Tensor, row: number, penalty: Request): Request {
  const output = firstInOrder(rowOf(logits, row), { start: 0, end: logits.width }, 30, {
    descending: true,
  });
  return { temperature: 0, output, ...penalty };
}

/** A kind of request that servers get. */
interface ServerRequest {
  variant: string;
  request: (row: number) => Request;
  /** The most that it may take, in times top-50. */
  limits: Readonly<Record<'gpu' | 'cpu', number>>;
  masked?: true;
  topLogprobs?: number;
}

function someTokens(count: number): number[] {
  return Array.from({ length: count }, () => Math.floor(Math.random() * VOCABULARY));
}

const FEW_TOKENS = { gpu: 1.5, cpu: 2 };
const WHOLE_ROW = { gpu: 2, cpu: 4 };

// prettier-ignore
const SERVER_REQUESTS: readonly ServerRequest[] = [
  { variant: 'k 40, repetition', limits: FEW_TOKENS,
    request: () => ({ topK: 40, repetitionPenalty: 1.1, prompt: someTokens(2000) }) },
  { variant: 'k 20, presence', limits: FEW_TOKENS,
    request: () => ({ topK: 20, presencePenalty: 1.5, output: someTokens(500) }) },
  { variant: 'k 50, mask', limits: FEW_TOKENS, masked: true, request: () => ({ topK: 50 }) },
  { variant: 'k 50, mask, bias', limits: FEW_TOKENS, masked: true,
    request: () => ({ topK: 50, bias: new Map(someTokens(100).map((token) => [token, 2])) }) },
  { variant: 'k 50, top logprobs', limits: WHOLE_ROW, topLogprobs: 5, request: () => ({ topK: 50 }) },
  { variant: 'temperature', limits: WHOLE_ROW, request: () => ({ temperature: 0.8 }) },
  { variant: 'min-p', limits: WHOLE_ROW, request: () => ({ minP: 0.05 }) },
  { variant: 'top-p', limits: WHOLE_ROW, request: () => ({ topP: TOP_P }) },
];

const ONE_OF_TOP_P: ServerRequest = {
  variant: 'k 50, one row top-p',
  limits: { ...WHOLE_ROW, gpu: 1.6 },
  request: (row) => (row === 0 ? { topP: TOP_P } : { topK: 50 }),
};

export const MODEL_LOGITS = { width: VOCABULARY, dtype: 'bfloat16', data: 'zipf' } as const;
const TOP_50 = ours('top-50', { op: 'topk', k: 50 });

function jobOf(kind: ServerRequest, rows: number, on: 'gpu' | 'cpu'): Job<Args> {
  const { variant, request, limits, masked, topLogprobs } = kind;
  function args(x: Tensor): Args {
    const requests = Array.from({ length: x.rows }, (_, row) => request(row));
    const logprobs = topLogprobs ? { logprobs: true, topLogprobs } : {};
    const options = masked ? { mask: fixedMask(x.rows, x.width) } : {};
    return [new SamplerInput(x.width, requests, logprobs), x, options];
  }
  return { ...MODEL_LOGITS, rows, on, variant, args, targets: [within(limits[on], TOP_50)] };
}

function gpuJobsOf(rows: number): Job<Args>[] {
  const plain = { ...MODEL_LOGITS, rows, k: 50 };
  const kinds = rows > 1 ? [...SERVER_REQUESTS, ONE_OF_TOP_P] : SERVER_REQUESTS;
  return [
    { ...plain, targets: [within(1.3, TOP_50)] },
    { ...plain, recorded: true, targets: [within(1.15, ours('the plain call', {}), 3)] },
    ...kinds.map((kind) => jobOf(kind, rows, 'gpu')),
  ];
}

export const next: Operation<Args> = {
  call: (sampler: Sampler, logits: Float32Array, options: NextOptions) =>
    sampler.next(logits, options),
  examples: () => [
    [new SamplerInput(6, [everyOption()]), sixFloats(), { slots: [0], mask: fixedMask(1, 6) }],
  ],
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
    jobs: [
      ...[1, 64, 256].flatMap(gpuJobsOf),
      ...SERVER_REQUESTS.map((kind) => jobOf(kind, 1, 'cpu')),
    ],
  },
};
