// Keeps sorted runs on disk, each as an Arrow IPC stream of small blocks that can be read one by one.
import { mkdir, open, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';

import type * as Arrow from 'apache-arrow';

import { codeOf } from '../../common/errors.js';
import { arrowOf } from '../memory/classes.js';
import type { SortKey } from '../memory/sort-keys.js';
import { blocksOf } from './blocks.js';
import { keysOnly, recast, tableOf, take, type Chunk } from './chunk.js';
import { costOf } from './cost.js';
import { append, randomName, readAt, remove, Temporary, writingIn } from './disk.js';
import { Encoder } from './encoder.js';
import { mapDictionaries } from './schema.js';

const WRITE_BYTES = 1 << 20;

export interface Block {
  start: number;
  end: number;
  cost: number;
}

/** Its rows have codes in place of dictionaries, which stay in memory. */
export interface Run {
  path: string;
  arrow: typeof Arrow;
  /** The stream's schema message. */
  head: Uint8Array;
  blocks: Block[];
  /** The keys of each block's first row. */
  fences: Chunk[];
}

export class Spill implements AsyncDisposable {
  /** How much has been written. */
  bytes = 0;
  readonly #parent: string;
  readonly #by: readonly SortKey[];
  readonly #blockCost: number;
  readonly #reading = new Map<Run, Promise<FileHandle>>();
  #folder: Temporary | undefined;
  #runs = 0;

  constructor(parent: string, by: readonly SortKey[], blockCost: number) {
    this.#parent = parent;
    this.#by = by;
    this.#blockCost = blockCost;
  }

  /** There must be a chunk. */
  write(sorted: AsyncIterable<Chunk>): Promise<Run> {
    return writingIn(this.#parent, async () => {
      if (!this.#folder) {
        // One level only, or a worker would bring back the folder of a sort that was called off.
        await mkdir(this.#parent).catch((error: unknown) => {
          if (codeOf(error) !== 'EEXIST') throw error;
        });
        this.#folder = new Temporary(this.#parent, `hipsort-${randomName()}`);
        await mkdir(this.#folder.path, { mode: 0o700 });
      }
      const path = join(this.#folder.path, `${this.#runs++}.arrows`);
      await using file = await open(path, 'wx');
      return { path, ...(await this.#fill(file, sorted)) };
    });
  }

  async #fill(file: FileHandle, sorted: AsyncIterable<Chunk>): Promise<Omit<Run, 'path'>> {
    let run: Omit<Run, 'path'> | undefined;
    let encoder: Encoder | undefined;
    let written = 0;
    for await (const whole of sorted) {
      const chunk = recast(
        whole,
        mapDictionaries(whole.type, ({ indices }) => indices),
      );
      const arrow = arrowOf(chunk);
      encoder ??= new Encoder(arrow, new arrow.RecordBatchStreamWriter(), chunk.type);
      if (!run) {
        run = { arrow, head: Buffer.concat(encoder.drain()), blocks: [], fences: [] };
        await append(file, [run.head]);
      }
      const firstRows = [0];
      for await (const block of blocksOf(chunk, this.#blockCost)) {
        const start = encoder.position;
        encoder.write(block);
        run.blocks.push({ start, end: encoder.position, cost: costOf(block) });
        firstRows.push(firstRows.at(-1)! + block.length);
        if (encoder.position - written < WRITE_BYTES) continue;
        await append(file, encoder.drain());
        written = encoder.position;
      }
      const keys = tableOf([keysOnly(chunk, this.#by)]);
      run.fences.push(await take(keys, Int32Array.from(firstRows.slice(0, -1))));
    }
    encoder!.finish();
    await append(file, encoder!.drain());
    this.bytes += encoder!.position;
    return run!;
  }

  async read(run: Run, blocks: readonly Block[]): Promise<Chunk[]> {
    if (blocks.length === 0) return [];
    if (!this.#reading.has(run)) this.#reading.set(run, open(run.path));
    const file = await this.#reading.get(run)!;
    // A buffer each, so that a block which is still needed doesn't keep the others.
    const messages = await Promise.all(blocks.map(({ start, end }) => readAt(file, start, end)));
    return Array.from(
      run.arrow.RecordBatchReader.from([run.head, ...messages]),
      ({ data }) => data,
    );
  }

  async discard(run: Run): Promise<void> {
    const file = this.#reading.get(run);
    this.#reading.delete(run);
    await (await file?.catch(() => undefined))?.close();
    await remove(run.path);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const run of this.#reading.keys()) await this.discard(run);
    await this.#folder?.[Symbol.asyncDispose]();
  }
}
