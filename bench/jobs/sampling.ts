import { fixedMask } from '../../lib/verify/cases/fixed.js';
import { SamplerInput } from '../../lib/verify/cases/sampling/sampler-input.js';
import { Tensor } from '../../lib/verify/inputs.js';
import { TOP_P, type Arguments } from '../../lib/verify/operation.js';
import { positions } from '../../lib/verify/reference/order.js';
import type { Request } from '../../lib/verify/reference/sampling.js';
import type { Job, Jobs } from '../job.js';
import { nearNeighbour, ours } from '../targets.js';

const VOCABULARY = 151_936;
const MODEL_LOGITS = { width: VOCABULARY, dtype: 'bfloat16', data: 'zipf' } as const;
const TOP_50 = ours('top-50', { op: 'topk', k: 50 });

/** A kind of request that servers get. */
interface ServerRequest {
  variant: string;
  request: (row: number) => Request;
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
    { ...MODEL_LOGITS, on: 'cpu', variant: 'k 40, repetition over 65,536 tokens', args: repetitionOver(65_536),
      targets: [nearNeighbour('32,768 tokens', { args: repetitionOver(32_768) })] },
  ],
  verify: [5, 320].map((rows) => ({ ...MODEL_LOGITS, rows, k: 50, peers: [ours('next', { op: 'next' })] })),
  tokenLogprobs: [{ ...MODEL_LOGITS, rows: 256 }],
};
