// sum, mean, cumsum, argmax and argmin.
import { Tensor } from '../inputs.js';
import type { TensorData } from '../patterns.js';
import {
  countingIn,
  firstInOrder,
  masked,
  pick,
  positions,
  segmentsOf,
  type Masked,
  type Direction,
  type Segment,
  type Segmented,
} from './order.js';

export type SumArgs = [x: Tensor, options: Segmented & Masked & { axis?: number }];

export type ArgmaxArgs = [x: Tensor, options: SumArgs[1] & Pick<Direction, 'nan'>];

/** float32 sums are rounded once, and float64 ones are added in another order than the reference's. */
export const SUM_TOLERANCE = 1e-6;

/** Zeros, in the class that sums of `x` have. Storing a sum there rounds or wraps it. */
function sumsFor({ dtype }: Tensor, length: number): TensorData {
  if (dtype.includes('float'))
    return new (dtype === 'float64' ? Float64Array : Float32Array)(length);
  return new (dtype.startsWith('u') ? BigUint64Array : BigInt64Array)(length);
}

function total(x: Tensor, { start, end }: Segment): number | bigint {
  const { values, dtype } = x;
  let [float, integer] = [0, 0n];
  if (dtype.includes('float')) {
    for (let i = start; i < end; i++) if (x.isValid(i)) float += values[i] as number;
    return float;
  }
  for (let i = start; i < end; i++) if (x.isValid(i)) integer += BigInt(values[i]!);
  return integer;
}

function transposed({ data, dtype, rows, width, states }: Tensor): Tensor {
  const order = Int32Array.from(
    { length: rows * width },
    (_, i) => (i % rows) * width + Math.floor(i / rows),
  );
  return new Tensor(
    pick(data, order),
    [width, rows],
    dtype,
    states && (pick(states as TensorData, order) as Uint8Array),
  );
}

function termsOf(...[x, options]: SumArgs): Tensor {
  return masked(options.axis === 0 ? transposed(x) : x, options);
}

export function referenceSum(...[given, options]: SumArgs): TensorData {
  const x = termsOf(given, options);
  const segments = segmentsOf(x, options);
  const sums = sumsFor(x, segments.length);
  segments.forEach((segment, i) => (sums[i] = total(x, segment)));
  return sums;
}

export function referenceMean(...[given, options]: SumArgs): number[] {
  const x = termsOf(given, options);
  return segmentsOf(x, options).map((own) => Number(total(x, own)) / countingIn(x, own).length);
}

export function referenceCumsum(
  x: Tensor,
  options: Segmented & { exclusive?: boolean },
): TensorData {
  const values = x.states
    ? pick(
        x.values,
        positions(x.length).map((i) => (x.isValid(i) ? i : -1)),
      )
    : x.values;
  const sums = sumsFor(x, x.length);
  const [isFloat, shift] = [x.dtype.includes('float'), options.exclusive ? 1 : 0];
  // Elements outside every segment stay as they are.
  if (options.offsets) values.forEach((value, i) => (sums[i] = isFloat ? value : BigInt(value)));
  for (const { start, end } of segmentsOf(x, options)) {
    if (start < end) sums[start] = isFloat ? 0 : 0n;
    let [float, integer] = [0, 0n];
    for (let i = start; i + shift < end; i++) {
      sums[i + shift] = isFloat ? (float += values[i] as number) : (integer += BigInt(values[i]!));
    }
  }
  return sums;
}

export function referenceArgmax(descending: boolean, ...[given, options]: ArgmaxArgs): Int32Array {
  const x = termsOf(given, options);
  return Int32Array.from(segmentsOf(x, options), (segment) => {
    const [first] = firstInOrder(x.values, segment, 1, { descending, nan: options.nan }, (i) =>
      x.isValid(i),
    );
    return first === undefined ? -1 : first - segment.base;
  });
}
