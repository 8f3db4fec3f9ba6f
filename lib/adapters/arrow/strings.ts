// Turns a column of strings into integers that sort as their bytes do.
import { Type, type Data } from 'apache-arrow';

import { cpuAddon } from '../../runtime/addon.js';
import { gather } from '../../ops/index.js';
import { BLOCK_LENGTH } from '../../common/pace.js';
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

  moveTo(row: number): this {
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
    return this;
  }
}

const SLOT_BITS = 17;
const MOST_KNOWN = 1 << 16;
const MOST_PROBES = 8;
const MIXER = 0x9e3779b1;

/** Numbers strings. One that it has seen mostly gets the same number, and so is ranked only once. */
class Numbering {
  readonly strings = new Strings();
  /** A string's number plus one. */
  readonly #slots = new Int32Array(1 << SLOT_BITS);
  readonly #groups = new Int32Array(BLOCK_LENGTH);
  readonly #leaders = new Int32Array(BLOCK_LENGTH);

  /** Gives `numbers` to at most a block of rows, from `start` on. Only unlike ones are read here. */
  number(chunk: Data, start: number, nulls: Uint8Array | undefined, numbers: Int32Array): void {
    const cursor = new Cursor(chunk);
    const groups = this.#groups.subarray(0, numbers.length);
    const leaders = this.#leaders.subarray(0, numbers.length);
    // Equal views hold equal strings, so they stand in for them.
    const stride = cursor.views ? VIEW_BYTES : chunk.stride;
    const offsets = (chunk.valueOffsets as Int32Array | undefined)?.subarray(
      start,
      start + numbers.length + 1,
    );
    const bytes = cursor.bytes.subarray(offsets ? 0 : start * stride);
    const count = cpuAddon().groupStrings(bytes, offsets ?? stride, nulls, groups, leaders);
    for (let i = 0; i < count; i++) leaders[i] = this.#numberOf(cursor.moveTo(start + leaders[i]!));
    gather(leaders, groups, { out: numbers });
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
  nulls: Uint8Array | undefined,
  sorter: Sorter,
): Promise<Int32Array | Uint16Array> {
  const numbers = new Int32Array(lengthOf(chunks));
  const numbering = new Numbering();
  await inChunks(chunks, (chunk, start, end, at) => {
    const rows = [at + start, at + end] as const;
    numbering.number(chunk, start, nulls?.subarray(...rows), numbers.subarray(...rows));
  });
  const ranks = await ranksOf(numbering.strings, sorter);
  return ranks.length <= 2 ** 16
    ? gather(Uint16Array.from(ranks), numbers)
    : gather(ranks, numbers);
}
