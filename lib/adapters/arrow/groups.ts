// Finds the rows that are equal, by sorting them.
import type { Data } from 'apache-arrow';

import type { Numbers } from '../../common/elements.js';
import { openDevice } from '../../runtime/open.js';
import { inBlocks } from '../../common/pace.js';
import { lengthOf } from './chunks.js';
import { isSortable, keysOf } from './keys.js';
import { Sorter, type KeyColumn } from './sorter.js';

/** Calls `visit` with each row of `order`, and the number of rows just before it that equal it. */
async function forEachInRuns(
  order: Int32Array,
  columns: readonly KeyColumn[],
  visit: (row: number, rank: number, at: number) => void,
): Promise<void> {
  const startsRun = new Uint8Array(order.length);
  for (const { values } of columns) {
    await inBlocks(order.length, (start, end) => {
      for (let i = Math.max(start, 1); i < end; i++) {
        const [a, b] = [values[order[i - 1]!], values[order[i]!]];
        if (a !== b && !Object.is(a, b)) startsRun[i] = 1;
      }
    });
  }
  let rank = 0;
  await inBlocks(order.length, (start, end) => {
    for (let i = start; i < end; i++) {
      if (startsRun[i]) rank = 0;
      visit(order[i]!, rank++, i);
    }
  });
}

/** The first `k` of each run of `order` in which the columns are equal. */
export async function firstOfGroups(
  order: Int32Array,
  columns: readonly KeyColumn[],
  k: number,
): Promise<Int32Array<ArrayBuffer>> {
  const kept = new Int32Array(order.length);
  let count = 0;
  await forEachInRuns(order, columns, (row, rank) => {
    if (rank < k) kept[count++] = row;
  });
  return kept.subarray(0, count);
}

/** Tells −0 from +0. */
function bitsOf(values: Numbers): Numbers {
  const { buffer, byteOffset, length } = values;
  if (values instanceof Float32Array) return new Int32Array(buffer, byteOffset, length);
  return values instanceof Float64Array ? new BigInt64Array(buffer, byteOffset, length) : values;
}

/**
 * The rows that hold a value for the first time, and each row's place among those. Values of a type that
 * can't be sorted all count as different.
 */
export async function distinctRows(
  chunks: readonly Data[],
): Promise<{ firsts: Int32Array; places: Int32Array }> {
  const firstEqual = new Int32Array(lengthOf(chunks)).map((_, row) => row);
  if (isSortable(chunks[0]!.type)) {
    const sorter = new Sorter(openDevice('cpu'), {});
    const { columns, nulls } = await keysOf(chunks, sorter);
    const keys = [...columns, ...(nulls ? [nulls] : [])].map((key) => ({ values: bitsOf(key) }));
    const order = await sorter.lexsort(keys);
    await forEachInRuns(order, keys, (row, rank, at) => (firstEqual[row] = order[at - rank]!));
  }
  const [firsts, places] = [firstEqual.slice(), firstEqual.slice()];
  let count = 0;
  await inBlocks(places.length, (start, end) => {
    for (let row = start; row < end; row++) {
      if (firstEqual[row] === row) firsts[count++] = row;
      places[row] = firstEqual[row] === row ? count - 1 : places[firstEqual[row]!]!;
    }
  });
  return { firsts: firsts.subarray(0, count), places };
}
