// One small case for each way through the kernels, compared with the CPU's answer.
import type { Device } from '../../runtime/device.js';
import { argmax, argsort, cumsum, gather, lexsort, sort, sum, topk } from '../../ops/index.js';
import { sample } from '../../ops/sampling/sample.js';
import { createSampler } from '../../ops/sampling/sampler.js';
import { KEY_TYPES, makeKeys, requireSame, type KeyType } from './answers.js';

export interface Check {
  name: string;
  /** Throws if the answer is wrong. */
  run: () => void;
}

/** Top-k where there is a k, and otherwise whole sorts. */
type Path = [algorithm: string, rows: number, width: number, k?: number];

const GPU_PATHS: Path[] = [
  ['laneSelect', 300, 9, 1],
  ['laneSelect', 131, 64, 8],
  ['laneSelect', 131, 40, 16],
  ['teamSelect', 37, 33, 8],
  ['teamSelect', 9, 120, 8],
  ['teamSelect', 3, 2000, 32],
  ['rowSelect', 3, 5001, 50],
  ['rowSelect', 1, 20_001, 9000],
  ['treeSelect', 2, 50_257, 50],
  ['treeSelect', 1, 151_936, 1000],
  ['blockSort', 70, 33],
  ['blockSort', 1, 4900],
  ['sampleSort', 2, 9001],
  // rocPRIM changes its algorithm at 1,024, 100,000 and 1,048,576 keys, and by 3,000 segments.
  ['radixSort', 2, 1000],
  ['radixSort', 1, 5001],
  ['radixSort', 1, 1_048_577],
  ['segmentedSort', 3, 9001],
  ['segmentedSort', 3001, 33],
];

const CPU_PATHS: Path[] = [
  ['', 3, 20_001, 50],
  ['', 70, 33],
  ['', 1, 151_936],
];

function checkPath(device: Device, [algorithm, rows, width, k]: Path, dtype: KeyType): void {
  const keys = makeKeys(dtype, rows * width);
  const layout = { dtype, shape: [rows, width] };
  using x = device.upload(keys, layout);
  device.addon.forceAlgorithm(device.index, algorithm);
  if (k !== undefined) {
    const [best, expected] = [topk(x, k), topk(keys, k, layout)];
    requireSame("topk's values", best.values, expected.values);
    requireSame("topk's indices", best.indices, expected.indices);
    return;
  }
  requireSame('sort', sort(x), sort(keys, layout));
  const [order, expected] = [argsort(x), argsort(keys, layout)];
  requireSame(
    'gather',
    gather(x, device.upload(expected, { shape: layout.shape })),
    gather(keys, expected, layout),
  );
  requireSame('argsort', order, expected);
}

function checkSegments(device: Device, dtype: KeyType): void {
  const keys = makeKeys(dtype, 20_001);
  const options = { dtype, offsets: [3, 3, 9, 15_000, 20_000] };
  using x = device.upload(keys, { dtype });
  device.addon.forceAlgorithm(device.index, '');
  requireSame('a ragged sort', sort(x, options), sort(keys, options));
  requireSame('argmax', argmax(x, options), argmax(keys, options));
  using rows = x.reshape([177, 113]);
  requireSame('argmax of rows', argmax(rows), argmax(keys, { dtype, shape: rows.shape }));
  requireSame('lexsort', lexsort([x, x]), argsort(keys, { dtype }));
  const prefix = { dtype, lengths: [7] };
  using best = topk(x, 9, prefix);
  requireSame('lengths', best.indices, topk(keys, 9, prefix).indices);
  // Float sums may round differently from the CPU's.
  if (!dtype.startsWith('int')) return;
  requireSame('sum', sum(x, options), sum(keys, options));
  requireSame('cumsum', cumsum(x, options), cumsum(keys, options));
}

/** The rows take both routes, and a graph runs them. */
function checkSampling(device: Device, algorithm: string): void {
  const logits = Float32Array.from(makeKeys('int8', 3 * 9001) as Int8Array, (key) => key / 16);
  const shape = [3, 9001];
  const options = {
    shape,
    topK: [50, 0, 900],
    topP: 0.9,
    bias: new Map([[5, 9]]),
    seed: 1,
    logprobs: true,
  };
  using x = device.upload(logits, { shape });
  using step = device.upload(Uint32Array.of(4, 4, 4));
  device.addon.forceAlgorithm(device.index, algorithm);
  using out = sample(x, options);
  using graph = device.record(() => sample(x, { ...options, step, out }));
  graph.launch();
  const expected = sample(logits, { ...options, step: 4 });
  requireSame('the tokens', out.tokens, expected.tokens);
  requireSame('the logprobs', out.logprobs!, expected.logprobs!);

  using sampler = createSampler({ device, vocab: 9001, slots: 3 });
  using slots = device.upload(Int32Array.of(2, 0, 1));
  for (const slot of [0, 1, 2]) sampler.set(slot, { temperature: 0 });
  using greedy = sampler.next(x, { slots });
  requireSame("a sampler's tokens", greedy.tokens, argmax(logits, { shape }));
}

/** The CPU is the measure of the others, so it is held against JavaScript itself. */
function checkAgainstJavaScript(device: Device, dtype: 'int8' | 'int64'): void {
  const keys = makeKeys(dtype, 50_257);
  const sorted = keys.toSorted();
  using x = device.upload(keys);
  using order = argsort(x);
  using best = topk(x, 50, { largest: false });
  requireSame('sort', sort(x), sorted);
  requireSame('argsort', gather(x, order), sorted);
  requireSame('topk', best.values, sorted.subarray(0, 50));
}

export function* checksFor(device: Device): Generator<Check> {
  const isCpu = device.backend === 'cpu';
  for (const dtype of isCpu ? (['int8', 'int64'] as const) : []) {
    yield { name: `${dtype} against JavaScript`, run: () => checkAgainstJavaScript(device, dtype) };
  }
  for (const path of isCpu ? CPU_PATHS : GPU_PATHS) {
    const [algorithm, rows, width, k] = path;
    for (const dtype of Object.keys(KEY_TYPES) as KeyType[]) {
      const name = `${algorithm || 'queue'}, ${k ? `top-${k}` : 'sorts'} of ${rows} × ${width} ${dtype}`;
      yield { name, run: () => checkPath(device, path, dtype) };
    }
  }
  for (const dtype of Object.keys(KEY_TYPES) as KeyType[]) {
    yield { name: `segments of ${dtype}`, run: () => checkSegments(device, dtype) };
  }
  for (const algorithm of isCpu ? [''] : ['rowSelect', 'treeSelect']) {
    const name = `${algorithm || 'queue'}, sampling in a graph`;
    yield { name, run: () => checkSampling(device, algorithm) };
  }
}
