// Keeps sorted runs on disk, each as an Arrow IPC stream of small blocks that can be read one by one.
import { mkdir } from 'node:fs/promises';

import type * as Arrow from 'apache-arrow';

import { codeOf } from '../../common/errors.js';
import { totalOf } from '../../common/totals.js';
import { arrowOf } from '../memory/classes.js';
import type { SortKey } from '../memory/sort-keys.js';
import { blocksOf } from './blocks.js';
import { keysOnly, recast, tableOf, take, type Chunk } from './chunk.js';
import { costOf } from './cost.js';
import { append, readAt, writingIn } from './disk.js';
import { Encoder } from './encoder.js';
import { mapDictionaries } from './schema.js';
import { ScratchFile } from './scratch-file.js';

const WRITE_BYTES = 1 << 20;
/**
 * Runs share a file until it holds this part of all that is on disk. So few files are open, and yet
 * a run's space comes back soon after it has been merged.
 */
const FILE_SHARE = 1 / 16;

export interface Block {
  start: number;
  end: number;
  cost: number;
}

/** Its rows have codes in place of dictionaries, which stay in memory. */
export interface SpilledRun {
  file: ScratchFile;
  arrow: typeof Arrow;
  /** The stream's schema message. */
  head: Uint8Array;
  blocks: Block[];
  /** The greatest cost of a block. */
  largestBlock: number;
  /** The keys of each block's first row. */
  firstKeys: Chunk[];
}

export class Spill implements AsyncDisposable {
  /** How much has been written. */
  bytes = 0;
  readonly #folder: string;
  readonly #by: readonly SortKey[];
  readonly #blockCost: number;
  /** How many runs each open file has. The last is the one to write to. */
  readonly #files = new Map<ScratchFile, number>();

  constructor(folder: string, by: readonly SortKey[], blockCost: number) {
    this.#folder = folder;
    this.#by = by;
    this.#blockCost = blockCost;
  }

  /** There must be a chunk. */
  write(sorted: AsyncIterable<Chunk>): Promise<SpilledRun> {
    return writingIn(this.#folder, async () => this.#fill(await this.#fileForRun(), sorted));
  }

  async #fileForRun(): Promise<ScratchFile> {
    const files = [...this.#files.keys()];
    let file = files.at(-1);
    if (!file || file.size >= FILE_SHARE * totalOf(files, ({ size }) => size)) {
      // One level only, or a worker would bring back the folder of a sort that was called off.
      await mkdir(this.#folder).catch((error: unknown) => {
        if (codeOf(error) !== 'EEXIST') throw error;
      });
      file = new ScratchFile(this.#folder);
    }
    this.#files.set(file, (this.#files.get(file) ?? 0) + 1);
    return file;
  }

  async #fill(file: ScratchFile, sorted: AsyncIterable<Chunk>): Promise<SpilledRun> {
    const first = file.size;
    let run: SpilledRun | undefined;
    let encoder: Encoder | undefined;
    for await (const whole of sorted) {
      const chunk = recast(
        whole,
        mapDictionaries(whole.type, ({ indices }) => indices),
      );
      const arrow = arrowOf(chunk);
      encoder ??= new Encoder(arrow, new arrow.RecordBatchStreamWriter(), chunk.type);
      if (!run) {
        const head = Buffer.concat(encoder.drain());
        run = { file, arrow, head, blocks: [], largestBlock: 0, firstKeys: [] };
        await append(file, [head]);
      }
      const firstRows = [0];
      for await (const block of blocksOf(chunk, this.#blockCost)) {
        const start = first + encoder.position;
        encoder.write(block);
        const [end, cost] = [first + encoder.position, costOf(block)];
        run.blocks.push({ start, end, cost });
        run.largestBlock = Math.max(run.largestBlock, cost);
        firstRows.push(firstRows.at(-1)! + block.length);
        if (end - file.size >= WRITE_BYTES) await append(file, encoder.drain());
      }
      const keys = tableOf([keysOnly(chunk, this.#by)]);
      run.firstKeys.push(await take(keys, Int32Array.from(firstRows.slice(0, -1))));
    }
    await append(file, encoder!.drain());
    this.bytes += encoder!.position;
    return run!;
  }

  async read({ file, arrow, head }: SpilledRun, blocks: readonly Block[]): Promise<Chunk[]> {
    if (blocks.length === 0) return [];
    // A buffer each, so that a block which is still needed doesn't keep the others.
    const messages = await Promise.all(blocks.map(({ start, end }) => readAt(file, start, end)));
    return Array.from(arrow.RecordBatchReader.from([head, ...messages]), ({ data }) => data);
  }

  async discard({ file }: SpilledRun): Promise<void> {
    const runs = this.#files.get(file)! - 1;
    this.#files.set(file, runs);
    if (runs > 0) return;
    this.#files.delete(file);
    await file.close();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all([...this.#files.keys()].map((file) => file.close()));
    this.#files.clear();
  }
}
