// Rows of a chunked column, each as a chunk's number and a row of that chunk.
import type { Data } from 'apache-arrow';

import { inBlocks } from '../../common/pace.js';

export interface Picks {
  chunk: Int32Array;
  row: Int32Array;
}

/** `rows` count through all the chunks. */
export async function picksOf(chunks: readonly Data[], rows: Int32Array): Promise<Picks> {
  const chunk = new Int32Array(rows.length);
  if (chunks.length === 1) return { chunk, row: rows };
  let total = 0;
  const starts = Int32Array.from(chunks, ({ length }) => (total += length) - length);
  const row = new Int32Array(rows.length);
  await inBlocks(rows.length, (start, end) => {
    for (let i = start; i < end; i++) {
      let last = 0;
      for (let span = starts.length; span > 1; span -= span >> 1) {
        if (starts[last + (span >> 1)]! <= rows[i]!) last += span >> 1;
      }
      chunk[i] = last;
      row[i] = rows[i]! - starts[last]!;
    }
  });
  return { chunk, row };
}

/** The elements of picked lists. List i's go to `startOf(i)` on, and come from `firstOf` on. */
export async function childPicks(
  lists: Picks,
  startOf: (i: number) => number,
  firstOf: (chunk: number, row: number) => number,
): Promise<Picks> {
  const chunk = new Int32Array(startOf(lists.row.length));
  const row = new Int32Array(chunk.length);
  await inBlocks(lists.row.length, (start, end) => {
    for (let i = start; i < end; i++) {
      let from = firstOf(lists.chunk[i]!, lists.row[i]!);
      for (let to = startOf(i), stop = startOf(i + 1); to < stop; to++) {
        chunk[to] = lists.chunk[i]!;
        row[to] = from++;
      }
    }
  });
  return { chunk, row };
}
