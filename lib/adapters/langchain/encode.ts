// Checks and copies what a caller passes, so that a write can't fail halfway because of its input.
import { randomUUID } from 'node:crypto';
import { types } from 'node:util';

import { badArgument, codedError } from '../../common/errors.js';
import { fromHalfBits, toHalfBits } from '../../common/half.js';
import { isList } from '../../common/lists.js';
import { inBlocks, pace } from '../../common/pace.js';

/** How a store keeps the elements of its vectors. */
export type StoreDType = 'float32' | 'float16';

/** A document as the store keeps it. */
export interface Entry {
  id: string;
  pageContent: string;
  metadata: Record<string, unknown>;
}

/** Some documents, with their vectors in the store's dtype, one after another. */
export interface DocumentBlock {
  entries: Entry[];
  vectors: Float32Array | Uint16Array;
}

/** The magnitudes that a vector's largest element may have, for the dtype to hold the vector well. */
const SAFE_RANGES = { float32: [2 ** -100, 2 ** 127], float16: [2 ** -8, 2 ** 15] } as const;

/** How many documents make a block, which takes about a millisecond to encode. */
export function blockRows(dimension: number): number {
  return Math.min(Math.ceil(2 ** 18 / dimension), 1024);
}

function dimensionOf(vector: unknown, name: string): number {
  if (isList(vector) && vector.length > 0) return vector.length;
  throw badArgument('ERR_INVALID_ARG_TYPE', name, 'an array of one or more numbers', vector);
}

export function wrongDimension(name: string, length: number, dimension: number): Error {
  return codedError(
    'ERR_INVALID_ARG_VALUE',
    `${name} has ${length} numbers, but the store's vectors have ${dimension}; use one embedding model for all`,
  );
}

/** A vector that is too long or too short for `dtype` is scaled, which changes none of its cosines. */
function copyVector(vector: unknown, name: string, dtype: StoreDType, into: Float32Array): void {
  const length = dimensionOf(vector, name);
  if (length !== into.length) throw wrongDimension(name, length, into.length);
  const numbers = vector as ArrayLike<number>;
  let largest = 0;
  for (let i = 0; i < length; i++) {
    const value = numbers[i]!;
    if (!Number.isFinite(value)) {
      throw badArgument('ERR_INVALID_ARG_VALUE', `${name}[${i}]`, 'a finite number', value);
    }
    into[i] = value;
    if (Math.abs(value) > largest) largest = Math.abs(value);
  }
  const [least, most] = SAFE_RANGES[dtype];
  if (largest === 0 || (largest >= least && largest <= most)) return;
  for (let i = 0; i < length; i++) into[i] = numbers[i]! / largest;
}

export function encodeQuery(query: unknown): Float32Array {
  const copy = new Float32Array(dimensionOf(query, 'the query'));
  copyVector(query, 'the query', 'float32', copy);
  return copy;
}

export function checkedList(name: string, list: unknown, length?: number): readonly unknown[] {
  if (!Array.isArray(list)) throw badArgument('ERR_INVALID_ARG_TYPE', name, 'an array', list);
  if (length === undefined || list.length === length) return list;
  throw codedError(
    'ERR_INVALID_ARG_VALUE',
    `${name} has ${list.length} entries, but needs one for each of the ${length} documents`,
  );
}

export function checkedString(name: string, value: unknown): string {
  if (typeof value === 'string') return value;
  throw badArgument('ERR_INVALID_ARG_TYPE', name, 'a string', value);
}

function entryOf(document: unknown, givenId: unknown, i: number): Entry {
  const { id, pageContent, metadata } = (document ?? {}) as Partial<Record<keyof Entry, unknown>>;
  if (typeof (metadata ?? {}) !== 'object' || Array.isArray(metadata)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', `documents[${i}].metadata`, 'an object', metadata);
  }
  return {
    id: checkedString(`the id of documents[${i}]`, givenId ?? id ?? randomUUID()),
    pageContent: checkedString(`documents[${i}].pageContent`, pageContent),
    // A copy, since a later change to the caller's object would not reach the filters' columns.
    metadata: { ...(metadata as object) },
  };
}

/** An id in `ids` goes before the document's own. A document with neither gets a new one. */
export async function entriesOf(documents: unknown, ids: unknown): Promise<Entry[]> {
  const list = checkedList('documents', documents);
  const givenIds = ids === undefined ? [] : checkedList('ids', ids, list.length);
  const entries: Entry[] = [];
  const copy = (start: number, end: number): void => {
    for (let i = start; i < end; i++) entries.push(entryOf(list[i], givenIds[i], i));
  };
  await inBlocks(list.length, copy, { leastBlock: 256 });
  return entries;
}

/** Without a `dimension`, the first vector's counts. */
export async function encodeBlocks(
  entries: Entry[],
  vectors: unknown,
  dtype: StoreDType,
  dimension: number | undefined,
): Promise<DocumentBlock[]> {
  const list = checkedList('vectors', vectors, entries.length);
  if (entries.length === 0) return [];
  const d = dimension ?? dimensionOf(list[0], 'vectors[0]');
  const blocks: DocumentBlock[] = [];
  for (let start = 0; start < entries.length; start += blockRows(d)) {
    await pace();
    const end = Math.min(start + blockRows(d), entries.length);
    const floats = new Float32Array((end - start) * d);
    for (let i = start, at = 0; i < end; i++, at += d) {
      copyVector(list[i], `vectors[${i}]`, dtype, floats.subarray(at, at + d));
    }
    blocks.push({
      entries: entries.slice(start, end),
      vectors: dtype === 'float16' ? toHalfBits(floats, dtype) : floats,
    });
  }
  return blocks;
}

/** Cuts a block's vectors apart. */
export function vectorsOf(vectors: DocumentBlock['vectors'], d: number): Float32Array[] {
  const floats = types.isUint16Array(vectors) ? fromHalfBits(vectors, 'float16') : vectors;
  return Array.from({ length: floats.length / d }, (_, i) => floats.subarray(i * d, (i + 1) * d));
}
