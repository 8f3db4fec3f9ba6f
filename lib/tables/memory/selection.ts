// Chooses rows of a chunked column, and copies single buffers' share of them.
import type { Numbers } from '../../common/elements.js';
import { inBlocks } from '../../common/pace.js';
import { arraysAsColumn, kindOf, stringsOf, validityOf, type Column } from './column.js';
import {
  runJob,
  uninitialised,
  type ArrayClass,
  type Mask,
  type RowSelection,
  type Rows,
  type Signal,
} from './jobs.js';

type SourceChunks = readonly { length: number }[];

/** As in native/tables/selection.h. */
const ROW_BITS = 40n;
/** What it takes to find a row, counted as bytes to read. */
export const ROW_BYTES = 8;

function firstRowsOf(chunks: SourceChunks): Int32Array {
  const firsts = new Int32Array(chunks.length + 1);
  chunks.forEach(({ length }, i) => (firsts[i + 1] = firsts[i]! + length));
  return firsts;
}

export function allRows(chunks: SourceChunks): RowSelection {
  const offsets = firstRowsOf(chunks);
  const starts = new BigUint64Array(chunks.length).map((_, i) => BigInt(i) << ROW_BITS);
  return { starts, offsets, scale: 1, length: offsets.at(-1)! };
}

/** `indices` count through all the chunks. One that doesn't is refused. */
export async function selectionOf(
  chunks: SourceChunks,
  indices: Numbers,
  signal: Signal,
): Promise<RowSelection> {
  const { length } = indices;
  const starts = uninitialised(BigUint64Array, length);
  const given = { indices, firstRows: firstRowsOf(chunks), starts };
  await runJob('locateRows', given, length * ROW_BYTES, signal);
  return { starts, scale: 1, length };
}

export function rowsOfArray(array: Numbers, mask?: Mask): Rows {
  return { column: arraysAsColumn([array]), selection: allRows([array]), mask };
}

export async function rowNumbers(length: number): Promise<Int32Array<ArrayBuffer>> {
  const rows = uninitialised(Int32Array<ArrayBuffer>, length);
  await inBlocks(length, (start, end) => {
    for (let row = start; row < end; row++) rows[row] = row;
  });
  return rows;
}

export async function copyOf<T extends Numbers>(array: T): Promise<T> {
  const Class = (Buffer.isBuffer(array) ? Uint8Array : array.constructor) as Uint8ArrayConstructor;
  const source = array as Uint8Array;
  if (source.byteLength <= 1 << 16) return new Class(source) as T;
  const copy = uninitialised<Uint8Array>(Class, source.length);
  await inBlocks(copy.length, (start, end) => copy.set(source.subarray(start, end), start));
  return copy as T;
}

/** Nulls become zero bits. */
export async function takeValues<T extends Numbers>(
  Class: ArrayClass<T>,
  rows: Rows,
  signal: Signal,
  reserved?: ArrayBuffer,
): Promise<T> {
  const bytes = rows.selection.length * rows.column.width;
  const values = reserved
    ? new Class(reserved)
    : uninitialised(Class, bytes / Class.BYTES_PER_ELEMENT);
  await runJob('takeValues', { rows, values }, bytes + rows.selection.starts.byteLength, signal);
  return values;
}

/** `gather`, off the event loop. */
export async function takeOfArray<T extends Numbers>(
  array: T,
  indices: Numbers,
  signal: Signal,
): Promise<T> {
  const rows = {
    column: arraysAsColumn([array]),
    selection: await selectionOf([array], indices, signal),
  };
  return takeValues(array.constructor as unknown as ArrayClass<T>, rows, signal);
}

export function newBitmap(rows: number): Uint8Array {
  return uninitialised(Uint8Array, 8 * Math.ceil(rows / 64));
}

export function bitAt(bitmap: Uint8Array, position: number): number {
  return (bitmap[position >>> 3]! >> (position & 7)) & 1;
}

/** Nulls' bits are clear. `count` is the number of set bits. */
export async function takeBits(
  rows: Rows,
  signal: Signal,
): Promise<{ bits: Uint8Array; count: number }> {
  const bits = newBitmap(rows.selection.length);
  const count = await runJob('takeBits', { rows, bits }, rows.selection.length * ROW_BYTES, signal);
  return { bits, count };
}

/** Which of the selected rows are neither null nor clear in `within`, and how many aren't. */
export async function takeValidity(
  column: Column,
  selection: RowSelection,
  signal: Signal,
  within?: Mask,
): Promise<{ mask: Mask; nullCount: number }> {
  if (kindOf(column) === 'null') {
    return { mask: newBitmap(selection.length).fill(0), nullCount: selection.length };
  }
  const validity =
    validityOf(column) ?? (within && arraysAsColumn(column.chunks.map(() => undefined)));
  if (!validity) return { mask: undefined, nullCount: 0 };
  const { bits, count } = await takeBits({ column: validity, selection, mask: within }, signal);
  return { mask: count < selection.length ? bits : undefined, nullCount: selection.length - count };
}

/** The selected rows of a column that `stringsOf` takes. */
export async function stringRows(
  column: Column,
  selection: RowSelection,
  signal: Signal,
): Promise<Rows> {
  const { mask } = await takeValidity(column, selection, signal);
  return { column: stringsOf(column), selection, mask };
}
