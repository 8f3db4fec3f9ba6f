// The plain data that passes between the main thread and those that run the Parquet codec. The numbers are
// those of the format's parquet.thrift.

export const PHYSICAL = {
  boolean: 0,
  int32: 1,
  int64: 2,
  int96: 3,
  float: 4,
  double: 5,
  bytes: 6,
  fixedBytes: 7,
} as const;

export const REPETITION = { required: 0, optional: 1, repeated: 2 } as const;

export const CODECS = { none: 0, snappy: 1, gzip: 2, brotli: 4, zstd: 6, lz4: 7 } as const;

/** A logical type as Thrift's numbered fields, so that one we don't know is carried too. */
export interface Annotation {
  [field: `field_${number}`]: Annotation | string | number | boolean | undefined;
}

/** A node of a schema, which lists them depth first. */
export interface Element {
  name: string;
  type?: number | undefined;
  length?: number | undefined;
  repetition?: number | undefined;
  children?: number | undefined;
  converted?: number | undefined;
  scale?: number | undefined;
  precision?: number | undefined;
  id?: number | undefined;
  logical?: Annotation | undefined;
}

/** The values of one leaf of the schema in one row group. */
export interface ColumnChunk {
  codec: number;
  values: number;
  start: number;
  /** May lie a little past the last page. */
  end: number;
  /** The most that its byte arrays can take when decoded. */
  textBytes: number;
}

export interface RowGroup {
  rows: number;
  chunks: ColumnChunk[];
}

/** Tells a file from an earlier state of itself. */
export interface FileStamp {
  path: string;
  bytes: number;
  changedAt: number;
}

export interface Footer {
  file: FileStamp;
  /** The elements as JSON, which is quick to compare. */
  schema: string;
  metadata: Map<string, string>;
  groups: RowGroup[];
}

export interface LeafReader {
  /** Its place among the file's leaves. */
  index: number;
  type: number;
  maxDefinition: number;
  maxRepetition: number;
  /** The bytes of a decoded value, without its text. */
  width: number;
  /** Whether byte arrays stay codes into a dictionary. */
  isDictionary: boolean;
}

/** How the codec is to see one column: with the file's levels and physical types, and little else. */
export interface ColumnReader {
  name: string;
  elements: Element[];
  /** An Arrow schema in base64, which chooses the layouts. */
  hint: string;
  leaves: LeafReader[];
}

/** Some consecutive pages of a column chunk. */
export interface PageRange extends Omit<ColumnChunk, 'textBytes'> {
  /** The chunk's dictionary page, if the range doesn't include it. */
  dictionary?: { start: number; end: number } | undefined;
  rowsBefore?: number;
}

/** Consecutive rows of a row group, few enough to decode at once. */
export interface Slice {
  file: FileStamp;
  from: number;
  to: number;
  /** For each leaf that is read. Unless the slice is its whole group, each has `rowsBefore`. */
  pages: PageRange[];
  /** The memory that decoding takes, the result included. */
  cost: number;
}

export interface SliceSize {
  /** The decoded bytes to aim for. */
  usual: number;
  /** Slices may grow to this where pages are large, as each slice unpacks its pages anew. */
  most: number;
  /** The most that a slice may cost. */
  limit: number;
}

/** The rows of a row group that one leaf has. */
export interface LeafRows {
  column: string;
  /** An Arrow stream of one column, with no other leaf. */
  stream: Uint8Array<ArrayBuffer>;
  /** Whether the codec's least and greatest value would be right for readers. */
  hasBounds: boolean;
  /** For a dictionary, the length of a first batch that lists its entries and is no part of the rows. */
  entries?: number | undefined;
}

export interface Statistics {
  oldMax?: Uint8Array | undefined;
  oldMin?: Uint8Array | undefined;
  nulls?: number | undefined;
  max?: Uint8Array | undefined;
  min?: Uint8Array | undefined;
  isMaxExact?: boolean | undefined;
  isMinExact?: boolean | undefined;
}

export interface ChunkMetadata {
  type: number;
  encodings: number[];
  path: string[];
  codec: number;
  values: number;
  unpackedBytes: number;
  bytes: number;
  dataStart: number;
  dictionaryStart?: number | undefined;
  statistics?: Statistics | undefined;
  pageCounts?: unknown;
  sizes?: { textBytes?: number | undefined } | undefined;
}

export interface PageLocation {
  start: number;
  bytes: number;
  firstRow: number;
}

/** What the footer will say of an encoded chunk. Its positions count from the chunk's start. */
export interface EncodedChunk {
  metadata: ChunkMetadata;
  columnIndex?: Uint8Array | undefined;
  locations?: PageLocation[] | undefined;
}

export interface SortingColumn {
  leaf: number;
  descending: boolean;
  nullsFirst: boolean;
}

/** A file whose row groups have been written, one after another, behind its first four bytes. */
export interface Written {
  elements: Element[];
  createdBy: string | undefined;
  metadata: Map<string, string>;
  groups: { rows: number; chunks: EncodedChunk[]; sorting: SortingColumn[] }[];
}

/** What a failed call can say of the place. */
export interface Failure {
  message: string;
  path?: string | undefined;
  column?: string | undefined;
}
