// Checks results against the definition of the order, in plain JavaScript and linear time.
import type { Data } from './data.js';

/** Whether element i comes before element j when both are in one row. NaN is the greatest. */
function precedes(values: Data, i: number, j: number, descending: boolean): boolean {
  const a = values[i]!;
  const b = values[j]!;
  if (a < b) return !descending;
  if (a > b) return descending;
  if (a === b || (Number.isNaN(a) && Number.isNaN(b))) return i < j;
  return Number.isNaN(a) === descending;
}

function wrong(what: string, row: number): Error {
  return new Error(`wrong result: ${what}, in row ${row}`);
}

/** The order is strict, so indices that are in range and in order can't repeat. */
function requireOrdered(
  values: Data,
  indices: Int32Array,
  width: number,
  row: number,
  descending: boolean,
): void {
  const start = row * width;
  for (let rank = 0; rank < indices.length; rank++) {
    const index = indices[rank]!;
    if (index < 0 || index >= width) throw wrong(`index ${index} is out of range`, row);
    if (rank > 0 && !precedes(values, start + indices[rank - 1]!, start + index, descending)) {
      throw wrong(`rank ${rank} is out of order`, row);
    }
  }
}

export function verifyArgsort(values: Data, width: number, indices: Int32Array): void {
  for (let row = 0; row * width < values.length; row++) {
    requireOrdered(values, indices.subarray(row * width, (row + 1) * width), width, row, false);
  }
}

export function verifyTopk(
  values: Data,
  width: number,
  best: { values: Data; indices: Int32Array },
  sorted: boolean,
): void {
  const k = (best.indices.length * width) / values.length;
  for (let row = 0, start = 0; start < values.length; row++, start += width) {
    const listed = best.indices.subarray(row * k, (row + 1) * k);
    const ranked = sorted
      ? listed
      : listed.toSorted((i, j) => (precedes(values, start + i, start + j, true) ? -1 : 1));
    requireOrdered(values, ranked, width, row, true);
    if (
      listed.some((index, rank) => !Object.is(best.values[row * k + rank], values[start + index]))
    ) {
      throw wrong("a value is not its index's", row);
    }
    const last = start + ranked[k - 1]!;
    let ahead = 0;
    for (let i = start; i < start + width; i++) if (precedes(values, i, last, true)) ahead++;
    if (ahead !== k - 1) throw wrong(`${ahead - k + 1} better elements were left out`, row);
  }
}

export function verifySort(values: Data, width: number, sorted: Data): void {
  for (let row = 0, start = 0; start < values.length; row++, start += width) {
    const expected = values.slice(start, start + width).sort();
    for (let i = 0; i < width; i++) {
      if (!Object.is(expected[i], sorted[start + i])) throw wrong(`element ${i} differs`, row);
    }
  }
}
