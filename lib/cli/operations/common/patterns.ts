// Fresh inputs in the patterns that make selection hard.
import { randomFillSync } from 'node:crypto';

import type { DType, TypedArrays } from '../../../common/dtype.js';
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
} satisfies Record<string, (values: Floats, width: number) => void>;

export type Pattern = keyof typeof FILLS;
export const PATTERNS = Object.keys(FILLS) as Pattern[];

/** Spreads −8 to 8 over the type's range. */
function toIntegers(values: Floats, dtype: DType): Data {
  const data = new CLASSES[dtype](values.length);
  const half = 2 ** (8 * data.BYTES_PER_ELEMENT - 1);
  const middle = dtype.startsWith('u') ? half : 0;
  for (let i = 0; i < values.length; i++) {
    const integer = Math.floor(middle + (Math.max(values[i]!, -8) / 8) * half);
    data[i] = data.BYTES_PER_ELEMENT === 8 ? BigInt(integer) : integer;
  }
  return data;
}

export function generate(pattern: Pattern, dtype: DType, rows: number, width: number): Data {
  const isHalf = dtype === 'float16' || dtype === 'bfloat16';
  const values = new (isHalf || dtype === 'float32' ? Float32Array : Float64Array)(rows * width);
  FILLS[pattern](values, width);
  if (isHalf) return toHalfBits(values as Float32Array, dtype);
  return dtype.startsWith('float') ? values : toIntegers(values, dtype);
}

/** The elements as values that JavaScript can compare. */
export function comparable(data: Data, dtype: DType): Data {
  const isHalf = dtype === 'float16' || dtype === 'bfloat16';
  return isHalf ? fromHalfBits(data as Uint16Array, dtype) : data;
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
