// argsort, sort, sortPairs and lexsort.
import { wrongAnswer } from '../answers.js';
import { Tensor, type Answer } from '../inputs.js';
import type { TensorData } from '../patterns.js';
import {
  byElement,
  countingIn,
  flatOrder,
  pick,
  segmentsOf,
  withinRows,
  type Direction,
  type Segmented,
} from './order.js';

export type SortArgs = [x: Tensor, options: Segmented & Direction];

export function referenceArgsort(...[x, options]: SortArgs): Int32Array {
  return withinRows(flatOrder(x, options, byElement(x, options)), x);
}

export function verifyOrder({ result }: Answer, ...[x, options]: SortArgs): void {
  requireSorted(result!, [x], options);
}

export function referenceSort(...[x, options]: SortArgs): TensorData {
  const sorted = x.values.slice();
  for (const { start, end } of segmentsOf(x, options)) {
    const row = countingIn(x, { start, end }).sort();
    const firstNan = options.nan === 'last' ? row.findIndex((value) => Number.isNaN(value)) : -1;
    if (options.descending) row.subarray(0, firstNan === -1 ? row.length : firstNan).reverse();
    sorted.set(row as never, start);
    for (let i = start, at = start + row.length; at < end; i++) {
      if (!x.isValid(i)) sorted[at++] = x.values[i]!;
    }
  }
  return sorted;
}

export function referenceSortPairs(
  keys: Tensor,
  values: Tensor,
  options: SortArgs[1],
): Record<'keys' | 'values', TensorData> {
  const order = flatOrder(keys, options, byElement(keys, options));
  return { keys: pick(keys.values, order), values: pick(values.values, order) };
}

/** Each is one value, or one a column. */
export type LexsortOptions = { [Name in keyof Direction]?: Direction[Name] | Direction[Name][] };

/** Compares two positions by each column in turn. */
export function byColumns(
  columns: readonly Tensor[],
  { descending, nan }: LexsortOptions,
): (i: number, j: number) => number {
  const compares = columns.map((column, i) =>
    byElement(column, {
      descending: Array.isArray(descending) ? descending[i] : descending,
      nan: Array.isArray(nan) ? nan[i] : nan,
    }),
  );
  return compares.reduce((first, then) => (i, j) => first(i, j) || then(i, j));
}

export function referenceLexsort(columns: Tensor[], options: LexsortOptions): Int32Array {
  return withinRows(flatOrder(columns[0]!, {}, byColumns(columns, options)), columns[0]!);
}

export function verifyLexsort(
  { result }: Answer,
  columns: Tensor[],
  options: LexsortOptions,
): void {
  requireSorted(result!, columns, options);
}

/**
 * Checks in linear time that `indices` sort the columns stably, and gives the comparison of two
 * ranks. The order is strict, so indices that are in range and in order can't repeat.
 */
export function requireSorted(
  indices: Tensor,
  columns: readonly Tensor[],
  options: Segmented & LexsortOptions,
): (i: number, j: number) => number {
  const segments = segmentsOf(columns[0]!, options);
  const order = (indices.values as Int32Array).slice();
  segments.forEach(({ start, end, base }, row) => {
    for (let at = start; at < end; at++) {
      const position = base + order[at]!;
      if (!(position >= start && position < end)) {
        throw wrongAnswer(`index ${order[at]} is out of range, in row ${row}`);
      }
      order[at] = position;
    }
  });
  // In a loop of their own, the cache misses of a huge row overlap.
  const sorted = columns.map(({ values, states }) =>
    new Tensor(pick(values, order)).with(
      states && (pick(states as TensorData, order) as Uint8Array),
    ),
  );
  const compare = byColumns(sorted, options);
  segments.forEach(({ start, end }, row) => {
    for (let at = start + 1; at < end; at++) {
      if ((compare(at - 1, at) || order[at - 1]! - order[at]!) >= 0) {
        throw wrongAnswer(`rank ${at - start} is out of order, in row ${row}`);
      }
    }
  });
  return compare;
}
