// Rows, segments and the order of docs/ordering.md in plain JavaScript, for the references.
import { VALID, NULL, Tensor } from '../inputs.js';
import type { TensorData } from '../patterns.js';

export type Integers = Tensor | ArrayLike<number | bigint>;

export interface Segmented {
  offsets?: Integers;
}

export interface Masked {
  mask?: Tensor;
}

export interface Direction {
  descending?: boolean | undefined;
  nan?: 'greatest' | 'last' | undefined;
}

/** Positions `start` to `end` − 1 of the flat array. Its indices count from `base`. */
export interface Segment {
  start: number;
  end: number;
  base: number;
}

export function numbersIn(list: Integers): number[] {
  return Array.from((list instanceof Tensor ? list.values : list) as ArrayLike<number>, Number);
}

/** The rows of `x`, or the segments that `offsets` cut it into. */
export function segmentsOf(x: Tensor, { offsets }: Segmented = {}): Segment[] {
  if (offsets) {
    const cuts = numbersIn(offsets);
    return cuts.slice(1).map((end, i) => ({ start: cuts[i]!, end, base: 0 }));
  }
  const { rows, width } = x;
  return Array.from({ length: rows }, (_, row) => {
    const start = row * width;
    return { start, end: start + width, base: start };
  });
}

/** Whether bit `index` of a row's mask is set. A mask of one row serves every row. */
export function isSet(mask: Tensor, width: number, row: number, index: number): boolean {
  const word = (row * Math.ceil(width / 32) + (index >>> 5)) % mask.length;
  return (((mask.data[word] as number) >>> (index & 31)) & 1) === 1;
}

/** `x` with nulls where a mask's bits are clear. */
export function masked(x: Tensor, { mask }: Masked): Tensor {
  if (!mask) return x;
  const { width } = x;
  const allows = (i: number): boolean => isSet(mask, width, Math.floor(i / width), i % width);
  return x.with(new Uint8Array(x.length).map((_, i) => x.stateAt(i) || (allows(i) ? VALID : NULL)));
}

/** A copy of the values of a segment that count. */
export function countingIn(x: Tensor, { start, end }: Pick<Segment, 'start' | 'end'>): TensorData {
  const values = x.values.slice(start, end);
  if (!x.states) return values;
  let count = 0;
  for (let i = 0; i < values.length; i++) if (x.isValid(start + i)) values[count++] = values[i]!;
  return values.subarray(0, count);
}

/** Compares two positions by their values. Ties give 0. */
export function byValue(
  values: TensorData,
  { descending, nan }: Direction,
): (i: number, j: number) => number {
  const direction = descending ? -1 : 1;
  const nanDirection = nan === 'last' ? 1 : direction;
  return (i, j) => {
    const a = values[i]!;
    const b = values[j]!;
    if (a < b) return -direction;
    if (a > b) return direction;
    return (Number(Number.isNaN(a)) - Number(Number.isNaN(b))) * nanDirection;
  };
}

/** The same, with the elements that don't count as one last tie. */
export function byElement(x: Tensor, order: Direction): (i: number, j: number) => number {
  const compare = byValue(x.values, order);
  if (!x.states) return compare;
  return (i, j) =>
    x.isValid(i) && x.isValid(j) ? compare(i, j) : Number(x.isValid(j)) - Number(x.isValid(i));
}

export function positions(length: number): Int32Array<ArrayBuffer> {
  const all = new Int32Array(length);
  for (let i = 0; i < length; i++) all[i] = i;
  return all;
}

/** Flat positions, with each segment's in stable order. */
export function flatOrder(
  x: Tensor,
  segmented: Segmented,
  compare: (i: number, j: number) => number,
): Int32Array<ArrayBuffer> {
  const order = positions(x.length);
  for (const { start, end } of segmentsOf(x, segmented)) order.subarray(start, end).sort(compare);
  return order;
}

/** Flat positions as indices in their rows. */
export function withinRows(order: Int32Array, { rows, width }: Tensor): Int32Array {
  return rows === 1 ? order : order.map((position) => position % width);
}

export function zerosLike(values: TensorData, length: number): TensorData {
  return new (values.constructor as new (length: number) => TensorData)(length);
}

/** The values at flat positions. −1 gives zero. */
export function pick(values: TensorData, order: ArrayLike<number>): TensorData {
  const picked = zerosLike(values, order.length);
  for (let i = 0; i < order.length; i++) if (order[i] !== -1) picked[i] = values[order[i]!]!;
  return picked;
}

/**
 * The positions of the k first in `order`, among those of a segment that `counts`. They are kept in
 * a heap with the worst on top, so most elements cost one comparison.
 */
export function firstInOrder(
  values: TensorData,
  { start, end }: Pick<Segment, 'start' | 'end'>,
  k: number,
  order: Direction,
  counts?: (position: number) => boolean,
): number[] {
  const compare = byValue(values, order);
  const rank = (i: number, j: number): number => compare(i, j) || i - j;
  const heap: number[] = [];
  let at = start;
  for (; at < end && heap.length < k; at++) if (!counts || counts(at)) heap.push(at);
  heap.sort(rank).reverse();
  for (; k > 0 && at < end; at++) {
    const worst = heap[0]!;
    at = skipLosers(values, at, end, values[worst]!, order.descending);
    if (at === end || rank(at, worst) > 0 || (counts && !counts(at))) continue;
    let hole = 0;
    for (let child = 1; child < k; child = 2 * hole + 1) {
      if (child + 1 < k && rank(heap[child + 1]!, heap[child]!) > 0) child++;
      if (rank(heap[child]!, at) < 0) break;
      heap[hole] = heap[child]!;
      hole = child;
    }
    heap[hole] = at;
  }
  return heap.sort(rank);
}

/** In a function of its own, this loop compiles to a few instructions. */
function skipLosers(
  values: TensorData,
  from: number,
  end: number,
  worst: number | bigint,
  descending = false,
): number {
  let at = from;
  if (descending) while (at < end && values[at]! <= worst) at++;
  else while (at < end && values[at]! >= worst) at++;
  return at;
}
