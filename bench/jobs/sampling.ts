import { fixedMask } from '../../lib/verify/cases/fixed.js';
import { SamplerInput } from '../../lib/verify/cases/sampling/sampler-input.js';
import { Tensor } from '../../lib/verify/inputs.js';
import { TOP_P, type Arguments } from '../../lib/verify/operation.js';
import { bestTokens } from '../../lib/verify/reference/filters.js';
import { positions } from '../../lib/verify/reference/order.js';
import { rowOf, type RowRequest } from '../../lib/verify/reference/sampling.js';
import type { Job, Jobs, Target } from '../job.js';
import { faster, nearNeighbour, ours, within } from '../targets.js';

const VOCABULARY = 151_936;
const MODEL_LOGITS = { width: VOCABULARY, dtype: 'bfloat16', data: 'zipf' } as const;
const TOP_50 = ours('top-50', { op: 'topk', k: 50 });

/** A kind of request that servers get. */
interface ServerRequest {
  variant: string;
  request: (row: number) => RowRequest;
  masked?: true;
  topLogprobs?: number;
  peers?: string[];
}

function someTokens(count: number): number[] {
  return Array.from({ length: count }, () => Math.floor(Math.random() * VOCABULARY));
}

// prettier-ignore
const SERVER_REQUESTS: readonly ServerRequest[] = [
  { variant: 'k 40, repetition', peers: ['torch'], request: () => ({ topK: 40, repetitionPenalty: 1.1, prompt: someTokens(2000) }) },
  { variant: 'k 20, presence', request: () => ({ topK: 20, presencePenalty: 1.5, output: someTokens(500) }) },
  { variant: 'k 50, mask', masked: true, request: () => ({ topK: 50 }) },
  { variant: 'k 50, mask, bias', masked: true, request: () => ({ topK: 50, bias: new Map(someTokens(100).map((token) => [token, 2])) }) },
  { variant: 'k 50, top logprobs', topLogprobs: 5, request: () => ({ topK: 50 }) },
  { variant: 'temperature', request: () => ({ temperature: 0.8 }) },
  { variant: 'min-p', request: () => ({ minP: 0.05 }) },
  { variant: 'top-p', request: () => ({ topP: TOP_P }) },
];

const ONE_OF_TOP_P: ServerRequest = {
  variant: 'k 50, one row top-p',
  request: (row) => (row === 0 ? { topP: TOP_P } : { topK: 50 }),
};

function argsOf({
  request,
  masked,
  topLogprobs,
}: Omit<ServerRequest, 'variant'>): Job['args'] & {} {
  return (x) => {
    const requests = Array.from({ length: x.rows }, (_, row) => request(row));
    const logprobs = topLogprobs ? { logprobs: true, topLogprobs } : {};
    const options = masked ? { mask: fixedMask(x.rows, x.width) } : {};
    return [new SamplerInput(x.width, requests, logprobs), x, options];
  };
}

function serverJob(kind: ServerRequest, rows: number, on: 'gpu' | 'cpu'): Job {
  const { variant, peers = [] } = kind;
  return { ...MODEL_LOGITS, rows, on, variant, args: argsOf(kind), peers: [TOP_50, ...peers] };
}

function gpuServerJobs(rows: number): Job[] {
  const plain = { ...MODEL_LOGITS, rows, k: 50 };
  const kinds = rows > 1 ? [...SERVER_REQUESTS, ONE_OF_TOP_P] : SERVER_REQUESTS;
  return [
    { ...plain, peers: [TOP_50] },
    { ...plain, recorded: true },
    ...kinds.map((kind) => serverJob(kind, rows, 'gpu')),
  ];
}

function repetitionOver(tokens: number): Job['args'] & {} {
  const prompt = (): number[] => Array.from(positions(tokens), (i) => (i * 7919) % VOCABULARY);
  return argsOf({ request: () => ({ topK: 40, repetitionPenalty: 1.1, prompt: prompt() }) });
}

function withOneEqualRow(x: Tensor): Arguments {
  const data = (x.data as Float32Array).slice().fill(0, 0, x.width);
  return [new Tensor(data, x.shape), { topP: TOP_P, seed: 7 }];
}

const LLAMA_CPP = { order: 'llama.cpp', temperature: 0.8, topP: 0.95, minP: 0.05 } as const;
const XTC = { probability: 1, threshold: 0.1 };

/** 4,000 tokens that are as peaked as a text's, and so repeat pairs of them. */
function someText(x: Tensor): number[] {
  const likely = bestTokens(rowOf(x, 0), 2000);
  return Array.from({ length: 4000 }, () => likely[Math.floor(2000 ** Math.random()) - 1]!);
}

function argsWith(request: (x: Tensor) => RowRequest): Job['args'] & {} {
  return (x, given) => {
    const own = request(x);
    return argsOf({ request: () => own })(x, given);
  };
}

/** libllama takes float32 logits, so these jobs do too. */
function llamaCppJobs(rows: number, on: 'gpu' | 'cpu'): Job[] {
  const place = { width: VOCABULARY, data: 'zipf', rows, on };
  const beside = (times: number): Target[] => (on === 'cpu' ? [faster(times, 'libllama')] : []);
  const defaults = { ...LLAMA_CPP, topK: 40 };
  const withoutIt = within(1.5, ours('the defaults', { args: argsWith(() => defaults) }));
  const addedToDefaults: Record<string, (x: Tensor) => RowRequest> = {
    DRY: (x) => ({ dry: { multiplier: 0.8, window: 4000 }, prompt: someText(x) }),
    XTC: () => ({ xtc: XTC }),
    'typical-p': () => ({ typicalP: 0.9 }),
  };
  const wholeRow: Record<string, RowRequest> = {
    'defaults, top-n-sigma': { ...defaults, topNSigma: 3 },
    'no top-k, XTC': { ...LLAMA_CPP, xtc: XTC },
    'no top-k, typical-p': { ...LLAMA_CPP, typicalP: 0.9 },
    'min-p and XTC': { order: 'llama.cpp', minP: 0.02, xtc: XTC },
    'top-n-sigma alone': { topNSigma: 3 },
    'XTC alone': { xtc: XTC },
    'typical-p alone': { typicalP: 0.9 },
  };
  return [
    ...Object.entries(addedToDefaults).map(([name, added]) => ({
      ...place,
      variant: `llama.cpp, defaults, ${name}`,
      args: argsWith((x) => ({ ...defaults, ...added(x) })),
      targets: [withoutIt, ...beside(10)],
    })),
    ...Object.entries(wholeRow).map(([name, request]) => ({
      ...place,
      variant: `llama.cpp, ${name}`,
      args: argsWith(() => request),
      peers: [TOP_50],
      targets: beside(3),
    })),
  ];
}

const NEAR_NORMAL = nearNeighbour('normal data', { data: 'normal' });

// prettier-ignore
export const SAMPLING_JOBS: Jobs = {
  sample: [
    ...[1, 64, 256].flatMap((rows) => [{ rows, width: VOCABULARY, k: 50, peers: [TOP_50] }, { rows, width: VOCABULARY }]),
    ...['equal', 'few'].map((data) => ({ width: VOCABULARY, data, targets: [NEAR_NORMAL] })),
    { rows: 64, width: VOCABULARY, variant: 'top-p, one row equal', args: withOneEqualRow, targets: [NEAR_NORMAL] },
    { width: 4_200_000, targets: [nearNeighbour('half the width', { width: 2_100_000 })] },
    { on: 'cpu', width: VOCABULARY, k: 50, out: true },
    { on: 'cpu', width: VOCABULARY, out: true },
    { on: 'cpu', width: VOCABULARY, k: 257, targets: [nearNeighbour('k = 256', { k: 256 })] },
  ],
  next: [
    ...[1, 64, 256].flatMap(gpuServerJobs),
    ...SERVER_REQUESTS.map((kind) => serverJob(kind, 1, 'cpu')),
    ...[1, 64].flatMap((rows) => llamaCppJobs(rows, 'gpu')),
    ...llamaCppJobs(1, 'cpu'),
    { ...MODEL_LOGITS, on: 'cpu', variant: 'k 40, repetition over 65,536 tokens', args: repetitionOver(65_536),
      targets: [nearNeighbour('32,768 tokens', { args: repetitionOver(32_768) })] },
  ],
  verify: [5, 320].map((rows) => ({ ...MODEL_LOGITS, rows, k: 50, peers: [ours('next', { op: 'next' })] })),
  tokenLogprobs: [{ ...MODEL_LOGITS, rows: 256 }],
};
