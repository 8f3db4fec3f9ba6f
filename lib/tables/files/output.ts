// Writes sorted rows as a file.
import type { FileHandle } from 'node:fs/promises';

import type { Chunk } from '../external/chunk.js';
import { blocksOf } from '../external/blocks.js';
import { append } from '../external/disk.js';
import type { Columns, Encoding } from './format.js';
import { encodeIpc } from './ipc.js';
import { encodeParquet } from './parquet.js';
import { writeWhole } from './whole-file.js';

/** Batches of a few megabytes, so that readers too can do with little memory. */
const BATCH_COST = 2 ** 24;

/** For the files that only we read. */
export const PLAIN: Encoding = { format: 'arrow', compression: 'none' };

export interface Target {
  path: string;
  columns: Columns;
  encoding: Encoding;
  /** Where the file lies until it is whole. The default is beside its path. */
  draftFolder?: string;
  batchCost?: number;
  /** Sees each batch as it is written. */
  onBatch?: (batch: Chunk) => unknown;
}

/** The chunks must have one type, and share their dictionaries. Gives the number of rows. */
export async function writeChunks(
  chunks: AsyncIterable<Chunk> | Chunk[],
  target: Target,
): Promise<number> {
  const { path, columns, encoding, draftFolder, batchCost = BATCH_COST, onBatch } = target;
  let rows = 0;
  const batches = (async function* () {
    for await (const chunk of chunks) {
      for await (const batch of blocksOf(chunk, batchCost)) {
        yield batch;
        rows += batch.length;
        await onBatch?.(batch);
      }
    }
  })();
  const write = async (file: FileHandle): Promise<void> => {
    // The rows' own type counts, since joined dictionaries may have needed wider codes.
    const first = await batches.next();
    const type = first.done ? columns.type : first.value.type;
    const all = (async function* () {
      if (!first.done) yield first.value;
      yield* batches;
    })();
    const encode = encoding.format === 'parquet' ? encodeParquet : encodeIpc;
    for await (const pieces of encode({ type, metadata: columns.metadata }, all, encoding))
      await append(file, pieces);
  };
  await writeWhole(path, write, draftFolder);
  return rows;
}
