import type { Struct } from 'apache-arrow';

/** `'arrow'` is Arrow's IPC file format (Feather 2), and `'arrows'` its stream format. */
export type FileFormat = 'arrow' | 'arrows' | 'parquet';

/** Only Parquet has `'snappy'`, `'gzip'` and `'brotli'`. */
export type Compression = 'none' | 'lz4' | 'zstd' | 'snappy' | 'gzip' | 'brotli';

export interface Encoding {
  format: FileFormat;
  compression: Compression;
}

export type Metadata = Map<string, string>;

export interface Columns {
  type: Struct;
  metadata: Metadata;
}
