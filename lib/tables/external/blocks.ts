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

/** The chunk must not be a slice itself. Blocks share its memory where they can, and are copies otherwise. */
export async function* blocksOf(chunk: Chunk, cost: number): AsyncGenerator<Chunk> {
  const table = tableOf([chunk]);
  for (const [start, end] of rangesOf(chunk, cost)) {
    const length = end - start;
    if (length === chunk.length) {
      yield chunk;
    } else if (start % 8 === 0 && chunk.children.every(isFlat)) {
      const columns = chunk.children.map((column) => rebased(column.slice(start, length)));
      yield chunk.clone(chunk.type, 0, length, 0, chunk as never, columns);
    } else {
      yield await take(
        table,
        new Int32Array(length).map((_, i) => start + i),
      );
    }
  }
}
