// Record batches as bare struct data, which is cheaper to slice, and keeps columns that share a name.
import {
  Type,
  type Data,
  type DataType,
  type Field,
  type RecordBatch,
  type Struct,
  type Table,
} from 'apache-arrow';

import { arrowOf } from '../memory/classes.js';
import type { SortKey } from '../memory/sort-keys.js';
import { readTable, rowTaker } from '../memory/table.js';
import type { DictionaryOptions } from '../memory/take.js';
import { joinedColumns, isDictionary, withChildren } from './schema.js';

/** The rows of one record batch. */
export type Chunk = Data<Struct>;

/** Codes in the class of typed array that `type` has. */
function codesAs(type: DataType, codes: Int32Array): unknown {
  const Codes = (isDictionary(type) ? type.indices : type).ArrayType as Int32ArrayConstructor;
  if (codes.constructor === Codes) return codes;
  return Codes.from(codes, (Codes.BYTES_PER_ELEMENT === 8 ? BigInt : Number) as NumberConstructor);
}

/**
 * The same values under a type that differs only in names, nullability or dictionaries. The
 * dictionaries of `donor` replace the data's own.
 */
export function recast<T extends DataType>(data: Data, type: T, donor?: Data): Data<T> {
  if (data.type === type && !donor) return data as Data<T>;
  const { offset, length } = data;
  if (isDictionary(type) || isDictionary(data.type)) {
    const buffers = [undefined, codesAs(type, data.values as Int32Array), data.nullBitmap];
    const dictionary = isDictionary(type) ? (donor ?? data).dictionary : undefined;
    const { Data } = arrowOf(data);
    return new Data(type, offset, length, data.nullCount, buffers as never, [], dictionary);
  }
  const children = data.children.map((child, i) =>
    recast(child, (type.children[i] as Field).type, donor?.children[i]),
  );
  return data.clone(type, offset, length, undefined, data as never, children);
}

/** The chunk with the type and the dictionaries of `model`. */
export function like(model: Chunk, chunk: Chunk): Chunk {
  return recast(chunk, model.type, model);
}

/** There must be a chunk, and all must have the same columns. */
export function batchesOf(chunks: readonly Chunk[], metadata?: Map<string, string>): RecordBatch[] {
  const { RecordBatch, Schema } = arrowOf(chunks[0]!);
  const type = chunks.reduce((all, chunk) => joinedColumns(all, chunk.type), chunks[0]!.type);
  const schema = new Schema(type.children, metadata);
  // The constructor's own copy of the schema confuses columns that share a name.
  return chunks.map((chunk) =>
    Object.assign(new RecordBatch(schema, recast(chunk, type)), { schema }),
  );
}

export function tableOf(chunks: readonly Chunk[]): Table {
  return new (arrowOf(chunks[0]!).Table)(batchesOf(chunks));
}

/** The rows of a table that one of our calls has made, which is one batch. */
export function chunkOf({ schema, batches }: Table): Chunk {
  const { data } = batches[0]!;
  return recast(data, withChildren(data.type, schema.fields));
}

/** A copy of some rows. It has all the table's dictionaries, joined, and nothing else of it. */
export async function take(
  table: Table,
  rows: Int32Array,
  signal?: AbortSignal,
  options?: DictionaryOptions,
): Promise<Chunk> {
  return chunkOf(await rowTaker(readTable(table), signal, options)(rows));
}

/** Empties the columns that `by` doesn't read. They stay, so that positions keep their meaning. */
export function keysOnly(chunk: Chunk, by: readonly SortKey[]): Chunk {
  const { makeData, Null } = arrowOf(chunk);
  const read = by.map(
    (key) => [typeof key === 'object' && 'column' in key ? key.column : key].flat()[0] as unknown,
  );
  const children = chunk.type.children.map(({ name }, i) =>
    read.includes(name) || read.includes(i)
      ? chunk.children[i]!
      : makeData({ type: new Null(), length: chunk.length }),
  );
  const fields = chunk.type.children.map((field, i) => field.clone({ type: children[i]!.type }));
  return chunk.clone(
    withChildren(chunk.type, fields),
    chunk.offset,
    chunk.length,
    0,
    chunk as never,
    children,
  );
}

/** The pieces of all dictionaries in the data. */
export function dictionariesOf(data: Data): Data[] {
  return data.typeId === Type.Dictionary
    ? [...(data.dictionary?.data ?? [])]
    : data.children.flatMap(dictionariesOf);
}
