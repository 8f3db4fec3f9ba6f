// Cuts a chunk into blocks that Arrow writes well. It writes a plain slice with all of its parent's
// bitmaps and view buffers, and reads a sliced view from the wrong place.
import { Type, type Data } from 'apache-arrow';

import { tableOf, take, type Chunk } from './chunk.js';
import { rangesOf } from './cost.js';

function isFlat({ children, variadicBuffers }: Data): boolean {
  return children.length === 0 && !variadicBuffers?.length;
}

/** A slice of a flat column as a column of its own. It must start at a whole byte of the bitmaps. */
function rebased(slice: Data): Data {
  const { type, offset, length, nullCount } = slice;
  const cut = (bits: Uint8Array | undefined): unknown =>
    bits?.subarray(offset / 8, Math.ceil((offset + length) / 8));
  const values: unknown =
    slice.typeId === Type.Bool ? cut(slice.values as Uint8Array) : slice.values;
  const buffers = [slice.valueOffsets, values, cut(slice.nullBitmap)];
  return slice.clone(type, 0, length, nullCount, buffers as never);
}

/** The chunk must not be a slice itself. The block shares its memory where it can, and is a copy otherwise. */
export async function blockOf(chunk: Chunk, start: number, end: number): Promise<Chunk> {
  const length = end - start;
  if (length === chunk.length) return chunk;
  if (start % 8 === 0 && chunk.children.every(isFlat)) {
    const columns = chunk.children.map((column) => rebased(column.slice(start, length)));
    return chunk.clone(chunk.type, 0, length, 0, chunk as never, columns);
  }
  return take(
    tableOf([chunk]),
    new Int32Array(length).map((_, i) => start + i),
  );
}

export async function* blocksOf(chunk: Chunk, cost: number): AsyncGenerator<Chunk> {
  for (const [start, end] of rangesOf(chunk, cost)) yield blockOf(chunk, start, end);
}
