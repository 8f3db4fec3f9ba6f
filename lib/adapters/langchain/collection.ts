// The store's rows: their vectors on a device, and their documents on the host. A write must not
// overlap any other call.
import { codedError, codeOf } from '../../common/errors.js';
import { inBlocks, pace } from '../../common/pace.js';
import { take } from '../../ops/index.js';
import type { DeviceArray } from '../../runtime/array.js';
import type { Device } from '../../runtime/device.js';
import { blockRows, type DocumentBlock, type Entry, type StoreDType } from './encode.js';
import type { Condition } from './filter.js';
import { MetadataIndex } from './metadata-index.js';

/** V8 limits a Map to 2^24 slots, and deleted entries may take up half of them. */
const MOST_DOCUMENTS = 2 ** 23;

export type Selector = Condition | ((entry: Entry) => boolean);

export class Collection {
  readonly device: Device;
  readonly dtype: StoreDType;
  /** By row. A deleted document leaves a hole, which a later one fills. */
  readonly entries: (Entry | undefined)[] = [];
  /** By row, a number that rises with the time at which its id was added. */
  readonly arrivals: number[] = [];
  /** Whether a hole has been filled, so that the rows are no longer in their order of arrival. */
  isReordered = false;
  #vectors: DeviceArray<StoreDType> | undefined;
  /** The row of each id, in the order in which the ids were added. */
  readonly #rowOf = new Map<string, number>();
  readonly #holes: number[] = [];
  /** A set bit for each row that holds a document. */
  #live = new Uint32Array(0);
  #index = new MetadataIndex(this.entries, 0);
  #arrived = 0;

  constructor(device: Device, dtype: StoreDType) {
    this.device = device;
    this.dtype = dtype;
  }

  get size(): number {
    return this.#rowOf.size;
  }

  get dimension(): number | undefined {
    return this.#vectors?.shape[1];
  }

  /** The vectors of all rows, holes included. The caller disposes of this view. */
  view(): DeviceArray<StoreDType> {
    return this.#vectors!.slice(0, this.entries.length);
  }

  /** Makes room for this many rows. If the device has none, it throws and changes nothing. */
  reserve(rows: number, dimension: number): void {
    const old = this.#vectors;
    if (old && rows <= old.shape[0]!) return;
    if (rows > MOST_DOCUMENTS) {
      const message = `a store holds at most ${MOST_DOCUMENTS} documents, but this would make ${rows}`;
      throw codedError('ERR_OUT_OF_RANGE', message);
    }
    const spare = Math.min(2 * (old?.shape[0] ?? 0), MOST_DOCUMENTS) - rows;
    const vectors = this.#allocate(rows, Math.max(spare, 0), dimension);
    if (old) vectors.write(old);
    old?.dispose();
    this.#vectors = vectors;
    const capacity = vectors.shape[0]!;
    const live = new Uint32Array(Math.ceil(capacity / 32));
    live.set(this.#live);
    this.#live = live;
    this.#index = new MetadataIndex(this.entries, capacity);
  }

  /** A known id keeps its row. If several entries have the same id, the last wins. */
  async put(blocks: DocumentBlock[]): Promise<void> {
    if (blocks.length === 0) return;
    const dimension = blocks[0]!.vectors.length / blocks[0]!.entries.length;
    const newIds = new Set<string>();
    for (const { entries } of blocks) {
      await pace();
      for (const { id } of entries) if (!this.#rowOf.has(id)) newIds.add(id);
    }
    this.reserve(this.size + newIds.size, dimension);

    // Holes are filled in the order in which they were made, which keeps neighbours together.
    const holes = this.#holes.splice(Math.max(this.#holes.length - newIds.size, 0)).reverse();
    this.isReordered ||= holes.length > 0;
    for (const { entries, vectors } of blocks) {
      await pace();
      const rows = entries.map((entry) => this.#place(entry, holes));
      // Each run of neighbouring rows is one copy.
      for (let start = 0, end = 1; start < rows.length; end++) {
        if (rows[end] === rows[end - 1]! + 1) continue;
        await this.device.ready();
        const run = vectors.subarray(start * dimension, end * dimension);
        this.#vectors!.write(run, rows[start]! * dimension);
        start = end;
      }
    }
  }

  async remove(ids: string[]): Promise<void> {
    const removeSome = (start: number, end: number): void => {
      for (const id of ids.slice(start, end)) {
        const row = this.#rowOf.get(id);
        if (row === undefined) continue;
        this.#rowOf.delete(id);
        this.entries[row] = undefined;
        this.#live[row >>> 5]! &= ~(1 << row);
        this.#holes.push(row);
      }
    };
    await inBlocks(ids.length, removeSome, { leastBlock: 256 });
  }

  /** The rows whose documents the selector keeps, or undefined for every row. */
  async maskOf(selector: Selector | undefined): Promise<Uint32Array | undefined> {
    const live = this.#live.subarray(0, Math.ceil(this.entries.length / 32));
    if (!selector) return this.#holes.length > 0 ? live : undefined;
    if (typeof selector !== 'function') {
      const mask = await this.#index.maskOf(selector);
      for (let i = 0; i < mask.length; i++) mask[i]! &= live[i]!;
      return mask;
    }
    const mask = new Uint32Array(live.length);
    const select = (start: number, end: number): void => {
      for (let row = start; row < end; row++) {
        const entry = this.entries[row];
        if (entry && selector(entry)) mask[row >>> 5]! |= 1 << row;
      }
    };
    await inBlocks(this.entries.length, select, { leastBlock: 256 });
    return mask;
  }

  async read(rows: number[]): Promise<DocumentBlock> {
    using vectors = take(this.#vectors!, rows);
    return { entries: rows.map((row) => this.entries[row]!), vectors: await vectors.download() };
  }

  /** All the documents, in their order of arrival. */
  async *blocks(): AsyncGenerator<DocumentBlock> {
    let rows: number[] = [];
    for (const row of this.#rowOf.values()) {
      if (rows.push(row) < blockRows(this.dimension!)) continue;
      yield await this.read(rows);
      rows = [];
    }
    if (rows.length > 0) yield await this.read(rows);
  }

  dispose(): void {
    this.#vectors?.dispose();
    this.#rowOf.clear();
    this.entries.length = this.arrivals.length = this.#holes.length = 0;
    this.#index = new MetadataIndex(this.entries, 0);
  }

  /** A device that is nearly full gives fewer spare rows. */
  #allocate(rows: number, spare: number, dimension: number): DeviceArray<StoreDType> {
    try {
      return this.device.alloc(this.dtype, [rows + spare, dimension]);
    } catch (error) {
      if (spare === 0 || codeOf(error) !== 'ERR_OUT_OF_MEMORY') throw error;
      return this.#allocate(rows, spare >>> 2, dimension);
    }
  }

  #place(entry: Entry, holes: number[]): number {
    let row = this.#rowOf.get(entry.id);
    if (row === undefined) {
      row = holes.pop() ?? this.entries.length;
      this.#rowOf.set(entry.id, row);
      this.arrivals[row] = this.#arrived++;
      this.#live[row >>> 5]! |= 1 << row;
    }
    this.entries[row] = entry;
    this.#index.update(row);
    return row;
  }
}
