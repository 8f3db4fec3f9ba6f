// Fresh inputs in the patterns that make selection hard.
import { randomFillSync } from 'node:crypto';

import { CLASSES, type DType, type HalfDType, type TypedArrays } from '../common/dtype.js';
import { fromHalfBits, toHalfBits } from '../common/half.js';

export type TensorData = TypedArrays<ArrayBuffer>[DType];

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

const STEPS = 2 ** 16;
/** The outermost rings are wide, and top-k's winners lie there, so their radii are not tabled. */
const EXACT_RINGS = 256;
let boxMullerTables: Record<'radii' | 'cosines', Float32Array> | undefined;

function radiusAt(ring: number): number {
  return Math.sqrt(-2 * Math.log(ring / STEPS));
}

/** Half of each random word gives the radius, and half the angle. */
function boxMuller(words: Int32Array, values: Floats): void {
  const { radii, cosines } = boxMullerTables!;
  for (let i = 0; i < values.length; i++) {
    const word = words[i]!;
    const ring = word >>> 16;
    const radius = ring < EXACT_RINGS ? radiusAt(ring + 1 - Math.random()) : radii[ring]!;
    values[i] = radius * cosines[word & 0xffff]!;
  }
}

function fillNormal(values: Floats): void {
  boxMullerTables ??= {
    radii: new Float32Array(STEPS).map((_, ring) => radiusAt(ring + 0.5)),
    cosines: new Float32Array(STEPS).map((_, i) => Math.cos((Math.PI * (i + 0.5)) / STEPS)),
  };
  const words = new Int32Array(Math.min(values.length, 1 << 14));
  for (let done = 0; done < values.length; done += words.length) {
    boxMuller(randomFillSync(words), values.subarray(done, done + words.length));
  }
  // Those are 32 random bits, which would leave ties among wider numbers.
  if (values instanceof Float64Array) {
    for (let i = 0; i < values.length; i++) values[i]! += (Math.random() - 0.5) * 2 ** -16;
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
  '2-runs': (values, width) => fillRuns(values, Math.ceil(width / 2)),
  '16-runs': (values, width) => fillRuns(values, Math.ceil(width / 16)),
} satisfies Record<string, (values: Floats, width: number) => void>;

/** `N-values` has that many distinct values, and `below-N` whole numbers from 0 to N − 1. */
export type Pattern = keyof typeof FILLS | `${number}-values` | `below-${number}`;

/** Those that `--data` offers. */
export const PATTERNS = [
  ...Object.keys(FILLS),
  '1000-values',
  '100000-values',
  'below-10000',
  'below-1000000',
] as Pattern[];

function fillOf(name: string): ((values: Floats, width: number) => void) | undefined {
  const [, distinct, limit] = /^(?:(\d+)-values|below-(\d+))$/.exec(name) ?? [];
  if (distinct) return (values) => fillDistinct(values, Number(distinct));
  if (limit) return (values) => fillWhole(values, Number(limit));
  return Object.hasOwn(FILLS, name) ? FILLS[name as keyof typeof FILLS] : undefined;
}

export function isPattern(name: string): name is Pattern {
  return fillOf(name) !== undefined;
}

export function isHalf(dtype: unknown): dtype is HalfDType {
  return dtype === 'float16' || dtype === 'bfloat16';
}

/** Spreads −8 to 8 over an integer type's range. */
function spread(values: Floats, dtype: DType): void {
  const half = 2 ** (8 * CLASSES[dtype].BYTES_PER_ELEMENT - 1);
  const [middle, scale] = [dtype.startsWith('u') ? half : 0, half / 8];
  for (let i = 0; i < values.length; i++) {
    values[i] = Math.floor(middle + Math.max(values[i]!, -8) * scale);
  }
}

/** Numbers as elements of a dtype. For an integer type they must be whole. */
export function convert(values: Floats, dtype: DType): TensorData {
  if (isHalf(dtype)) {
    return toHalfBits(values instanceof Float32Array ? values : new Float32Array(values), dtype);
  }
  const Class = CLASSES[dtype];
  if (values instanceof Class) return values;
  if (!dtype.endsWith('int64')) return new (Class as Int32ArrayConstructor)(values);
  const wide = new BigInt64Array(values.length);
  for (let i = 0; i < values.length; i++) wide[i] = BigInt(values[i]!);
  return new Class(wide.buffer);
}

/** A prime, so that rows start at different places of the cycle. */
const PERIOD = 2 ** 24 - 3;

/** Billions of normal numbers would take minutes, so many rows are cut from one repeating cycle. */
function cyclicNormal(dtype: DType, length: number): TensorData {
  const data = new CLASSES[dtype](length);
  data.set(generate('normal', dtype, 1, PERIOD) as never);
  for (let done = PERIOD; done < length; done *= 2) data.copyWithin(done, 0, done);
  return data;
}

export function generate(pattern: Pattern, dtype: DType, rows: number, width: number): TensorData {
  if (pattern === 'normal' && rows * width > 2 ** 25 && width < PERIOD) {
    return cyclicNormal(dtype, rows * width);
  }
  const isNarrow = dtype === 'float32' || CLASSES[dtype].BYTES_PER_ELEMENT < 4;
  const values = new (isNarrow ? Float32Array : Float64Array)(rows * width);
  fillOf(pattern)!(values, width);
  if (!dtype.includes('float') && !pattern.startsWith('below')) spread(values, dtype);
  return convert(values, dtype);
}

/** The elements as values that JavaScript can compare. */
export function comparable(data: TensorData, dtype: DType): TensorData {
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
