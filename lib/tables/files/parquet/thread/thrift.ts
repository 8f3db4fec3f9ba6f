// Gives names to the numbered fields of parquet.thrift. hyparquet and hyparquet-writer do the encoding. Their
// own footers won't do: they convert statistics, and drop logical types that they don't know.
import { ByteWriter } from 'hyparquet-writer/src/bytewriter.js';
import { serializeTCompactProtocol, ThriftStruct } from 'hyparquet-writer/src/thrift.js';
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js';

import type {
  Annotation,
  ChunkMetadata,
  Element,
  PageLocation,
  SortingColumn,
  Statistics,
} from '../protocol.js';

/** A field without a kind is as hyparquet has it. A list has the kind of its items. */
type FieldKind = 'i64' | 'text' | 'bytes' | 'annotation' | StructFields;
type StructFields = readonly (readonly [id: number, name: string, kind?: FieldKind])[];

const TYPES = {
  true: 1,
  false: 2,
  i8: 3,
  i32: 5,
  i64: 6,
  double: 7,
  binary: 8,
  list: 9,
  struct: 12,
};
const FIELD_KEYS = Array.from({ length: 20 }, (_, id) => `field_${id}` as const);
/** The logical types INTEGER and VARIANT start with an i8, which hyparquet reads as any other number. */
const STARTS_WITH_I8 = ['field_10', 'field_16'];

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

function annotationFrom(raw: unknown): unknown {
  if (raw instanceof Uint8Array) return Buffer.from(raw).toString();
  if (typeof raw !== 'object') return typeof raw === 'bigint' ? Number(raw) : raw;
  return Object.fromEntries(Object.entries(raw!).map(([key, own]) => [key, annotationFrom(own)]));
}

function named(raw: unknown, kind: FieldKind | undefined): unknown {
  if (raw === undefined || kind === undefined) return raw;
  if (Array.isArray(raw)) return raw.map((item) => named(item, kind));
  if (kind === 'i64') return Number(raw);
  if (kind === 'text') return utf8.decode(raw as Uint8Array);
  if (kind === 'bytes') return (raw as Uint8Array).slice();
  if (kind === 'annotation') return annotationFrom(raw);
  const struct: Record<string, unknown> = {};
  for (const [id, name, own] of kind)
    struct[name] = named((raw as Record<string, unknown>)[FIELD_KEYS[id]!], own);
  return struct;
}

function typeOf(value: unknown): number {
  if (typeof value === 'boolean') return value ? TYPES.true : TYPES.false;
  if (typeof value === 'number') return Number.isInteger(value) ? TYPES.i32 : TYPES.double;
  if (typeof value === 'bigint') return TYPES.i64;
  if (typeof value === 'string' || value instanceof Uint8Array) return TYPES.binary;
  return Array.isArray(value) ? TYPES.list : TYPES.struct;
}

function numberedAnnotation(annotation: Annotation): unknown {
  const entries = Object.entries(annotation).map(([key, fields]: [string, Annotation]) => {
    if (!STARTS_WITH_I8.includes(key)) return [key, fields];
    const { field_1: first, field_2: second } = fields;
    return [
      key,
      new ThriftStruct([
        [1, TYPES.i8, first],
        [2, typeOf(second), second],
      ]),
    ];
  });
  return Object.fromEntries(entries);
}

function numbered(value: unknown, kind: FieldKind | undefined): unknown {
  if (value === undefined || kind === undefined || kind === 'text' || kind === 'bytes')
    return value;
  if (Array.isArray(value)) return value.map((item) => numbered(item, kind));
  if (kind === 'i64') return BigInt(value as number);
  if (kind === 'annotation') return numberedAnnotation(value as Annotation);
  return new ThriftStruct(
    kind.map(([id, name, own]) => {
      const field = numbered((value as Record<string, unknown>)[name], own);
      return [id, typeOf(field), field as never];
    }),
  );
}

class Struct<T> {
  readonly layout: StructFields;

  constructor(layout: StructFields) {
    this.layout = layout;
  }

  /** Gives the struct at the start of the bytes, and its size. */
  read({ buffer, byteOffset, length }: Uint8Array): [T, number] {
    const reader = { view: new DataView(buffer, byteOffset, length), offset: 0 };
    return [named(deserializeTCompactProtocol(reader), this.layout) as T, reader.offset];
  }

  write(value: T): Uint8Array {
    const writer = new ByteWriter(256);
    serializeTCompactProtocol(writer, numbered(value, this.layout) as never);
    return writer.getBytes();
  }
}

// prettier-ignore
const ELEMENT: StructFields = [
  [1, 'type'], [2, 'length'], [3, 'repetition'], [4, 'name', 'text'], [5, 'children'],
  [6, 'converted'], [7, 'scale'], [8, 'precision'], [9, 'id'], [10, 'logical', 'annotation'],
];

// prettier-ignore
const STATISTICS: StructFields = [
  [1, 'oldMax', 'bytes'], [2, 'oldMin', 'bytes'], [3, 'nulls', 'i64'], [5, 'max', 'bytes'],
  [6, 'min', 'bytes'], [7, 'isMaxExact'], [8, 'isMinExact'],
] satisfies [number, keyof Statistics, FieldKind?][];

// prettier-ignore
const CHUNK_METADATA: StructFields = [
  [1, 'type'], [2, 'encodings'], [3, 'path', 'text'], [4, 'codec'], [5, 'values', 'i64'],
  [6, 'unpackedBytes', 'i64'], [7, 'bytes', 'i64'], [9, 'dataStart', 'i64'],
  [11, 'dictionaryStart', 'i64'], [12, 'statistics', STATISTICS], [13, 'pageCounts'],
  [16, 'sizes', [[1, 'textBytes', 'i64']]],
] satisfies [number, keyof ChunkMetadata, FieldKind?][];

export interface ChunkEntry {
  otherFile?: unknown;
  /** Required, and unused. */
  offset: number;
  metadata?: ChunkMetadata | undefined;
  offsetIndexStart?: number | undefined;
  offsetIndexBytes?: number | undefined;
  columnIndexStart?: number | undefined;
  columnIndexBytes?: number | undefined;
  encryption?: unknown;
}

export interface Group {
  chunks: ChunkEntry[];
  unpackedBytes: number;
  rows: number;
  sorting?: SortingColumn[] | undefined;
  start?: number;
  bytes?: number;
}

export interface FileMetadata {
  version: number;
  elements: Element[];
  rows: number;
  groups?: Group[] | undefined;
  metadata?: { key: Uint8Array; value?: Uint8Array | undefined }[] | undefined;
  createdBy?: string | undefined;
  columnOrders?: Annotation[];
}

// prettier-ignore
function footerWith(chunkMetadata: StructFields): Struct<FileMetadata> {
  const chunk: StructFields = [
    [1, 'otherFile'], [2, 'offset', 'i64'], [3, 'metadata', chunkMetadata],
    [4, 'offsetIndexStart', 'i64'], [5, 'offsetIndexBytes'], [6, 'columnIndexStart', 'i64'],
    [7, 'columnIndexBytes'], [8, 'encryption'],
  ];
  const group: StructFields = [
    [1, 'chunks', chunk], [2, 'unpackedBytes', 'i64'], [3, 'rows', 'i64'],
    [4, 'sorting', [[1, 'leaf'], [2, 'descending'], [3, 'nullsFirst']]],
    [5, 'start', 'i64'], [6, 'bytes', 'i64'],
  ];
  return new Struct([
    [1, 'version'], [2, 'elements', ELEMENT], [3, 'rows', 'i64'], [4, 'groups', group],
    [5, 'metadata', [[1, 'key'], [2, 'value']]], [6, 'createdBy', 'text'], [7, 'columnOrders'],
  ]);
}

export const FOOTER = footerWith(CHUNK_METADATA);

/** Without what reading has no use for, and is slow to convert. */
export const INPUT_FOOTER = footerWith(
  CHUNK_METADATA.filter(([, name]) => !['path', 'statistics', 'pageCounts'].includes(name)),
);

export const LOGICAL_TYPE = new Struct<Pick<Element, 'logical'>>([[1, 'logical', 'annotation']]);

export const PAGE_TYPES = { data: 0, dictionary: 2, dataV2: 3 } as const;

export interface PageHeader {
  type: number;
  unpackedBytes: number;
  bytes: number;
  checksum?: number | undefined;
  data?: { values: number; encoding: number; definitions: number; repetitions: number };
  dictionary?: { values: number };
  dataV2?: {
    values: number;
    nulls: number;
    rows: number;
    encoding: number;
    definitionBytes: number;
    repetitionBytes: number;
    isCompressed?: boolean;
  };
}

// prettier-ignore
export const PAGE_HEADER = new Struct<PageHeader>([
  [1, 'type'], [2, 'unpackedBytes'], [3, 'bytes'], [4, 'checksum'],
  [5, 'data', [[1, 'values'], [2, 'encoding'], [3, 'definitions'], [4, 'repetitions']]],
  [7, 'dictionary', [[1, 'values']]],
  [8, 'dataV2', [
    [1, 'values'], [2, 'nulls'], [3, 'rows'], [4, 'encoding'], [5, 'definitionBytes'],
    [6, 'repetitionBytes'], [7, 'isCompressed'],
  ]],
]);

// prettier-ignore
export const OFFSET_INDEX = new Struct<{ locations: PageLocation[] }>([
  [1, 'locations', [[1, 'start', 'i64'], [2, 'bytes'], [3, 'firstRow', 'i64']]],
]);

// prettier-ignore
export const COLUMN_INDEX = new Struct<{ isNull: boolean[]; min: Uint8Array[]; max: Uint8Array[]; nulls: number[] }>([
  [1, 'isNull'], [2, 'min', 'bytes'], [3, 'max', 'bytes'], [5, 'nulls', 'i64'],
]);
