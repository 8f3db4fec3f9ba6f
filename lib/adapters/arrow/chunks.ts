// Reads the chunks of an Arrow column. Slicing a chunk shifts its values, but not its bitmaps.
import { Type, type Data } from 'apache-arrow';

import { inBlocks } from '../../common/pace.js';

export function lengthOf(chunks: readonly Data[]): number {
  return chunks.reduce((sum, { length }) => sum + length, 0);
}

export function bitAt(bitmap: Uint8Array, position: number): number {
  return (bitmap[position >>> 3]! >> (position & 7)) & 1;
}

/** Calls `work` with blocks of each chunk's rows, and the column's row at which that chunk starts. */
export async function inChunks(
  chunks: readonly Data[],
  work: (chunk: Data, start: number, end: number, at: number) => void,
): Promise<void> {
  let at = 0;
  for (const chunk of chunks) {
    await inBlocks(chunk.length, (start, end) => work(chunk, start, end, at));
    at += chunk.length;
  }
}

/** Undefined if no row is null. A union's nulls are its children's. */
export function validityOf(chunk: Data): Uint8Array | undefined {
  return chunk.typeId !== Type.Union && chunk.nullCount > 0 ? chunk.nullBitmap : undefined;
}

/** A 1 for each null, or undefined if there is none. */
export async function nullsOf(chunks: readonly Data[]): Promise<Uint8Array | undefined> {
  if (chunks[0]?.typeId === Type.Null) return new Uint8Array(lengthOf(chunks)).fill(1);
  if (!chunks.some(validityOf)) return undefined;
  const nulls = new Uint8Array(lengthOf(chunks));
  await inChunks(chunks, (chunk, start, end, at) => {
    const validity = validityOf(chunk);
    for (let i = start; validity && i < end; i++)
      nulls[at + i] = 1 - bitAt(validity, chunk.offset + i);
  });
  return nulls;
}

/** Where a row of a string or list chunk starts. */
export function offsetAt(chunk: Data, row: number): number {
  return Number((chunk.valueOffsets as Int32Array | BigInt64Array)[row]);
}

export const VIEW_BYTES = 16;
/** A view holds this many bytes itself. A longer one names a buffer and a position. */
export const MOST_INLINE = 12;

/** The dictionaries of all chunks as one column, and where each chunk's codes start in that. */
export function joinedDictionary(chunks: readonly Data[]): { entries: Data[]; bases: number[] } {
  // A delta extends the dictionary before it, and so shares its first piece.
  const longest = new Map<Data | undefined, readonly Data[]>();
  for (const { dictionary } of chunks) {
    const pieces = dictionary?.data ?? [];
    if (pieces.length >= (longest.get(pieces[0])?.length ?? 0)) longest.set(pieces[0], pieces);
  }
  const starts = new Map<Data | undefined, number>();
  let total = 0;
  for (const [first, pieces] of longest) {
    starts.set(first, total);
    total += lengthOf(pieces);
  }
  const bases = chunks.map(({ dictionary }) => starts.get(dictionary?.data[0])!);
  return { entries: [...longest.values()].flat(), bases };
}
