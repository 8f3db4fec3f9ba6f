// Turns strings into integers that sort as their bytes do.
import { Type, type Data } from 'apache-arrow';

import { inBlocks } from '../../pace.js';
import {
  bitAt,
  inChunks,
  lengthOf,
  MOST_INLINE,
  offsetAt,
  validityOf,
  VIEW_BYTES,
} from './chunks.js';
import type { Sorter } from './sorter.js';

/** A word holds this many bytes, and then how many the string has left, up to one more. */
const WORD_BYTES = 7;

/** Where each row's bytes are. A null has none. */
class Strings {
  readonly length: number;
  longest = 0;
  readonly #buffers: Uint8Array[] = [];
  readonly #numbers = new Map<Data, number>();
  readonly #buffer: Uint32Array;
  readonly #start: Uint32Array;
  readonly #size: Uint32Array;

  constructor(chunks: readonly Data[]) {
    this.length = lengthOf(chunks);
    this.#buffer = new Uint32Array(this.length);
    this.#start = new Uint32Array(this.length);
    this.#size = new Uint32Array(this.length);
    for (const chunk of chunks) {
      this.#numbers.set(chunk, this.#buffers.length);
      for (const bytes of [chunk.values as Uint8Array, ...(chunk.variadicBuffers ?? [])]) {
        this.#buffers.push(bytes);
      }
    }
  }

  locate(chunk: Data, first: number, end: number, at: number): void {
    const own = this.#numbers.get(chunk)!;
    const validity = validityOf(chunk);
    const { buffer: memory, byteOffset, byteLength } = chunk.values as Uint8Array;
    const views = new DataView(memory, byteOffset, byteLength);
    const isFixed = chunk.typeId === Type.FixedSizeBinary;
    const isView = !isFixed && !chunk.valueOffsets;
    for (let i = first; i < end; i++) {
      let buffer = own;
      let start = i * chunk.stride;
      let size = chunk.stride;
      if (validity && !bitAt(validity, chunk.offset + i)) {
        size = 0;
      } else if (isView) {
        size = views.getInt32(i * VIEW_BYTES, true);
        start = size > MOST_INLINE ? views.getInt32(i * VIEW_BYTES + 12, true) : i * VIEW_BYTES + 4;
        if (size > MOST_INLINE) buffer += 1 + views.getInt32(i * VIEW_BYTES + 8, true);
      } else if (!isFixed) {
        start = offsetAt(chunk, i);
        size = offsetAt(chunk, i + 1) - start;
      }
      this.#buffer[at + i] = buffer;
      this.#start[at + i] = start;
      this.#size[at + i] = size;
      if (size > this.longest) this.longest = size;
    }
  }

  /** Writes a row's word from byte `skipped` on, as the two halves of element `to`. */
  writeWord(row: number, skipped: number, halves: Uint32Array, to: number): void {
    const bytes = this.#buffers[this.#buffer[row]!]!;
    const start = this.#start[row]! + skipped;
    const left = Math.min(this.#size[row]! - skipped, WORD_BYTES + 1);
    let high = 0;
    let low = left;
    for (let i = 0; i < left && i < 4; i++) high |= bytes[start + i]! << (24 - 8 * i);
    for (let i = 4; i < left && i < WORD_BYTES; i++) low |= bytes[start + i]! << (56 - 8 * i);
    halves[2 * to] = low;
    halves[2 * to + 1] = high;
  }

  async wordsOf(rows: Int32Array | undefined, skipped: number): Promise<BigUint64Array> {
    const words = new BigUint64Array(rows?.length ?? this.length);
    const halves = new Uint32Array(words.buffer);
    await inBlocks(words.length, (start, end) => {
      for (let i = start; i < end; i++) this.writeWord(rows ? rows[i]! : i, skipped, halves, i);
    });
    return words;
  }
}

/**
 * Each row's rank is the number of lesser strings. Each round sorts by one more word, and only the
 * rows that are still tied, so the work follows the bytes that it takes to tell them apart.
 */
async function ranksOf(strings: Strings, sorter: Sorter): Promise<Int32Array> {
  const ranks = new Int32Array(strings.length);
  let rows = ranks.map((_, row) => row);
  let groups = ranks.slice();
  for (let skipped = 0; rows.length > 0; skipped += WORD_BYTES) {
    const words = await strings.wordsOf(rows, skipped);
    const halves = new Uint32Array(words.buffer);
    const order = await sorter.lexsort([{ values: groups }, { values: words }]);
    const sameGroup = (i: number): boolean => i > 0 && groups[order[i]!] === groups[order[i - 1]!];
    const tiesWithLast = (i: number): boolean =>
      i < order.length &&
      sameGroup(i) &&
      halves[2 * order[i]!] === halves[2 * order[i - 1]!] &&
      halves[2 * order[i]! + 1] === halves[2 * order[i - 1]! + 1];

    const tiedRows = new Int32Array(rows.length);
    const tiedGroups = new Int32Array(rows.length);
    let [tied, groupStart, rank] = [0, 0, 0];
    await inBlocks(order.length, (start, end) => {
      for (let i = start; i < end; i++) {
        const at = order[i]!;
        const ties = tiesWithLast(i);
        if (!sameGroup(i)) groupStart = i;
        if (!ties) rank = groups[at]! + i - groupStart;
        ranks[rows[at]!] = rank;
        if ((halves[2 * at]! & 0xff) > WORD_BYTES && (ties || tiesWithLast(i + 1))) {
          tiedRows[tied] = rows[at]!;
          tiedGroups[tied++] = rank;
        }
      }
    });
    rows = tiedRows.subarray(0, tied);
    groups = tiedGroups.subarray(0, tied);
  }
  return ranks;
}

/** Short strings are their own key, unless `ranked` asks for the narrowest one. */
export async function stringKeys(
  chunks: readonly Data[],
  sorter: Sorter,
  ranked: boolean,
): Promise<Int32Array | BigUint64Array> {
  const strings = new Strings(chunks);
  await inChunks(chunks, (...block) => strings.locate(...block));
  return ranked || strings.longest > WORD_BYTES
    ? ranksOf(strings, sorter)
    : strings.wordsOf(undefined, 0);
}
