// Turns an Arrow column into numeric columns that sort as it does.
import {
  Precision,
  Type,
  type Data,
  type DataType,
  type Decimal,
  type Dictionary,
  type Float,
} from 'apache-arrow';

import { joined, type Elements, type Numbers } from '../../common/elements.js';
import { codedError } from '../../common/errors.js';
import { fromHalfBits } from '../../common/half.js';
import { gather } from '../../ops/index.js';
import { inBlocks } from '../../common/pace.js';
import { bitAt, inChunks, joinedDictionary, lengthOf, nullsOf } from './chunks.js';
import type { Sorter } from './sorter.js';
import { stringKeys } from './strings.js';

export interface Keys {
  /** The first decides first. All nulls have the same values. */
  columns: Numbers[];
  nulls: Uint8Array | undefined;
}

type Reader = (chunks: readonly Data[], nulls: Keys['nulls'], sorter: Sorter) => Promise<Numbers[]>;

/** Calls `clear` for each null. What lies under one is arbitrary, and must not break ties. */
function forEachNull(nulls: Uint8Array, clear: (row: number) => void): Promise<void> {
  return inBlocks(nulls.length, (start, end) => {
    for (let row = start; row < end; row++) if (nulls[row]) clear(row);
  });
}

const numbers: Reader = async (chunks) => {
  const parts = chunks.map(({ values, length }) => (values as Numbers).subarray(0, length));
  const [first] = parts as Elements[];
  const values =
    parts.length === 1 && chunks[0]!.nullCount === 0 ? first! : await joined(first!, parts);
  const { type } = chunks[0]!;
  const isHalf = type.typeId === Type.Float && (type as Float).precision === Precision.HALF;
  return [isHalf ? fromHalfBits(values as Uint16Array, 'float16') : values];
};

const booleans: Reader = async (chunks) => {
  const values = new Uint8Array(lengthOf(chunks));
  await inChunks(chunks, (chunk, start, end, at) => {
    for (let i = start; i < end; i++)
      values[at + i] = bitAt(chunk.values as Uint8Array, chunk.offset + i);
  });
  return [values];
};

/** One column for each 32 bits, of which the highest has the sign. */
const decimals: Reader = async (chunks) => {
  const words = (chunks[0]!.type as Decimal).bitWidth / 32;
  const columns = Array.from(
    { length: words },
    (_, word) => new (word === 0 ? Int32Array : Uint32Array)(lengthOf(chunks)),
  );
  await inChunks(chunks, (chunk, start, end, at) => {
    const values = chunk.values as Uint32Array;
    columns.forEach((column, word) => {
      for (let i = start; i < end; i++) column[at + i] = values[(i + 1) * words - 1 - word]!;
    });
  });
  return columns;
};

const strings: Reader = async (...given) => [await stringKeys(...given)];

const READERS: Partial<Record<string, Reader>> = {
  Null: async () => [],
  Bool: booleans,
  Int: numbers,
  Float: numbers,
  Date: numbers,
  Time: numbers,
  Timestamp: numbers,
  Duration: numbers,
  Decimal: decimals,
  Utf8: strings,
  LargeUtf8: strings,
  Utf8View: strings,
  Binary: strings,
  LargeBinary: strings,
  BinaryView: strings,
  FixedSizeBinary: strings,
};

export function isSortable(type: DataType): boolean {
  if (type.typeId === Type.Dictionary) return isSortable((type as Dictionary).dictionary);
  return Type[type.typeId] in READERS;
}

export function requireSortable(name: string, type: DataType): void {
  if (isSortable(type)) return;
  throw codedError(
    'ERR_INVALID_ARG_TYPE',
    `column '${name}' has type ${String(type)}, which can't be a key; keys are numbers, booleans, ` +
      'dates, times, timestamps, durations, strings, bytes and dictionaries of those',
  );
}

async function dictionaryKeys(chunks: readonly Data[], sorter: Sorter): Promise<Keys> {
  const { entries, bases } = joinedDictionary(chunks);
  const baseOf = new Map(chunks.map((chunk, i) => [chunk, bases[i]!]));
  const codes = new Int32Array(lengthOf(chunks));
  await inChunks(chunks, (chunk, start, end, at) => {
    const [values, base] = [chunk.values as Numbers, baseOf.get(chunk)!];
    for (let i = start; i < end; i++) codes[at + i] = base + Number(values[i]);
  });
  const ofEntries = await keysOf(entries, sorter);
  let nulls = await nullsOf(chunks);
  if (nulls) await forEachNull(nulls, (row) => (codes[row] = -1));
  if (ofEntries.nulls) {
    const nullEntries = gather(ofEntries.nulls, codes);
    if (nulls) await forEachNull(nulls, (row) => (nullEntries[row] = 1));
    nulls = nullEntries;
    await forEachNull(nulls, (row) => (codes[row] = -1));
  }
  return { columns: ofEntries.columns.map((column) => gather(column, codes) as Numbers), nulls };
}

/** The type must be sortable. */
export async function keysOf(all: readonly Data[], sorter: Sorter): Promise<Keys> {
  const chunks = all.filter(({ length }) => length > 0);
  if (chunks.length === 0) return { columns: [], nulls: undefined };
  const { typeId } = chunks[0]!;
  if (typeId === Type.Dictionary) return dictionaryKeys(chunks, sorter);
  const nulls = await nullsOf(chunks);
  const columns = await READERS[Type[typeId]]!(chunks, nulls, sorter);
  for (const column of columns) {
    const zero = (typeof column[0] === 'bigint' ? 0n : 0) as never;
    if (nulls) await forEachNull(nulls, (row) => (column[row] = zero));
  }
  return { columns, nulls };
}
