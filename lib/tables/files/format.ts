// What a file format offers.
import type { FileHandle } from 'node:fs/promises';

import { Struct, type DataType, type Dictionary, type Field, type Schema } from 'apache-arrow';

import type { Chunk } from '../external/chunk.js';

/** `'arrow'` is Arrow's IPC file format (Feather 2), and `'arrows'` its stream format. */
export type FileFormat = 'arrow' | 'arrows' | 'parquet';

/** Only Parquet has `'snappy'`. */
export type Compression = 'none' | 'lz4' | 'zstd' | 'snappy';

export interface Encoding {
  format: FileFormat;
  compression: Compression;
}

export interface Columns {
  type: Struct;
  metadata: Map<string, string>;
}

export interface Contents extends Columns {
  /** How many pieces can be read on their own: row groups, record batches, or one whole stream. */
  groups: number;
  read(from: number, to: number): AsyncIterable<Chunk>;
}

export type Decode = (file: FileHandle, size: number) => Promise<Contents>;

/** Gives the file's bytes. The chunks have the columns' type, and share their dictionaries. */
export type Encode = (
  columns: Columns,
  chunks: AsyncIterable<Chunk>,
  encoding: Encoding,
) => AsyncIterable<Uint8Array[]>;

/** apache-arrow reads a list with no type of element, and fails on it only later. */
function isWhole(field: Field<DataType> | undefined): boolean {
  if (!field) return false;
  const type = ((field.type as Partial<Dictionary>).dictionary ?? field.type) as DataType;
  return (type.children ?? []).every(isWhole);
}

export function columnsOf({ fields, metadata }: Schema): Columns {
  if (!fields.every(isWhole)) throw new Error('its schema is damaged');
  return { type: new Struct(fields), metadata };
}
