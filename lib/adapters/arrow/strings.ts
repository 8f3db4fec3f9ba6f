// Turns a column of strings into integers that sort as their bytes do.
import { Type, type Data } from 'apache-arrow';

import { gather } from '../../ops/index.js';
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
import { ranksOf, Strings, type Slice } from './string-ranks.js';

/** Points at one row of a chunk at a time. A null has no bytes. */
class Cursor implements Slice {
  bytes: Uint8Array;
  start = 0;
  size = 0;
  readonly #chunk: Data;
  readonly #validity: Uint8Array | undefined;
  readonly views: DataView | undefined;

  constructor(chunk: Data) {
    this.bytes = chunk.values as Uint8Array;
    this.#chunk = chunk;
    this.#validity = validityOf(chunk);
    const hasViews = chunk.typeId !== Type.FixedSizeBinary && !chunk.valueOffsets;
    const { buffer, byteOffset, byteLength } = this.bytes;
    this.views = hasViews ? new DataView(buffer, byteOffset, byteLength) : undefined;
  }

  moveTo(row: number): void {
    const chunk = this.#chunk;
    const views = this.views;
    if (this.#validity && !bitAt(this.#validity, chunk.offset + row)) {
      this.size = 0;
    } else if (views) {
      const at = row * VIEW_BYTES;
      this.size = views.getInt32(at, true);
      const inline = this.size <= MOST_INLINE;
      this.bytes = inline
        ? (chunk.values as Uint8Array)
        : chunk.variadicBuffers[views.getInt32(at + 8, true)]!;
      this.start = inline ? at + 4 : views.getInt32(at + 12, true);
    } else if (chunk.valueOffsets) {
      this.start = offsetAt(chunk, row);
      this.size = offsetAt(chunk, row + 1) - this.start;
    } else {
      this.start = row * chunk.stride;
      this.size = chunk.stride;
    }
  }
}

const SLOT_BITS = 17;
const MOST_KNOWN = 1 << 16;
const MOST_PROBES = 8;
const VIEW_SLOT_BITS = 13;
const MIXER = 0x9e3779b1;

function hashOfView(views: DataView, row: number): number {
  const at = row * VIEW_BYTES;
  const front = Math.imul(views.getInt32(at + 4, true), MIXER) ^ views.getInt32(at + 8, true);
  return Math.imul(front + views.getInt32(at + 12, true), MIXER);
}

function haveOneView(views: DataView, row: number, other: number): boolean {
  const a = row * VIEW_BYTES;
  const b = other * VIEW_BYTES;
  return (
    views.getInt32(a, true) === views.getInt32(b, true) &&
    views.getInt32(a + 4, true) === views.getInt32(b + 4, true) &&
    views.getInt32(a + 8, true) === views.getInt32(b + 8, true) &&
    views.getInt32(a + 12, true) === views.getInt32(b + 12, true)
  );
}

/** Numbers strings. One that it has seen mostly gets the same number, and so is ranked only once. */
class Numbering {
  readonly strings = new Strings();
  /** A string's number plus one. */
  readonly #slots = new Int32Array(1 << SLOT_BITS);

  number(cursor: Cursor, start: number, end: number, numbers: Int32Array): void {
    const { views } = cursor;
    // Equal views hold equal strings, and are quicker to compare. This has an earlier row plus one.
    const earlierRows = new Int32Array(views ? 1 << VIEW_SLOT_BITS : 0);
    for (let row = start; row < end; row++) {
      const slot = views ? hashOfView(views, row) >>> (32 - VIEW_SLOT_BITS) : 0;
      const earlier = views ? earlierRows[slot]! - 1 : -1;
      if (earlier >= 0 && haveOneView(views!, row, earlier)) {
        numbers[row] = numbers[earlier]!;
        continue;
      }
      cursor.moveTo(row);
      numbers[row] = this.#numberOf(cursor);
      if (views && cursor.size > 0) earlierRows[slot] = row + 1;
    }
  }

  #numberOf(slice: Slice): number {
    const { bytes, start, size } = slice;
    let hash = size;
    for (let i = 0; i < size; i++) hash = Math.imul(hash ^ bytes[start + i]!, MIXER);
    for (let probe = 0; probe < MOST_PROBES; probe++) {
      const slot = ((hash >>> (32 - SLOT_BITS)) + probe) & ((1 << SLOT_BITS) - 1);
      const known = this.#slots[slot]! - 1;
      if (known >= 0 && this.strings.equals(known, slice)) return known;
      if (known >= 0) continue;
      if (this.strings.length < MOST_KNOWN) this.#slots[slot] = this.strings.length + 1;
      break;
    }
    this.strings.add(slice);
    return this.strings.length - 1;
  }
}

export async function stringKeys(
  chunks: readonly Data[],
  sorter: Sorter,
): Promise<Int32Array | Uint16Array> {
  const numbers = new Int32Array(lengthOf(chunks));
  const numbering = new Numbering();
  await inChunks(chunks, (chunk, start, end, at) =>
    numbering.number(new Cursor(chunk), start, end, numbers.subarray(at)),
  );
  const ranks = await ranksOf(numbering.strings, sorter);
  return ranks.length <= 2 ** 16
    ? gather(Uint16Array.from(ranks), numbers)
    : gather(ranks, numbers);
}
