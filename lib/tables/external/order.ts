// What the steps of an external sort share: the order that was asked for, and how rows are moved into it.
import type { Table } from 'apache-arrow';

import { totalOf } from '../../common/totals.js';
import type { Device } from '../../runtime/device.js';
import type { SortKey } from '../memory/sort-keys.js';
import { argsortTable } from '../memory/sort.js';
import { readTable, rowTaker } from '../memory/table.js';
import type { DictionaryOptions } from '../memory/take.js';
import { chunkOf, like, tableOf, take, type Chunk } from './chunk.js';
import { costOf } from './cost.js';

const LEAST_PIECE = 2 ** 25;
/** Keeps a piece's strings well within 32-bit offsets. */
const MOST_PIECE = 2 ** 29;

export interface Order {
  by: readonly SortKey[];
  device: Device;
  signal: AbortSignal | undefined;
}

export function argsort(
  table: Table,
  { by, device, signal }: Order,
): Promise<Int32Array<ArrayBuffer>> {
  return argsortTable(table, by, { device, signal });
}

/** The given rows of a table, in a few chunks that share their dictionaries. */
export async function* rowsAt(
  table: Table,
  rows: Int32Array,
  { signal }: Order,
  options?: DictionaryOptions,
): AsyncGenerator<Chunk> {
  const cost = totalOf(table.data, (chunk) => costOf(chunk));
  const piece = Math.min(MOST_PIECE, Math.max(LEAST_PIECE, cost / 8));
  const even = Math.ceil(table.numRows / Math.ceil(cost / piece));
  // Whole bytes of the bitmaps let a writer cut the pieces again without a copy.
  const step = even < 64 ? even : 8 * Math.ceil(even / 8);
  const takeRows = rowTaker(readTable(table), signal, options);
  let model: Chunk | undefined;
  for (let at = 0; at < rows.length; at += step) {
    const chunk = chunkOf(await takeRows(rows.subarray(at, at + step)));
    yield like((model ??= chunkOf(await takeRows(rows.subarray(0, 1)))), chunk);
  }
}

/** A copy of the first row, which keeps the chunk's dictionaries and lets go of the rest. */
export function firstRowOf(...chunks: Chunk[]): Promise<Chunk> {
  return take(tableOf(chunks), Int32Array.of(0));
}

/** The first `limit` rows. The chunk that is cut short is copied, so that it can be written. */
export async function* limited(
  chunks: AsyncIterable<Chunk>,
  limit: number,
  order: Order,
): AsyncGenerator<Chunk> {
  for await (const chunk of chunks) {
    if (chunk.length <= limit) yield chunk;
    else
      yield* rowsAt(
        tableOf([chunk]),
        new Int32Array(limit).map((_, row) => row),
        order,
      );
    limit -= chunk.length;
    if (limit <= 0) return;
  }
}
