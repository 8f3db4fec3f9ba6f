import type { RecordBatch, Table } from 'apache-arrow';

import { badArgument } from '../../common/errors.js';
import { checkedListener, knownOptions } from '../../common/options.js';
import { abortableEntries, isIterable } from '../../runtime/iterables.js';
import { checkedSignal } from '../../runtime/wait.js';
import type { SortKey } from '../memory/sort-keys.js';
import { batchesOf, tableOf, take, type Chunk } from './chunk.js';
import { keysFrom, resourcesFrom, SPILL_OPTIONS, type SpillOptions } from './options.js';
import { argsort } from './order.js';
import { ExternalSorter } from './sorter.js';
import { batchesIn } from '../memory/table.js';

/** How far a sort has come. Each row counts twice: when it is read, and when it is given out. */
export interface SpillProgress {
  /** The rows read, plus the rows given out. */
  done: number;
  /** What `done` will reach. It is unknown until the input has ended. */
  total: number | undefined;
  /** How much has been written to temporary files. */
  spilledBytes: number;
}

/** Options of {@link sortBatches}. */
export interface SortBatchesOptions extends SpillOptions {
  /** Called after each batch, in and out. If it throws, the sort fails with that error. */
  onProgress?: ((progress: SpillProgress) => void) | undefined;
  /** Stops the sort, which removes its files and throws the signal's reason. */
  signal?: AbortSignal | undefined;
}

async function* checkedBatches(
  given: unknown,
  signal: AbortSignal | undefined,
): AsyncGenerator<RecordBatch> {
  const items = batchesIn(given) ?? given;
  if (!isIterable(items))
    throw badArgument('ERR_INVALID_ARG_TYPE', 'batches', 'an iterable of record batches', given);
  for await (const [i, item] of abortableEntries(items, signal)) {
    const batches = batchesIn(item);
    const wanted = "a RecordBatch of 'apache-arrow'";
    if (!batches) throw badArgument('ERR_INVALID_ARG_TYPE', `batch ${i}`, wanted, item);
    yield* batches;
  }
}

/**
 * Sorts a stream of record batches or tables of any length, as `sortTable` would sort them all. What
 * doesn't fit in `memoryBytes` goes to temporary files. The source may reuse a batch's buffers once it
 * is asked for the next.
 */
export async function* sortBatches(
  batches: Iterable<RecordBatch | Table> | AsyncIterable<RecordBatch | Table> | Table,
  by: SortKey | readonly SortKey[],
  options?: SortBatchesOptions,
): AsyncGenerator<RecordBatch, void, undefined> {
  const given = knownOptions(options, [...SPILL_OPTIONS, 'onProgress', 'signal']);
  const signal = checkedSignal(given.signal);
  const onProgress: (news: SpillProgress) => void = checkedListener('onProgress', given.onProgress);
  const settings = { ...resourcesFrom(given), by: keysFrom(by), signal, limit: Infinity };
  await using sorter = new ExternalSorter(settings);

  const mayReuseBuffers = !Array.isArray(batchesIn(batches) ?? batches);
  let empty: Chunk[] | undefined;
  let metadata: Map<string, string> | undefined;
  let count = 0;
  for await (const { data, schema } of checkedBatches(batches, signal)) {
    if (!empty) {
      empty = [await take(tableOf([data]), new Int32Array(0))];
      await argsort(tableOf(empty), settings); // Refuses bad keys before anything more is read.
      metadata = schema.metadata;
    }
    await sorter.add(data, `batch ${count++}`, mayReuseBuffers);
    onProgress({ done: sorter.rows, total: undefined, spilledBytes: sorter.spilledBytes });
  }

  // An abort between two steps of the caller's loop removes the files too, as no next step may come.
  const abandon = (): void => void sorter[Symbol.asyncDispose]().catch(() => {});
  let done = sorter.rows;
  for await (const chunk of sorter.rows > 0 ? sorter.sorted() : (empty ?? [])) {
    done += chunk.length;
    onProgress({ done, total: 2 * sorter.rows, spilledBytes: sorter.spilledBytes });
    signal?.throwIfAborted();
    signal?.addEventListener('abort', abandon);
    try {
      yield* batchesOf([chunk], metadata);
    } finally {
      signal?.removeEventListener('abort', abandon);
    }
    signal?.throwIfAborted();
  }
}
