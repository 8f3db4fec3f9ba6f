import { Table, type RecordBatch, type TypeMap } from 'apache-arrow';

import { checkedCount, knownOptions } from '../../common/options.js';
import { abortableEntries, isIterable } from '../../runtime/iterables.js';
import { BatchStore } from './batch-store.js';
import { altered } from './classes.js';
import { fieldsOf } from './keys.js';
import { keysOf, parseBy, parseKeys, type ParsedKey, type SortKey } from './sort-keys.js';
import { selectionOf, rowsOfArray, takeOfArray } from './selection.js';
import { topkRows } from './topk-rows.js';
import { bytesOf } from './size.js';
import { argsortRows, readSettings, type TableOptions, type TableSettings } from './sort.js';
import { argsortFields } from './argsort.js';
import {
  batchesIn,
  chunksOf,
  readTable,
  requireSameSchema,
  rowTaker,
  unlessShrunk,
  unsharedDictionaries,
  withBatches,
  type Source,
} from './table.js';

/** Options of {@link topkTable}. */
export interface TopkTableOptions extends TableOptions {
  /** Keeps k rows of each group. The groups come in this order, and nulls form one, as do NaNs. */
  groupBy?: SortKey | readonly SortKey[] | undefined;
}

interface Query extends TableSettings {
  k: number;
  by: ParsedKey[];
  groupBy: ParsedKey[];
}

/** The batches of an iterable wait until they reach one of these, so that small ones share the work. */
const WINDOW = { rows: 1 << 19, bytes: 16 << 20, batches: 1024 };
/** Selecting from a batch of this many rows takes less time than copying it into the window. */
const LONG_BATCH = 1 << 15;

/** The numbers of the rows that `topkTable` gives. */
export async function firstRows(source: Source, query: Query): Promise<Int32Array> {
  const { k, groupBy, by, device, signal } = query;
  const keys = keysOf(source, [...groupBy, ...by], signal);
  if (k === 0) return new Int32Array(0);
  // Where most rows stay, choosing them first would save nothing.
  if (k >= (groupBy.length > 0 ? source.length : source.length / 2)) {
    return (await argsortRows(source, keys, query)).subarray(0, k);
  }
  const [ofGroups, ofRows] = [keys.slice(0, groupBy.length), keys.slice(groupBy.length)];
  const rows = await topkRows(source, ofGroups, ofRows, k, signal);
  const fields = await fieldsOf(keys, await selectionOf(chunksOf(source), rows, signal));
  fields.push({ rows: rowsOfArray(rows), dtype: 'int32' });
  return takeOfArray(rows, await argsortFields(fields, rows.length, device, signal), signal);
}

/** The best so far go in front of each window, which keeps ties in the order in which they came. */
async function topkOfBatches(
  batches: Iterable<unknown> | AsyncIterable<unknown>,
  query: Query,
): Promise<Table> {
  const { signal } = query;
  const store = new BatchStore(signal);
  let first: Source | undefined;
  let best: readonly RecordBatch[] = [];
  let window: RecordBatch[] = [];
  let [rows, bytes] = [0, 0];
  const fold = async (inPieces: boolean): Promise<Table> => {
    store.attachDictionaries();
    const source = withBatches(first!, [...best, ...window]);
    const take = rowTaker(source, signal, { pruned: unsharedDictionaries(source), inPieces });
    const table = await take(await firstRows(source, query));
    [best, window, rows, bytes] = [table.batches, [], 0, 0];
    return table;
  };

  for await (const [count, item] of abortableEntries(batches, signal)) {
    const source = readTable(item, `batch ${count}`);
    if (!first) keysOf(source, [...query.groupBy, ...query.by], signal);
    requireSameSchema((first ??= source), source, `batch ${count}`);
    rows += source.length;
    for (const { data } of source.batches) bytes += bytesOf(data);
    // A window as long as the best so far keeps the whole work linear.
    const isFull =
      (rows >= WINDOW.rows ||
        bytes >= WINDOW.bytes ||
        window.length >= WINDOW.batches ||
        source.length >= LONG_BATCH) &&
      rows >= (best[0]?.numRows ?? 0);
    // The source may reuse its buffers for the next item. Rows that are done with by then need no copy.
    const copied = Array.isArray(batches) ? 'nothing' : isFull ? 'dictionaries' : 'all';
    const before = store.dictionaryBytes;
    for (const batch of source.batches) {
      const data = await store.keep(batch.data, copied);
      window.push(altered(batch, { data }));
    }
    bytes += store.dictionaryBytes - before;
    if (isFull) await fold(true);
  }
  return first ? fold(false) : new Table();
}

/**
 * The first `k` rows of {@link sortTable}, or all of a shorter table or group. For the greatest
 * values, ask for `descending`. An iterable of batches is read in memory that follows k and the
 * number of groups, and may reuse a batch's buffers once it is asked for the next.
 */
export function topkTable<T extends Table>(
  table: T,
  k: number,
  by: SortKey | readonly SortKey[],
  options?: TopkTableOptions,
): Promise<T>;
export function topkTable<T extends TypeMap>(
  batches:
    | Table<T>
    | RecordBatch<T>
    | Iterable<Table<T> | RecordBatch<T>>
    | AsyncIterable<Table<T> | RecordBatch<T>>,
  k: number,
  by: SortKey | readonly SortKey[],
  options?: TopkTableOptions,
): Promise<Table<T>>;
export async function topkTable(
  table: unknown,
  k: number,
  by: unknown,
  options?: TopkTableOptions,
): Promise<Table> {
  const { groupBy = [], ...given } = knownOptions(options, ['device', 'signal', 'groupBy']);
  const query = {
    k: checkedCount('k', k),
    by: parseBy(by),
    groupBy: parseKeys(groupBy, 'groupBy'),
    ...readSettings(given),
  };
  if (!batchesIn(table) && isIterable(table)) return topkOfBatches(table, query);
  const source = readTable(table);
  const take = rowTaker(source, query.signal);
  return unlessShrunk(source, async () => take(await firstRows(source, query)));
}
