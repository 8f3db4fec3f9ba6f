// Cuts sorted runs into parts, by regular sampling. Rows are ordered by their keys, then their run, then
// their place in it. No two are equal in that, so a repeated key is cut like any other.
import { totalLength, totalOf } from '../../common/totals.js';
import { tableOf, type Chunk } from '../external/chunk.js';
import { argsort, type Order } from '../external/order.js';
import type { PartBoundary } from './jobs.js';

/** `firstKeys` has the keys of each block's first row, run after run. There are fewer boundaries if blocks are few. */
export async function boundariesOf(
  firstKeys: Chunk[],
  blockRows: number[][],
  parts: number,
  order: Order,
): Promise<PartBoundary[]> {
  if (totalLength(firstKeys) === 0) return [];
  const all = blockRows.flatMap((lengths, run) => lengths.map((rows) => ({ run, rows })));
  const share = totalOf(all, ({ rows }) => rows) / parts;
  const blocks = blockRows.map(() => 0);
  const boundaries: PartBoundary[] = [];
  let rowsBefore = 0;
  for (const block of await argsort(tableOf(firstKeys), order)) {
    const { run, rows } = all[block]!;
    if (rowsBefore >= (boundaries.length + 1) * share)
      boundaries.push({ run, blocks: [...blocks] });
    blocks[run]!++;
    rowsBefore += rows;
  }
  return boundaries;
}

/** How many rows of a block come before a splitter: the first row of a later block, in `splitterRun`. */
export async function rowsBeforeSplitter(
  block: Chunk,
  run: number,
  splitter: Chunk,
  splitterRun: number,
  order: Order,
): Promise<number> {
  if (run === splitterRun) return block.length;
  if (run < splitterRun)
    return (await argsort(tableOf([block, splitter]), order)).indexOf(block.length);
  return (await argsort(tableOf([splitter, block]), order)).indexOf(0);
}
