// Ranks strings by their bytes, with sorts of integers.
import { inBlocks } from '../../common/pace.js';
import type { Sorter } from './sorter.js';

/** A word holds this many bytes, and then how many the string has left, up to one more. */
const WORD_BYTES = 7;

export interface Slice {
  bytes: Uint8Array;
  start: number;
  size: number;
}

function doubled(array: Uint32Array): Uint32Array {
  const longer = new Uint32Array(2 * array.length);
  longer.set(array);
  return longer;
}

/** Where the bytes of each of some strings are. */
export class Strings {
  length = 0;
  readonly #buffers: Uint8Array[] = [];
  #buffer: Uint32Array = new Uint32Array(1024);
  #start: Uint32Array = new Uint32Array(1024);
  #size: Uint32Array = new Uint32Array(1024);

  add({ bytes, start, size }: Slice): void {
    if (this.length === this.#size.length) {
      this.#buffer = doubled(this.#buffer);
      this.#start = doubled(this.#start);
      this.#size = doubled(this.#size);
    }
    if (this.#buffers.at(-1) !== bytes) this.#buffers.push(bytes);
    this.#buffer[this.length] = this.#buffers.length - 1;
    this.#start[this.length] = start;
    this.#size[this.length++] = size;
  }

  equals(row: number, { bytes, start, size }: Slice): boolean {
    if (this.#size[row] !== size) return false;
    const own = this.#buffers[this.#buffer[row]!]!;
    const first = this.#start[row]!;
    for (let i = 0; i < size; i++) if (own[first + i] !== bytes[start + i]) return false;
    return true;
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

  async wordsOf(rows: Int32Array, skipped: number): Promise<BigUint64Array> {
    const words = new BigUint64Array(rows.length);
    const halves = new Uint32Array(words.buffer);
    await inBlocks(words.length, (start, end) => {
      for (let i = start; i < end; i++) this.writeWord(rows[i]!, skipped, halves, i);
    });
    return words;
  }
}

/**
 * Each row's rank is the number of lesser strings. Each round sorts by one more word, and only the
 * rows that are still tied, so the work follows the bytes that it takes to tell them apart.
 */
export async function ranksOf(strings: Strings, sorter: Sorter): Promise<Int32Array> {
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
