// An Arrow column, and its buffers as the addon takes them.
import { Type, type Data, type DataType, type Dictionary } from 'apache-arrow';

import type { Numbers } from '../../common/elements.js';
import { codedError } from '../../common/errors.js';
import type { ArrayClass, Buffers } from './jobs.js';

export interface Column {
  /** For messages. */
  name: string;
  type: DataType;
  chunks: readonly Data[];
}

/** By name, as older versions of Arrow lack some. */
const KINDS = {
  Null: 'null',
  Bool: 'bool',
  Int: 'number',
  Float: 'number',
  Date: 'number',
  Time: 'number',
  Timestamp: 'number',
  Duration: 'number',
  Decimal: 'decimal',
  Interval: 'interval',
  FixedSizeBinary: 'bytes',
  Utf8: 'string',
  LargeUtf8: 'string',
  Binary: 'string',
  LargeBinary: 'string',
  Utf8View: 'view',
  BinaryView: 'view',
  List: 'list',
  LargeList: 'list',
  Map: 'list',
  FixedSizeList: 'fixedList',
  Struct: 'struct',
  Union: 'union',
  Dictionary: 'dictionary',
} as const;

/** The types of one kind are laid out alike. */
export type Kind = (typeof KINDS)[keyof typeof KINDS];

/** The kinds with a buffer of values in which each row has the same number of bytes. */
export const FIXED_WIDTH: readonly Kind[] = ['number', 'decimal', 'interval', 'bytes', 'view'];

/** For messages. Arrow prints a decimal(4, 2) as Decimal[4e+2]. */
export function typeText(type: DataType): string {
  return String(type).replaceAll(/Decimal\[(\d+)e\+?(-?\d+)\]/g, 'decimal($1, $2)');
}

export function kindOf({ name, type }: Pick<Column, 'name' | 'type'>): Kind {
  const typeName = Type[type.typeId];
  if (typeName in KINDS) return KINDS[typeName as keyof typeof KINDS];
  throw codedError(
    'ERR_INVALID_ARG_TYPE',
    `column '${name}' has type ${typeText(type)}, which hipsort or the 'apache-arrow' beside it doesn't know`,
  );
}

export function holdsStrings(column: Column): boolean {
  return ['string', 'view', 'bytes'].includes(kindOf(column));
}

export function hasWideOffsets({ type }: Column): boolean {
  return Type[type.typeId].startsWith('Large');
}

/** Arrow leaves out the children of some empty chunks. */
const ABSENT = { length: 0, offset: 0, nullCount: 0, children: [] } as unknown as Data;

export function childOf({ name, type, chunks }: Column, number: number): Column {
  const field = type.children[number]!;
  return {
    name: `${name}.${field.name}`,
    type: field.type as DataType,
    chunks: chunks.map(({ children }) => children[number] ?? ABSENT),
  };
}

/** The typed array of a column's values, or of its codes. */
export function classOf({ type }: Column): ArrayClass<Numbers> {
  return ((type as Partial<Dictionary>).indices ?? type).ArrayType as ArrayClass<Numbers>;
}

/** One buffer of each chunk, whose rows have `width` bytes. */
export function fixedBuffers(
  { name, chunks }: Column,
  width: number,
  bufferOf: (chunk: Data) => unknown = ({ values }) => values,
): Buffers {
  const values = chunks.map((chunk) => bufferOf(chunk) as Numbers | undefined);
  return { name, layout: 'fixed', width, chunks: chunks.length, values };
}

/** The values of a type with a fixed size. */
export function valuesOf(column: Column): Buffers {
  const stride = column.chunks.find((chunk) => chunk !== ABSENT)?.stride ?? 1;
  return fixedBuffers(column, stride * classOf(column).BYTES_PER_ELEMENT);
}

/** Slicing a chunk shifts its values, but not its bitmaps. */
export function bitsOf(column: Column, bitmapOf?: (chunk: Data) => unknown): Buffers {
  const firstBits = column.chunks.map(({ offset }) => offset);
  return { ...fixedBuffers(column, 0, bitmapOf), firstBits };
}

/** Undefined if no row is null. A union's nulls are its children's. */
export function validityOf(column: Column): Buffers | undefined {
  const hasNulls =
    kindOf(column) !== 'union' && column.chunks.some(({ nullCount }) => nullCount > 0);
  if (!hasNulls) return undefined;
  return bitsOf(column, ({ nullCount, nullBitmap }) => (nullCount > 0 ? nullBitmap : undefined));
}

/** The offsets of lists or of a dense union, which point into the children. */
export function offsetsOf({ name, chunks }: Column): Buffers {
  return {
    name,
    layout: 'offsets',
    width: 0,
    chunks: chunks.length,
    offsets: chunks.map(({ valueOffsets }) => valueOffsets as Numbers | undefined),
    targets: chunks.map(({ children }) =>
      Math.max(0, ...children.map((child = ABSENT) => child.length)),
    ),
  };
}

function viewsOf(column: Column): Buffers {
  // The slices of a chunk share its list of buffers.
  const firsts = new Map<readonly Uint8Array[], number>();
  const buffers: Uint8Array[] = [];
  const lists = column.chunks.map(({ variadicBuffers = [] }) => variadicBuffers);
  for (const list of new Set(lists)) {
    firsts.set(list, buffers.length);
    for (const buffer of list) buffers.push(buffer);
  }
  return {
    ...valuesOf(column),
    layout: 'views',
    buffers,
    firstTargets: lists.map((list) => firsts.get(list)!),
    targets: lists.map(({ length }) => length),
  };
}

/** Strings in any layout. A row of any other type with a fixed size counts as a string of its bytes. */
export function stringsOf(column: Column): Buffers {
  const kind = kindOf(column);
  if (kind === 'view') return viewsOf(column);
  if (kind !== 'string') return valuesOf(column);
  const offsets = fixedBuffers(column, 0, ({ valueOffsets }) => valueOffsets).values!;
  return { ...fixedBuffers(column, 0), layout: 'offsets', offsets };
}

/** Typed arrays of our own, as the chunks of a column. */
export function arraysAsColumn(
  values: readonly (Numbers | undefined)[],
  width = values[0]?.BYTES_PER_ELEMENT ?? 1,
): Buffers {
  return { name: '', layout: 'fixed', width, chunks: values.length, values };
}
