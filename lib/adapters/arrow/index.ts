// Sorts Apache Arrow tables.
import type { Data, Table } from 'apache-arrow';

import { deviceFrom } from '../../runtime/device-option.js';
import type { Device } from '../../runtime/device.js';
import { badArgument, codedError } from '../../common/errors.js';
import type { DeviceRequest } from '../../runtime/open.js';
import { checkedCount, knownOptions } from '../../common/options.js';
import { checkedSignal, type WaitOptions } from '../../runtime/wait.js';
import { arrowOf } from './build.js';
import { firstOfGroups } from './groups.js';
import { checkedKeys, keyColumns, type SortKey } from './order.js';
import { picksOf } from './picks.js';
import { Sorter } from './sorter.js';
import { take } from './take.js';

export type { SortKey };
export * from './external/index.js';

/** Options of {@link argsortTable} and {@link sortTable}. */
export interface TableOptions extends WaitOptions {
  /** Where the keys are sorted: a device or its id. The default is `openDevice()`. */
  device?: Device | DeviceRequest | undefined;
}

/** Options of {@link topkTable}. */
export interface TopkTableOptions extends TableOptions {
  /** Keeps k rows of each group. The groups come in this order, and nulls form one, as do NaNs. */
  groupBy?: SortKey | readonly SortKey[] | undefined;
}

async function rowsInOrder(
  table: Table,
  by: unknown,
  { device = 'auto', signal, groupBy = [] }: Partial<Record<keyof TopkTableOptions, unknown>>,
  k = Infinity,
): Promise<Int32Array<ArrayBuffer>> {
  if (!Array.isArray((table as Partial<Table> | undefined)?.batches)) {
    throw badArgument(
      'ERR_INVALID_ARG_TYPE',
      'table',
      "a Table of the package 'apache-arrow'",
      table,
    );
  }
  const rows = checkedCount(
    'the number of rows',
    table.numRows,
    2 ** 31 - 1,
    'the most that an int32 indexes',
  );
  const [keys, groups] = [checkedKeys(table, by, 'by'), checkedKeys(table, groupBy, 'groupBy')];
  if (keys.length === 0)
    throw codedError('ERR_INVALID_ARG_VALUE', 'by is empty, but must name at least one column');
  const sorter = new Sorter(deviceFrom(device, 'device'), { signal: checkedSignal(signal) });
  if (rows === 0 || k === 0) return new Int32Array(0);

  const ofGroups = await keyColumns(table, groups, sorter);
  const columns = [...ofGroups, ...(await keyColumns(table, keys, sorter))];
  if (groups.length === 0) return sorter.firstRows(columns, Math.min(k, rows));
  return firstOfGroups(await sorter.firstRows(columns, rows), ofGroups, k);
}

async function takeRows<T extends Table>(table: T, rows: Int32Array, signal: unknown): Promise<T> {
  if (rows.length === 0) return table.slice(0, 0) as T;
  const batches = table.data.filter(({ length }) => length > 0);
  const arrow = arrowOf(batches[0]!);
  const picks = await picksOf(batches, rows);
  const columns: Data[] = [];
  for (const number of table.schema.fields.keys()) {
    checkedSignal(signal);
    columns.push(
      await take(
        batches.map(({ children }) => children[number]!),
        picks,
      ),
    );
  }
  const fields = table.schema.fields.map((field, number) =>
    field.clone({ type: columns[number]!.type }),
  );
  const schema = new arrow.Schema(fields, table.schema.metadata);
  const data = new arrow.Data(new arrow.Struct(fields), 0, rows.length, 0, undefined, columns);
  return new arrow.Table(schema, new arrow.RecordBatch(schema, data)) as T;
}

/** The table's row numbers, in the stable order of `by`. Strings compare by their UTF-8 bytes. */
export async function argsortTable(
  table: Table,
  by: SortKey | readonly SortKey[],
  options?: TableOptions,
): Promise<Int32Array<ArrayBuffer>> {
  return rowsInOrder(table, by, knownOptions(options, ['device', 'signal']));
}

/** Those rows of the table, in that order, with every column. */
export async function takeTable<T extends Table>(
  table: T,
  indices: Int32Array | Uint32Array | readonly number[],
  options?: WaitOptions,
): Promise<T> {
  const { signal } = knownOptions(options, ['signal']);
  const bad = indices.findIndex(
    (row) => !(Number.isInteger(row) && row >= 0 && row < table.numRows),
  );
  if (bad >= 0) {
    throw codedError(
      'ERR_OUT_OF_RANGE',
      `indices[${bad}] is ${indices[bad]}, but the table has ${table.numRows} rows`,
    );
  }
  return takeRows(table, Int32Array.from(indices), signal);
}

/** A new table with all the columns, in the order of {@link argsortTable}. */
export async function sortTable<T extends Table>(
  table: T,
  by: SortKey | readonly SortKey[],
  options?: TableOptions,
): Promise<T> {
  return takeRows(table, await argsortTable(table, by, options), options?.signal);
}

/**
 * The first `k` rows of {@link sortTable}, or all of a shorter table or group. For the greatest
 * values, ask for `descending`.
 */
export async function topkTable<T extends Table>(
  table: T,
  k: number,
  by: SortKey | readonly SortKey[],
  options?: TopkTableOptions,
): Promise<T> {
  const given = knownOptions(options, ['device', 'signal', 'groupBy']);
  return takeRows(table, await rowsInOrder(table, by, given, checkedCount('k', k)), given.signal);
}
