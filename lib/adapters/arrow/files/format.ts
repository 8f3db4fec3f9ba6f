// What a file format offers.
import type { FileHandle } from 'node:fs/promises';

import { Struct, type Schema } from 'apache-arrow';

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

export function columnsOf({ fields, metadata }: Schema): Columns {
  return { type: new Struct(fields), metadata };
}
