import type { RecordBatch, Table, TypeMap } from 'apache-arrow';

import { elementsOf, type Numbers } from '../../common/elements.js';
import { badArgument } from '../../common/errors.js';
import { isList, numbersOf } from '../../common/lists.js';
import { knownOptions } from '../../common/options.js';
import { DeviceArray } from '../../runtime/array.js';
import { deviceFrom } from '../../runtime/device-option.js';
import type { Device } from '../../runtime/device.js';
import type { DeviceRequest } from '../../runtime/open.js';
import { checkedSignal, type WaitOptions } from '../../runtime/wait.js';
import type { Signal } from './jobs.js';
import { fieldsOf, type Key } from './keys.js';
import { keysOf, parseBy, type SortKey } from './sort-keys.js';
import { allRows } from './selection.js';
import { argsortFields } from './argsort.js';
import { chunksOf, readTable, rowTaker, unlessShrunk, type Source } from './table.js';

/** Options of {@link argsortTable} and {@link sortTable}. */
export interface TableOptions extends WaitOptions {
  /** Where the keys are sorted: a device or its id. The default is `openDevice()`. */
  device?: Device | DeviceRequest | undefined;
}

/** Row numbers, as any operation gives them. */
export type RowIndices =
  | Int32Array
  | Uint32Array
  | BigInt64Array
  | BigUint64Array
  | Float64Array
  | readonly number[]
  | DeviceArray<'int32' | 'uint32' | 'int64' | 'uint64'>;

export interface TableSettings {
  device: Device;
  signal: Signal;
}

export function readSettings({
  device = 'auto',
  signal,
}: Partial<Record<keyof TableOptions, unknown>>): TableSettings {
  return { device: deviceFrom(device, 'device'), signal: checkedSignal(signal) };
}

export async function argsortRows(
  source: Source,
  keys: readonly Key[],
  { device, signal }: TableSettings,
): Promise<Int32Array<ArrayBuffer>> {
  if (source.length === 0) return new Int32Array(0);
  const fields = await fieldsOf(keys, allRows(chunksOf(source)));
  return argsortFields(fields, source.length, device, signal);
}

/** The table's row numbers, in the stable order of `by`. Strings compare by their UTF-8 bytes. */
export async function argsortTable(
  table: Table | RecordBatch,
  by: SortKey | readonly SortKey[],
  options?: TableOptions,
): Promise<Int32Array<ArrayBuffer>> {
  const source = readTable(table);
  const settings = readSettings(knownOptions(options, ['device', 'signal']));
  const keys = keysOf(source, parseBy(by), settings.signal);
  return unlessShrunk(source, () => argsortRows(source, keys, settings));
}

/** A new table with all the columns, in the order of {@link argsortTable}. */
export function sortTable<T extends Table>(
  table: T,
  by: SortKey | readonly SortKey[],
  options?: TableOptions,
): Promise<T>;
export function sortTable<T extends TypeMap>(
  table: Table<T> | RecordBatch<T>,
  by: SortKey | readonly SortKey[],
  options?: TableOptions,
): Promise<Table<T>>;
export async function sortTable(
  table: Table | RecordBatch,
  by: SortKey | readonly SortKey[],
  options?: TableOptions,
): Promise<Table> {
  const source = readTable(table);
  const settings = readSettings(knownOptions(options, ['device', 'signal']));
  const keys = keysOf(source, parseBy(by), settings.signal);
  const take = rowTaker(source, settings.signal);
  return unlessShrunk(source, async () => take(await argsortRows(source, keys, settings)));
}

async function hostIndices(indices: unknown, signal: Signal): Promise<Numbers> {
  if (indices instanceof DeviceArray)
    return (indices as DeviceArray).downloadAllCounting('indices', { signal });
  if (Array.isArray(indices)) return numbersOf(indices, 'indices')!;
  if (isList(indices)) return elementsOf(indices, 'indices');
  const wanted = 'an array, a typed array or a DeviceArray of row numbers';
  throw badArgument('ERR_INVALID_ARG_TYPE', 'indices', wanted, indices);
}

/** A new table of those rows, in that order, with all the columns. Rows may repeat. */
export function takeTable<T extends Table>(
  table: T,
  indices: RowIndices,
  options?: WaitOptions,
): Promise<T>;
export function takeTable<T extends TypeMap>(
  table: Table<T> | RecordBatch<T>,
  indices: RowIndices,
  options?: WaitOptions,
): Promise<Table<T>>;
export async function takeTable(
  table: Table | RecordBatch,
  indices: RowIndices,
  options?: WaitOptions,
): Promise<Table> {
  const source = readTable(table);
  const signal = checkedSignal(knownOptions(options, ['signal']).signal);
  const take = rowTaker(source, signal);
  return unlessShrunk(source, async () => take(await hostIndices(indices, signal)));
}
