// cast, compare, validity, nonzero, gather and take.
import { CLASSES, type DType } from '../../common/dtype.js';
import { fromHalfBits, toHalfBits } from '../../common/half.js';
import type { Comparison } from '../../ops/index.js';
import { Tensor } from '../inputs.js';
import { isHalf, type TensorData } from '../patterns.js';
import { isSet, numbersIn, pick, zerosLike } from './order.js';

/** The cases' values fit, and on their way to a half type a float32 holds them exactly. */
export function referenceCast({ values }: Tensor, dtype: DType): TensorData {
  const converted = new CLASSES[isHalf(dtype) ? 'float32' : dtype](values.length);
  const isBig = dtype.endsWith('int64');
  for (let i = 0; i < values.length; i++) {
    converted[i] = isBig ? BigInt(Math.trunc(Number(values[i]))) : Number(values[i]);
  }
  return isHalf(dtype)
    ? fromHalfBits(toHalfBits(converted as Float32Array, dtype), dtype)
    : converted;
}

type Value = number | bigint;

export type CompareArgs = [
  x: Tensor,
  op: Comparison,
  value: Value | Tensor,
  { and?: Tensor; or?: Tensor },
];

const HOLDS: Record<Comparison, (a: Value, b: Value) => boolean> = {
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  // === would tell a bigint from an equal number.
  '==': (a, b) => a >= b && !(a > b),
  '!=': (a, b) => a > b || !(a >= b),
  '>=': (a, b) => a >= b,
  '>': (a, b) => a > b,
};

function maskOf(
  { rows, width }: Tensor,
  bitOf: (position: number, row: number, column: number) => boolean,
): Uint32Array {
  const words = Math.ceil(width / 32);
  const mask = new Uint32Array(rows * words);
  for (let row = 0, at = 0; row < rows; row++) {
    for (let i = 0; i < width; i++, at++) {
      mask[row * words + (i >>> 5)]! |= Number(bitOf(at, row, i)) << (i & 31);
    }
  }
  return mask;
}

export function referenceCompare(...[x, op, value, { and, or }]: CompareArgs): Uint32Array {
  const [holds, { values, width }] = [HOLDS[op], x];
  return maskOf(x, (at, row, i) => {
    let bit =
      value instanceof Tensor
        ? holds(values[at]!, value.values[at]!) && value.isValid(at)
        : holds(values[at]!, value);
    bit &&= x.isValid(at);
    if (and) bit &&= isSet(and, width, row, i);
    if (or) bit ||= isSet(or, width, row, i);
    return bit;
  });
}

export function referenceValidity(x: Tensor): Uint32Array {
  return maskOf(x, (at) => x.isValid(at));
}

export function referenceNonzero(mask: Tensor): { indices: number[]; count: number } {
  const [width, indices] = [32 * mask.length, [] as number[]];
  for (let i = 0; i < width; i++) if (isSet(mask, width, 0, i)) indices.push(i);
  return { indices, count: indices.length };
}

export function referenceGather(x: Tensor, indices: Tensor): TensorData {
  const [own, { width }] = [indices.values as Int32Array, indices];
  const startOf = (i: number): number => (x.rows === 1 ? 0 : Math.floor(i / width) * x.width);
  return pick(
    x.values,
    own.map((index, i) => (index === -1 ? -1 : startOf(i) + index)),
  );
}

export function referenceTake({ values, shape }: Tensor, rows: Tensor): TensorData {
  const size = values.length / shape[0]!;
  const taken = zerosLike(values, rows.length * size);
  numbersIn(rows).forEach((row, i) => {
    if (row !== -1) taken.set(values.subarray(row * size, (row + 1) * size) as never, i * size);
  });
  return taken;
}
