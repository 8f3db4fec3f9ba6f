// Fresh inputs in the patterns that make selection hard.
import { randomFillSync } from 'node:crypto';

import type { DType, HalfDType, TypedArrays } from '../../../common/dtype.js';
import { fromHalfBits, toHalfBits } from '../../../common/half.js';

export type Data = TypedArrays<ArrayBuffer>[DType];

export const CLASSES = {
  float16: Uint16Array,
  bfloat16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  uint64: BigUint64Array,
} as const;

export const DTYPES = Object.keys(CLASSES) as DType[];

type Floats = Float32Array<ArrayBuffer> | Float64Array<ArrayBuffer>;

/** Draws in bulk, because Math.random would take most of a run that makes billions of numbers. */
function fillUniform(values: Floats, low: number, high: number): void {
  const words = new Uint32Array(1 << 14);
  const step = (high - low) / 2 ** 32;
  for (let done = 0; done < values.length; done += words.length) {
    const part = values.subarray(done, done + randomFillSync(words).length);
    for (let i = 0; i < part.length; i++) part[i] = low + step * (words[i]! + 0.5);
  }
}

/** Marsaglia's polar method. */
function fillNormal(values: Floats): void {
  const points = new Float64Array(1 << 14);
  for (let i = 0; i < values.length;) {
    fillUniform(points, -1, 1);
    for (let at = 0; at < points.length && i < values.length; at += 2) {
      const radius = points[at]! * points[at]! + points[at + 1]! * points[at + 1]!;
      if (radius >= 1) continue;
      const scale = Math.sqrt((-2 * Math.log(radius)) / radius);
      values[i++] = points[at]! * scale;
      if (i < values.length) values[i++] = points[at + 1]! * scale;
    }
  }
}

function fillRamp(values: Floats, width: number, slope: number): void {
  for (let i = 0; i < width; i++) values[i] = slope * ((8 * i) / width - 4);
  for (let done = width; done < values.length; done *= 2) values.copyWithin(done, 0, done);
}

function fillWhole(values: Floats, limit: number): void {
  fillUniform(values, 0, limit);
  for (let i = 0; i < values.length; i++) values[i] = Math.min(Math.floor(values[i]!), limit - 1);
}

function fillDistinct(values: Floats, count: number): void {
  const pool = new Float64Array(count);
  fillNormal(pool);
  fillWhole(values, count);
  for (let i = 0; i < values.length; i++) values[i] = pool[values[i]!]!;
}

function fillRuns(values: Floats, length: number): void {
  fillNormal(values);
  for (let start = 0; start < values.length; start += length) {
    values.subarray(start, start + length).sort();
  }
}

/** Peaked, as a model's logits are: rank r has −1.5 ln r, and each row's ranks are shuffled. */
function fillZipf(values: Floats, width: number): void {
  const logits = Float64Array.from({ length: width }, (_, rank) => -1.5 * Math.log(rank + 1));
  for (let start = 0; start < values.length; start += width) {
    for (let i = 0; i < width; i++) {
      const other = start + Math.floor(Math.random() * (i + 1));
      values[start + i] = values[other]!;
      values[other] = logits[i]!;
    }
  }
}

const FILLS = {
  normal: fillNormal,
  uniform: (values) => fillUniform(values, 0, 1),
  ascending: (values, width) => fillRamp(values, width, 1),
  descending: (values, width) => fillRamp(values, width, -1),
  equal: (values) => void values.fill(1.5),
  few(values) {
    fillUniform(values, 0, 7.999);
    for (let i = 0; i < values.length; i++) values[i] = Math.floor(values[i]!) / 2;
  },
  exponent: (values) => fillUniform(values, 1, 1.01),
  masked(values) {
    values.fill(-Infinity);
    for (let i = 0; i < values.length / 1000; i++) {
      values[Math.floor(Math.random() * values.length)] = Math.random();
    }
  },
  zipf: fillZipf,
  '1000-values': (values) => fillDistinct(values, 1000),
  '100000-values': (values) => fillDistinct(values, 100_000),
  '2-runs': (values, width) => fillRuns(values, Math.ceil(width / 2)),
  '16-runs': (values, width) => fillRuns(values, Math.ceil(width / 16)),
  'below-10000': (values) => fillWhole(values, 10_000),
  'below-1000000': (values) => fillWhole(values, 1_000_000),
} satisfies Record<string, (values: Floats, width: number) => void>;

export type Pattern = keyof typeof FILLS;
export const PATTERNS = Object.keys(FILLS) as Pattern[];

/** The patterns that top-k's worst case is taken from. */
// prettier-ignore
export const HOSTILE_PATTERNS: readonly Pattern[] = [
  'uniform', 'ascending', 'descending', 'equal', 'few', 'exponent', 'masked',
];

export function isPattern(name: string): name is Pattern {
  return Object.hasOwn(FILLS, name);
}

export function isHalf(dtype: unknown): dtype is HalfDType {
  return dtype === 'float16' || dtype === 'bfloat16';
}

/** Unless the values are `whole` already, it spreads −8 to 8 over the type's range. */
function toIntegers(values: Floats, dtype: DType, whole: boolean): Data {
  const data = new CLASSES[dtype](values.length);
  const half = 2 ** (8 * data.BYTES_PER_ELEMENT - 1);
  const middle = dtype.startsWith('u') ? half : 0;
  for (let i = 0; i < values.length; i++) {
    const integer = whole ? values[i]! : Math.floor(middle + (Math.max(values[i]!, -8) / 8) * half);
    data[i] = data.BYTES_PER_ELEMENT === 8 ? BigInt(integer) : integer;
  }
  return data;
}

export function generate(pattern: Pattern, dtype: DType, rows: number, width: number): Data {
  const isNarrow = isHalf(dtype) || dtype === 'float32';
  const values = new (isNarrow ? Float32Array : Float64Array)(rows * width);
  FILLS[pattern](values, width);
  if (isHalf(dtype)) return toHalfBits(values as Float32Array, dtype);
  if (dtype.startsWith('float')) return values;
  return toIntegers(values, dtype, pattern.startsWith('below'));
}

/** The elements as values that JavaScript can compare. */
export function comparable(data: Data, dtype: DType): Data {
  return isHalf(dtype) ? fromHalfBits(data as Uint16Array, dtype) : data;
}

/** One segment of 2^20, and then lengths from 1 to 2^20 whose chance falls with their power 1.5. */
export function zipfOffsets(length: number): Int32Array {
  const longest = 2 ** 20;
  const offsets = [0, Math.min(longest, length)];
  while (offsets.at(-1)! < length) {
    const drawn = Math.floor((1 - Math.random() * (1 - longest ** -0.5)) ** -2);
    offsets.push(Math.min(length, offsets.at(-1)! + drawn));
  }
  return Int32Array.from(offsets);
}
