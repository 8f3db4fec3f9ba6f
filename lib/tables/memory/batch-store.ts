// Keeps batches of a stream after their source has moved on. A source may refill a batch's buffers,
// and a few rows or columns may keep a far larger buffer alive. So rows are copied, where asked.
//
// A dictionary is stored once, however many batches have it or extend it by a delta. Arrow gives each
// such batch a list of all the pieces so far, and keeping those lists would take quadratic memory.
import { Type, type Data, type Vector } from 'apache-arrow';

import type { Numbers } from '../../common/elements.js';
import { classesOfVector } from './classes.js';
import { oneStartsTheOther } from './dictionaries.js';
import { uninitialised, type Signal } from './jobs.js';
import { allRows, copyOf } from './selection.js';
import { bytesOf, exceedsRows, forEachArray } from './size.js';
import { Taker } from './take.js';

/** Which of a batch's memory is copied. */
type Copied = 'all' | 'dictionaries' | 'nothing';

interface StoredDictionary {
  pieces: Data[];
  Vector: typeof Vector;
  /** Of the pieces, as they were when it was last asked for. */
  vector?: Vector;
}

/** A dictionary with no more entries than this, or than its batch has rows, is read again in each batch. */
const SHORT_DICTIONARY = 256;

/** The JavaScript objects of a dictionary's piece. */
const PIECE_OVERHEAD = 2048;

function arraysOf(data: Data): Numbers[] {
  const arrays: Numbers[] = [];
  forEachArray(data, (array) => arrays.push(array));
  return arrays;
}

function hasDictionary(data: Data | undefined): boolean {
  return data?.typeId === Type.Dictionary || (data?.children.some(hasDictionary) ?? false);
}

function hasSameBytes(a: Data, b: Data): boolean {
  const bytes = ({ buffer, byteOffset, byteLength }: Numbers): Buffer =>
    Buffer.from(buffer, byteOffset, byteLength);
  const hasSameShape = (x: Data, y: Data | undefined): boolean =>
    x.length === y?.length &&
    x.offset === y.offset &&
    x.nullCount === y.nullCount &&
    x.children.every((child, i) => hasSameShape(child, y.children[i]));
  if (hasDictionary(a) || !hasSameShape(a, b)) return false;
  const [ours, theirs] = [arraysOf(a), arraysOf(b)];
  return (
    ours.length === theirs.length &&
    ours.every((array, i) => bytes(array).equals(bytes(theirs[i]!)))
  );
}

/** New objects over the same buffers, with no dictionaries. */
function withoutDictionaries(data: Data): Data {
  const children = data.children.map((child) => child && withoutDictionaries(child));
  return Object.assign(data.clone(), { children, dictionary: undefined });
}

/** Short arrays are copied into shared buffers, as a buffer costs more to make and collect than to fill. */
const POOL = { bytes: 1 << 18, longestArray: 1 << 15 };

class Pool {
  #buffer = new ArrayBuffer(0);
  #used = 0;

  copyOf(array: Numbers): Numbers | Promise<Numbers> {
    if (array.byteLength === 0 || array.byteLength > POOL.longestArray) return copyOf(array);
    if (this.#used + array.byteLength > this.#buffer.byteLength) {
      [this.#buffer, this.#used] = [uninitialised(Uint8Array<ArrayBuffer>, POOL.bytes).buffer, 0];
    }
    const Class = (
      Buffer.isBuffer(array) ? Uint8Array : array.constructor
    ) as Uint8ArrayConstructor;
    const copy = new Class(this.#buffer, this.#used, array.length);
    copy.set(array as Uint8Array);
    this.#used += 8 * Math.ceil(array.byteLength / 8);
    return copy;
  }
}

/** Gives `data` a copy of each of its buffers. */
async function replaceBuffers(data: Data, copy: Pool['copyOf']): Promise<void> {
  for (const name of ['valueOffsets', 'values', 'nullBitmap', 'typeIds'] as const) {
    const array = data[name] as Numbers | undefined;
    if (array) (data as Record<typeof name, unknown>)[name] = await copy(array);
  }
  if (data.variadicBuffers?.length) {
    const variadicBuffers = [];
    for (const buffer of data.variadicBuffers) variadicBuffers.push(await copy(buffer));
    Object.assign(data, { variadicBuffers });
  }
  for (const child of data.children) if (child) await replaceBuffers(child, copy);
}

export class BatchStore {
  /** The size of all dictionaries that have been stored, and the number of their entries. */
  dictionaryBytes = 0;
  entries = 0;
  readonly #signal: Signal;
  /** By the source's first piece. `seen` has the source's piece for each that is stored. */
  readonly #known = new WeakMap<Data, { seen: readonly Data[]; stored: StoredDictionary }>();
  /** By the column's place in the schema. */
  readonly #latest = new Map<string, StoredDictionary>();
  readonly #pool = new Pool();
  #unattached: [Data, StoredDictionary][] = [];

  constructor(signal: Signal) {
    this.#signal = signal;
  }

  /** The same rows. They have no dictionaries until {@link attachDictionaries} is called. */
  async keep<T extends Data>(batch: T, copied: Copied): Promise<T> {
    if (copied !== 'all' && !hasDictionary(batch)) return batch;
    const kept = withoutDictionaries(batch);
    if (copied === 'all') {
      for (const [i, column] of kept.children.entries()) {
        kept.children[i] = await this.#copy(column, batch.type.children[i]!.name, (array) =>
          this.#pool.copyOf(array),
        );
      }
    }
    await this.#noteDictionaries(batch, kept, '', copied !== 'nothing', new Map());
    return kept as T;
  }

  /** Completes the batches that have been kept. */
  attachDictionaries(): void {
    for (const [data, stored] of this.#unattached) {
      if (stored.vector?.data.length !== stored.pieces.length) {
        stored.vector = new stored.Vector([...stored.pieces]);
      }
      data.dictionary = stored.vector;
    }
    this.#unattached = [];
  }

  /** Copying whole buffers is quicker, but a slice has all of its parent's strings and bitmaps. */
  async #copy(bare: Data, name: string, copy: Pool['copyOf'] = copyOf): Promise<Data> {
    if (!exceedsRows(bare.byteLength, bare)) return replaceBuffers(bare, copy).then(() => bare);
    const column = { name, type: bare.type, chunks: [bare] };
    return new Taker({ Data: bare.constructor as typeof Data }, this.#signal).take(
      column,
      allRows([bare]),
    );
  }

  async #noteDictionaries(
    source: Data,
    kept: Data,
    place: string,
    copies: boolean,
    ofBatch: Map<Vector, StoredDictionary>,
  ): Promise<void> {
    const { dictionary, children, length } = source;
    if (dictionary) {
      const stored =
        ofBatch.get(dictionary) ?? (await this.#store(dictionary, length, place, copies));
      ofBatch.set(dictionary, stored);
      this.#latest.set(place, stored);
      this.#unattached.push([kept, stored]);
    }
    for (const [i, child] of children.entries()) {
      if (!hasDictionary(child)) continue;
      await this.#noteDictionaries(child, kept.children[i]!, `${place}/${i}`, copies, ofBatch);
    }
  }

  /** A stored dictionary that starts with these pieces, or that they start with. */
  #find(
    dictionary: Vector,
    rows: number,
    place: string,
    copies: boolean,
  ): StoredDictionary | undefined {
    const pieces = dictionary.data;
    const { seen = [], stored } = this.#known.get(pieces[0]!) ?? {};
    // As for Arrow's writers, the same objects mean the same values. That is checked where it is cheap.
    const isTrusted = !copies || dictionary.length > Math.max(rows, SHORT_DICTIONARY);
    if (isTrusted && seen.length === stored?.pieces.length) {
      if (oneStartsTheOther(seen, pieces)) return stored;
    }
    const latest = this.#latest.get(place);
    const isSame = (piece: Data, i: number): boolean =>
      !!pieces[i] && hasSameBytes(piece, pieces[i]);
    return latest?.pieces.every(isSame) ? latest : undefined;
  }

  async #store(
    dictionary: Vector,
    rows: number,
    place: string,
    copies: boolean,
  ): Promise<StoredDictionary> {
    const pieces = dictionary.data;
    const stored = this.#find(dictionary, rows, place, copies) ?? {
      pieces: [],
      Vector: classesOfVector(dictionary).Vector,
    };
    for (const piece of pieces.slice(stored.pieces.length)) {
      const kept = copies ? await this.#copy(withoutDictionaries(piece), place) : piece;
      if (copies) await this.#noteDictionaries(piece, kept, `${place}/values`, true, new Map());
      stored.pieces.push(kept);
      this.dictionaryBytes += bytesOf(kept) + PIECE_OVERHEAD;
      this.entries += kept.length;
    }
    if (pieces.length === stored.pieces.length)
      this.#known.set(pieces[0]!, { seen: pieces, stored });
    return stored;
  }
}
