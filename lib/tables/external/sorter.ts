// An external merge sort: rows are gathered until memory is full, sorted, spilled as a run, and merged.
import type { Struct } from 'apache-arrow';

import { codedError } from '../../common/errors.js';
import { pace } from '../../common/pace.js';
import { totalOf } from '../../common/totals.js';
import { BatchStore } from '../memory/batch-store.js';
import { bytesOf, keepsMoreAlive } from '../memory/size.js';
import { parseBy } from '../memory/sort-keys.js';
import { readTable } from '../memory/table.js';
import type { DictionaryOptions } from '../memory/take.js';
import { firstRows } from '../memory/topk.js';
import { dictionariesOf, recast, tableOf, take, type Chunk } from './chunk.js';
import { costOf, rangesOf } from './cost.js';
import { merged } from './merge.js';
import { argsort, firstRowOf, limited, rowsAt, type Order } from './order.js';
import { Spill, type SpilledRun } from './spill.js';
import { commonColumns, joinedColumns } from './schema.js';

/** The JavaScript objects of one column of one chunk. It counts where batches are tiny. */
const COLUMN_OVERHEAD = 1024;
/** The hash table and the lists with which a new entry is merged into its column's dictionary. */
const SCRATCH_PER_ENTRY = 40;
/** Dictionaries this small are let through under any limit. */
const SMALL_DICTIONARIES = 2 ** 24;
/** Likewise for the keys that the spilled blocks start with. */
const SMALL_INDEX = 2 ** 26;
/** With a limit on the rows, those beyond it are dropped whenever this much is held. */
const TRIMMED_COST = 2 ** 25;
/** While rows still come, dictionaries grow by a piece at a time. They are joined once, at the end. */
const GROWING: DictionaryOptions = { inPieces: true };

export interface SorterSettings extends Order {
  memoryBytes: number;
  spillDirectory: string;
  /** Only the first rows are wanted, or all for Infinity. */
  limit: number;
}

/** V8 collects dead buffers once there are 64 MiB of new ones. A limit that can spare it leaves room for those. */
function usablePartOf(memoryBytes: number): number {
  return memoryBytes - Math.min(2 ** 26, Math.max(0, memoryBytes - 2 ** 25) / 2);
}

/** How many runs are merged at once. More need smaller blocks, each of which has a fixed cost. */
function fanInFor(memoryBytes: number): number {
  return Math.min(256, Math.max(4, Math.round(Math.sqrt(memoryBytes / 8192))));
}

export class ExternalSorter implements AsyncDisposable {
  /** How many rows have been added. */
  rows = 0;
  readonly #settings: SorterSettings;
  readonly #usable: number;
  readonly #spill: Spill;
  readonly #runs: SpilledRun[] = [];
  #store: BatchStore;
  #type: Struct | undefined;
  #held: Chunk[] = [];
  #heldCost = 0;
  #heldRows = 0;
  #dictionaryBytes = 0;
  #indexBytes = 0;
  /**
   * A row with the dictionaries of all runs. It is sorted along with each new run, which extends them,
   * so a code means the same in every run.
   */
  #model: Chunk | undefined;

  /** The result's dictionaries start as those of `model`, a row that isn't part of it. */
  constructor(settings: SorterSettings, model?: Chunk) {
    const { spillDirectory, by, memoryBytes } = settings;
    this.#settings = settings;
    this.#model = model;
    this.#store = new BatchStore(settings.signal);
    this.#usable = usablePartOf(memoryBytes);
    // A block of every run takes two thirds of the memory at most.
    this.#spill = new Spill(spillDirectory, by, this.#usable / (1.5 * fanInFor(memoryBytes)));
  }

  get spilledBytes(): number {
    return this.#spill.bytes;
  }

  get #room(): number {
    const left = this.#usable - this.#dictionaryBytes - this.#indexBytes;
    // Each run reads the dictionaries once, so it can't be far smaller than those.
    return Math.max(
      left,
      this.#usable / 2,
      Math.min(this.#dictionaryBytes, SMALL_DICTIONARIES) / 2,
    );
  }

  get #storeCost(): number {
    return 2 * this.#store.dictionaryBytes + SCRATCH_PER_ENTRY * this.#store.entries;
  }

  /** Makes the result's columns hold these too. `name` is for the error if they differ. */
  admit(type: Struct, name = 'the input'): Struct {
    return (this.#type = commonColumns(this.#type ?? type, type, 'the batches before it', name));
  }

  /** With `copies`, nothing of the chunk's memory is used once this has settled. */
  async add(whole: Chunk, name?: string, copies = keepsMoreAlive(whole)): Promise<void> {
    const chunk = recast(whole, this.admit(whole.type, name));
    this.rows += chunk.length;
    if (this.#settings.limit === 0) return;
    for (const [start, end] of rangesOf(chunk, this.#room / 16)) {
      const cost = costOf(chunk, start, end) + COLUMN_OVERHEAD * chunk.children.length;
      if (this.#held.length > 0 && this.#heldCost + cost > this.#room) await this.#makeRoom();
      const range = end - start === chunk.length ? chunk : chunk.slice(start, end - start);
      const before = this.#storeCost;
      this.#held.push(await this.#store.keep(range, copies ? 'all' : 'nothing'));
      this.#heldCost += cost + this.#storeCost - before;
      this.#heldRows += end - start;
      if (this.#heldCost > Math.max(TRIMMED_COST, 4 * this.#dictionaryBytes)) await this.#trim(4);
    }
    await pace();
    this.#settings.signal?.throwIfAborted();
  }

  /** Drops the rows that are beyond the limit, if it holds over `factor` times the limit. */
  async #trim(factor = 2): Promise<void> {
    const { limit, by, device, signal } = this.#settings;
    if (factor * limit >= this.#heldRows) return;
    this.#store.attachDictionaries();
    this.#heldRows = limit;
    const table = tableOf(this.#held);
    const query = { k: limit, by: parseBy(by), groupBy: [], device, signal };
    this.#held = [await take(table, await firstRows(readTable(table), query), signal, GROWING)];
    this.#heldCost = totalOf(this.#held, (chunk) => costOf(chunk));
    this.#keepDictionaries(this.#held[0]!);
  }

  async #makeRoom(): Promise<void> {
    await this.#trim();
    if (this.#held.length > 1 || this.#heldCost > this.#room / 2) await this.#spillHeld();
  }

  async #spillHeld(): Promise<void> {
    const run = await this.#spill.write(this.#sortHeld(GROWING));
    this.#runs.push(run);
    this.#keepDictionaries(this.#model!);
    this.#indexBytes += Math.ceil(totalOf(run.firstKeys, (keys) => bytesOf(keys)));
    if (this.#indexBytes <= Math.max(SMALL_INDEX, this.#settings.memoryBytes / 2)) return;
    throw codedError(
      'ERR_OUT_OF_MEMORY',
      `the keys of one row of each spilled block stay in memory, and have grown to ${this.#indexBytes} bytes, ` +
        'over half of the memory limit; raise that, or sort by shorter keys',
    );
  }

  #keepDictionaries(chunk: Chunk): void {
    const sizes = chunk.children.map((column) =>
      totalOf(dictionariesOf(column), (piece) => bytesOf(piece)),
    );
    const bytes = (this.#dictionaryBytes = totalOf(sizes, Math.ceil));
    if (bytes <= Math.max(SMALL_DICTIONARIES, this.#settings.memoryBytes / 2)) return;
    const { name } = chunk.type.children[sizes.indexOf(Math.max(...sizes))]!;
    throw codedError(
      'ERR_OUT_OF_MEMORY',
      `dictionaries stay in memory, and have grown to ${bytes} bytes, over half of the memory limit; ` +
        `raise that, or store the column '${name}' as plain values`,
    );
  }

  async *#sortHeld(options?: DictionaryOptions): AsyncGenerator<Chunk> {
    const settings = this.#settings;
    this.#store.attachDictionaries();
    const hasModel = this.#model !== undefined;
    const table = tableOf(hasModel ? [this.#model!, ...this.#held] : this.#held);
    [this.#held, this.#heldCost, this.#heldRows] = [[], 0, 0];
    let rows = await argsort(table, settings);
    if (hasModel) rows = rows.copyWithin(1, 0, rows.indexOf(0)).subarray(1);
    let model: Chunk | undefined;
    for await (const chunk of rowsAt(table, rows.subarray(0, settings.limit), settings, options)) {
      this.#model = model ??= await take(tableOf([chunk]), Int32Array.of(0), undefined, options);
      yield chunk;
    }
  }

  #merge(runs: readonly SpilledRun[]): AsyncGenerator<Chunk> {
    const settings = this.#settings;
    const model = recast(this.#model!, joinedColumns(this.#model!.type, this.#type!));
    return limited(
      merged(this.#spill, runs, model, this.#room, settings),
      settings.limit,
      settings,
    );
  }

  /** All rows in order. The chunks have one type, and share their dictionaries. */
  async *sorted(): AsyncGenerator<Chunk> {
    const runs = this.#runs;
    await this.#trim();
    if (runs.length === 0) {
      if (this.#held.length > 0) yield* this.#sortHeld();
      return;
    }
    if (this.#held.length > 0) await this.#spillHeld();
    // The pieces of the dictionaries are joined, and let go.
    this.#store = new BatchStore(this.#settings.signal);
    this.#model = await firstRowOf(this.#model!);
    // A merge may hold a block of each run, and a block is at least a row.
    const largest = runs.reduce((most, run) => Math.max(most, run.largestBlock), 0);
    const fanIn = Math.max(
      2,
      Math.min(fanInFor(this.#settings.memoryBytes), Math.floor(this.#usable / largest)),
    );
    // Only neighbours are merged, which keeps ties in order, and no more of them than must be.
    for (let at = 0; runs.length > fanIn; at = at + 2 < runs.length ? at + 1 : 0) {
      const group = runs.slice(at, at + Math.min(fanIn, runs.length - fanIn + 1));
      runs.splice(at, group.length, await this.#spill.write(this.#merge(group)));
      for (const run of group) await this.#spill.discard(run);
    }
    yield* this.#merge(runs);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#spill[Symbol.asyncDispose]();
  }
}
