// topk and mergeTopk.
import { wrongAnswer } from '../answers.js';
import { Tensor, type Answer } from '../inputs.js';
import type { TensorData } from '../patterns.js';
import {
  byValue,
  firstInOrder,
  isSet,
  numbersIn,
  pick,
  segmentsOf,
  zerosLike,
  type Integers,
  type Direction,
  type Segment,
  type Segmented,
} from './order.js';

export interface TopkOptions extends Segmented, Pick<Direction, 'nan'> {
  largest?: boolean;
  sorted?: boolean;
  width?: number;
  lengths?: Integers;
  mask?: Tensor;
  axis?: number;
}

export type TopkArgs = [x: Tensor, k: number, options: TopkOptions];

/** The part of each row that counts. */
function countedOf(x: Tensor, options: TopkOptions): Segment[] {
  const lengths = options.lengths && numbersIn(options.lengths);
  return segmentsOf(x, options).map(({ start, end, base }, row) => {
    const length = Math.min(end - start, options.width ?? Infinity, lengths?.[row] ?? Infinity);
    return { start, end: start + length, base };
  });
}

/** Whether the element at a position counts, and the mask allows it. */
function allowedIn(
  x: Tensor,
  { mask, offsets }: TopkOptions,
  { base }: Segment,
  row: number,
): ((position: number) => boolean) | undefined {
  if (!mask && !x.states) return undefined;
  return (at) => x.isValid(at) && (!mask || isSet(mask, x.width, offsets ? 0 : row, at - base));
}

function worstOf({ dtype, data }: Tensor, largest: boolean): number | bigint {
  if (dtype.includes('float')) return largest ? -Infinity : Infinity;
  const span = 1n << BigInt(8 * data.BYTES_PER_ELEMENT);
  const worst = (dtype.startsWith('u') ? 0n : -span / 2n) + (largest ? 0n : span - 1n);
  return data.BYTES_PER_ELEMENT === 8 ? worst : Number(worst);
}

export function referenceTopk(...[x, k, options]: TopkArgs): {
  values: TensorData;
  indices: Int32Array;
} {
  const { largest = true, nan } = options;
  const segments = countedOf(x, options);
  const indices = new Int32Array(segments.length * k).fill(-1);
  const values = zerosLike(x.values, indices.length).fill(worstOf(x, largest) as never);
  segments.forEach((segment, row) => {
    const best = firstInOrder(
      x.values,
      segment,
      k,
      { descending: largest, nan },
      allowedIn(x, options, segment, row),
    );
    values.set(pick(x.values, best) as never, row * k);
    indices.set(
      best.map((position) => position - segment.base),
      row * k,
    );
  });
  return { values, indices };
}

/** In linear time on any data: the winners are in order, and no other element beats the last. */
export function verifyTopk(answer: Answer, ...[x, k, options]: TopkArgs): void {
  const { largest = true, nan, sorted = true } = options;
  const compare = byValue(x.values, { descending: largest, nan });
  const rank = (i: number, j: number): number => compare(i, j) || i - j;
  const [values, indices] = [answer.values!.values, answer.indices!.values as Int32Array];
  countedOf(x, options).forEach((segment, row) => {
    const { start, end, base } = segment;
    const counts = allowedIn(x, options, segment, row) ?? (() => true);
    let counted = 0;
    for (let i = start; i < end && counted < k; i++) if (counts(i)) counted++;
    const own = indices.subarray(row * k, row * k + counted);
    const winners = own.map((index) => base + index);
    winners.forEach((position, i) => {
      if (
        position < start ||
        position >= end ||
        !counts(position) ||
        !Object.is(values[row * k + i], x.values[position])
      ) {
        throw wrongAnswer(`a value is not its index's, in row ${row}`);
      }
    });
    if (!sorted) winners.sort(rank);
    if (winners.some((position, i) => i > 0 && rank(winners[i - 1]!, position) >= 0)) {
      throw wrongAnswer(`row ${row} is out of order`);
    }
    const last = winners.at(-1)!;
    let ahead = 0;
    const [all, bound] = [x.values, x.values[last]!];
    for (let i = start; i < end; i++) {
      // Plain comparisons settle nearly every element, at a part of the cost of `rank`.
      const value = all[i]!;
      if ((largest ? value < bound : value > bound) || (value === bound && i > last)) continue;
      if (counts(i) && rank(i, last) <= 0) ahead++;
    }
    if (ahead !== winners.length) throw wrongAnswer(`better elements were left out of row ${row}`);
  });
}

export interface TopkPart {
  values: Tensor;
  indices: Int32Array;
  start: number;
}

/** For parts that hold each element of their range, in its order. */
export function referenceMergeTopk(
  parts: TopkPart[],
  k: number,
  options: TopkOptions,
): ReturnType<typeof referenceTopk> {
  const { data, rows, width, dtype } = parts[0]!.values;
  const whole = zerosLike(data, parts.length * data.length);
  for (let row = 0; row < rows; row++) {
    for (const { values, start } of parts) {
      const own = values.data.subarray(row * width, (row + 1) * width);
      whole.set(own as never, row * parts.length * width + start);
    }
  }
  return referenceTopk(new Tensor(whole, [rows, parts.length * width], dtype), k, options);
}
