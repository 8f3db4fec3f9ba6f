// One small case for each way through the kernels, compared with the CPU's answer.
import type { DeviceArray } from '../../array.js';
import type { Device } from '../../device.js';
import type { DType, TypedArrays } from '../../dtype.js';
import { gather } from '../../ops/gather.js';
import { argsort, sort } from '../../ops/sort.js';
import { topk } from '../../ops/topk.js';

export interface Check {
  name: string;
  /** Throws if the answer is wrong. */
  run: () => void;
}

/** Kernels are compiled for four key widths. */
const KEY_TYPES = {
  int8: Int8Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  int64: BigInt64Array,
};
type KeyType = keyof typeof KEY_TYPES;

/** Top-k where there is a k, and otherwise whole sorts. */
type Path = [algorithm: string, rows: number, width: number, k?: number];

const GPU_PATHS: Path[] = [
  ['laneSelect', 300, 9, 1],
  ['laneSelect', 131, 64, 8],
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

/** Arbitrary bits, NaNs among them, with the first quarter repeated at the end for ties. */
function makeKeys(dtype: KeyType, length: number): TypedArrays[KeyType] {
  const Class = KEY_TYPES[dtype];
  const words = new Int32Array(Math.ceil((length * Class.BYTES_PER_ELEMENT) / 4));
  for (let i = 0, word = length; i < words.length; i++) {
    words[i] = word = Math.imul(word ^ (word >>> 15), 0x2c1b3c6d) + i;
  }
  return new Class(words.buffer, 0, length).copyWithin(length - (length >> 2), 0);
}

function bytesOf({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

function requireSame(what: string, result: DeviceArray, expected: TypedArrays[DType]): void {
  using owned = result;
  const [got, wanted] = [bytesOf(owned.downloadSync()), bytesOf(expected)];
  if (got.equals(wanted)) return;
  const at = Math.floor(
    got.findIndex((byte, i) => byte !== wanted[i]) / expected.BYTES_PER_ELEMENT,
  );
  throw new Error(`wrong answer in ${what}, first at element ${at}`);
}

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
}
