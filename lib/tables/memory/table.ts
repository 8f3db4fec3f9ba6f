// Reads a table or record batch from any copy of Arrow, and makes results of the same copy.
import {
  Type,
  type DataType,
  type Dictionary,
  type Field,
  type RecordBatch,
  type Schema,
  type Table,
} from 'apache-arrow';

import type { Numbers } from '../../common/elements.js';
import { badArgument, codedError } from '../../common/errors.js';
import { checkedCount } from '../../common/options.js';
import { totalLength } from '../../common/totals.js';
import { classesOfBatch } from './classes.js';
import { FIXED_WIDTH, kindOf, typeText, type Column } from './column.js';
import type { RowSelection, Signal } from './jobs.js';
import { selectionOf } from './selection.js';
import { forEachArray } from './size.js';
import { Taker, type DictionaryOptions } from './take.js';

export interface Source {
  schema: Schema;
  /** The schema's, but right also where names repeat. */
  fields: readonly Field[];
  /** Only those with rows, unless none has any. */
  batches: readonly RecordBatch[];
  length: number;
  /** The result for a table that has no batches. */
  empty: () => Table;
}

/** Those of a table or a record batch. Flechette's tables and parquet-wasm's have a schema too, but not these. */
export function batchesIn(value: unknown): readonly RecordBatch[] | undefined {
  const { schema, batches, data } = (value ?? {}) as Partial<Table & RecordBatch>;
  if (!Array.isArray(schema?.fields)) return undefined;
  if (Array.isArray(batches)) return batches;
  return Array.isArray(data?.children) ? [value as RecordBatch] : undefined;
}

/** Of two fields with one name, a record batch's schema has the second twice. Its data are right. */
function fieldsOf({ fields }: Schema, batch: RecordBatch | undefined): readonly Field[] {
  if (!batch || new Set(fields.map(({ name }) => name)).size === fields.length) return fields;
  const { type, children } = batch.data;
  return type.children.map((field, i) => field.clone({ type: children[i]!.type }));
}

function sourceOf(schema: Schema, all: readonly RecordBatch[], empty: () => Table): Source {
  const filled = all.filter(({ data }) => data.length > 0);
  const length = checkedCount(
    'the number of rows',
    totalLength(filled.map(({ data }) => data)),
    2 ** 31 - 1,
    'the most that an int32 indexes',
  );
  const batches = length > 0 ? filled : all.slice(0, 1);
  return { schema, fields: fieldsOf(schema, batches[0]), batches, length, empty };
}

/** Checks that `value` is a table or a record batch. */
export function readTable(value: unknown, name = 'table'): Source {
  const batches = batchesIn(value);
  if (batches) return sourceOf((value as Table).schema, batches, () => (value as Table).concat());
  const wanted =
    "a Table or RecordBatch of the package 'apache-arrow' (for another library's, go through IPC: " +
    "write it as Arrow IPC bytes, and read those with apache-arrow's tableFromIPC)";
  throw badArgument('ERR_INVALID_ARG_TYPE', name, wanted, value);
}

/** Other batches with the schema of `source`. */
export function withBatches(source: Source, batches: readonly RecordBatch[]): Source {
  return { ...sourceOf(source.schema, batches, source.empty), fields: source.fields };
}

/** `name` is what messages call `other`. */
export function requireSameSchema(first: Source, other: Source, name: string): void {
  const describe = (field: Field | undefined): string =>
    field ? `'${field.name}' of type ${typeText(field.type)}` : 'nothing';
  for (let i = 0; i < Math.max(first.fields.length, other.fields.length); i++) {
    const [wanted, got] = [first.fields[i], other.fields[i]];
    if (wanted?.name === got?.name && wanted?.type === got?.type) continue;
    if (describe(wanted) === describe(got)) continue;
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `${name} has ${describe(got)} as column ${i}, where the first has ${describe(wanted)}`,
    );
  }
}

/** Jobs read what is missing as zeros, which is right only under nulls. */
function requireWhole(column: Column): Column {
  if (!FIXED_WIDTH.includes(kindOf(column))) return column;
  for (const chunk of column.chunks) {
    const held = (chunk.values as Numbers | undefined)?.length ?? 0;
    if (held >= chunk.length * chunk.stride || chunk.nullCount > 0) continue;
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `column '${column.name}' has fewer values than rows: it is corrupt, or its memory was transferred`,
    );
  }
  return column;
}

export function columnAt({ fields, batches }: Source, number: number): Column {
  const { name, type } = fields[number]! as Field<DataType>;
  return requireWhole({ name, type, chunks: batches.map(({ data }) => data.children[number]!) });
}

export function chunksOf({ batches }: Source): { length: number }[] {
  return batches.map(({ data }) => data);
}

function dictionaryIds(type: DataType): number[] {
  if (type.typeId !== Type.Dictionary) {
    return (type.children ?? []).flatMap((field) => dictionaryIds(field.type as DataType));
  }
  const { id, dictionary } = type as Dictionary<DataType>;
  return [id, ...dictionaryIds(dictionary)];
}

/** The dictionaries that only one column uses. */
export function unsharedDictionaries({ fields }: Source): Set<number> {
  const ids = fields.flatMap(({ type }) => dictionaryIds(type as DataType));
  return new Set(ids.filter((id) => ids.indexOf(id) === ids.lastIndexOf(id)));
}

/**
 * Makes a table of one batch from each list of rows. Dictionaries are merged once for all of them.
 * Those that are pruned keep only the entries that the first list uses.
 */
export function rowTaker(
  source: Source,
  signal: Signal,
  options?: DictionaryOptions,
): (indices: Numbers) => Promise<Table> {
  const [first] = source.batches;
  let taker: Taker | undefined;
  return async (indices) => {
    const locate = (): Promise<RowSelection> => selectionOf(chunksOf(source), indices, signal);
    if (!first) return locate().then(source.empty);
    const arrow = classesOfBatch(first);
    taker ??= new Taker(arrow, signal, options);
    const given = source.fields.map((_, number) => columnAt(source, number));
    await taker.reserve(given, indices.length);
    const selection = await locate();
    const columns = [];
    const fields = [];
    for (const [number, field] of source.fields.entries()) {
      const column = await taker.take(given[number]!, selection);
      columns.push(column);
      fields.push(field.clone({ type: column.type }));
    }
    const schema = new arrow.Schema(fields, source.schema.metadata);
    const data = new arrow.Data(first.data.type, 0, selection.length, 0, undefined, columns);
    // The constructor would merge fields that have one name.
    return new arrow.Table(schema, Object.assign(new arrow.RecordBatch(schema, data), { schema }));
  };
}

/** Rejects if a resizable buffer has shrunk meanwhile, as jobs read what is missing as zeros. */
export async function unlessShrunk<T>({ batches }: Source, work: () => Promise<T>): Promise<T> {
  const sizes = new Map<{ byteLength: number; resizable?: boolean }, number>();
  const note = ({ buffer }: { buffer: { byteLength: number; resizable?: boolean } }): void => {
    if (buffer.resizable) sizes.set(buffer, buffer.byteLength);
  };
  for (const { data } of batches) forEachArray(data, note);
  const result = await work();
  if ([...sizes].every(([buffer, size]) => buffer.byteLength >= size)) return result;
  throw codedError(
    'ERR_INVALID_ARG_VALUE',
    'a buffer of the table was shrunk before the promise settled',
  );
}
