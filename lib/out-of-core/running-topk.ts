import type { DType } from '../common/dtype.js';
import type { Elements } from '../common/elements.js';
import { inBlocks } from '../common/pace.js';
import { totalOf } from '../common/totals.js';
import { gather, topk, type TopkOptions } from '../ops/index.js';
import { bytesPerElement } from './capacity.js';
import { requireLength, type Settings } from './options.js';
import { runsOf, type PieceJob } from './pieces.js';
import { mergeRuns, MOST_RUNS, type SortedRun } from './runs.js';

/** Up to this k, the CPU selects in less time than any device takes to receive the array. */
const MOST_K_IN_PLACE = 1 << 13;
/** Longer pieces gain nothing, unless k is large. */
const PIECE_LENGTH = 1 << 24;
const PIECE_LENGTH_PER_K = 256;
/** Candidates are thinned out after this many pieces' worth of elements. */
const PIECES_A_ROUND = 4;
/** Fewer candidates than this are not worth thinning out. */
const FEW_CANDIDATES = 1 << 16;

export interface TopkRequest {
  /** Of the input's class. */
  empty: Elements;
  dtype: DType;
  k: number;
  order: Pick<TopkOptions, 'largest' | 'nan'>;
}

/** The best k of all the elements so far, in memory that follows k and not their number. */
export class RunningTopk {
  /** How many elements have been added. */
  seen = 0;
  readonly #selection: TopkRequest;
  readonly #settings: Settings;
  /** In input order, which settles ties. */
  #runs: SortedRun[] = [];

  constructor(selection: TopkRequest, settings: Settings) {
    this.#selection = selection;
    this.#settings = settings;
  }

  /** Adds the next elements. `report` gets the count of all that are done. */
  async add(x: Elements, report: (done: number) => void): Promise<void> {
    const { k } = this.#selection;
    const { length } = x;
    const pieceLength = Math.max(PIECE_LENGTH, PIECE_LENGTH_PER_K * k);
    const inPlace =
      k <= MOST_K_IN_PLACE && this.#settings.devices.some(({ backend }) => backend === 'cpu');
    let done = this.seen;
    const finished = (count: number): void => report((done += count));
    for (let start = 0; start < length; start += PIECES_A_ROUND * pieceLength) {
      requireLength(x, length);
      const round = x.subarray(start, start + PIECES_A_ROUND * pieceLength) as Elements;
      const runs = await (inPlace
        ? this.#selectInPlace(round, finished)
        : this.#selectOnDevices(round, pieceLength, finished));
      for (const run of runs) this.#runs.push({ ...run, start: this.seen + start + run.start });
      const candidates = totalOf(this.#runs, ({ keys }) => keys.length);
      if (candidates > Math.max(2 * k, FEW_CANDIDATES) || this.#runs.length >= MOST_RUNS) {
        await this.best();
      }
    }
    this.seen += length;
  }

  /** The best k, best first. All other candidates are dropped. */
  async best(): Promise<SortedRun> {
    const { empty, dtype, k, order } = this.#selection;
    if (this.#runs.length !== 1) {
      const merged = await mergeRuns(this.#runs, {
        empty,
        dtype,
        descending: order.largest !== false,
        nanLast: order.nan === 'last',
        wanted: 'both',
        length: k,
        signal: this.#settings.signal,
      });
      this.#runs = [merged];
    }
    return this.#runs[0]!;
  }

  async #selectInPlace(x: Elements, finished: PieceJob['finished']): Promise<SortedRun[]> {
    const { dtype, k, order } = this.#selection;
    const { length } = x;
    const runs: SortedRun[] = [];
    const work = (start: number, end: number): void => {
      requireLength(x, length);
      const best = topk(x.subarray(start, end), Math.min(k, end - start), { ...order, dtype });
      const positions = new Uint32Array(best.indices.buffer);
      runs.push({ keys: best.values as Elements, positions, start });
      finished(end - start);
    };
    await inBlocks(length, work, { signal: this.#settings.signal });
    return runs;
  }

  #selectOnDevices(
    x: Elements,
    mostLength: number,
    finished: PieceJob['finished'],
  ): Promise<SortedRun[]> {
    const { dtype, k, order } = this.#selection;
    const work: PieceJob['work'] = async (piece, stream, signal, source) => {
      using best = topk(piece, Math.min(k, piece.length), { ...order, stream });
      const indices = await best.indices.download({ signal });
      requireLength(source, piece.length);
      // The host looks up a few values sooner than it waits for the device again.
      const keys =
        k <= MOST_K_IN_PLACE ? gather(source, indices) : await best.values.download({ signal });
      return { keys: keys as Elements, positions: new Uint32Array(indices.buffer) };
    };
    const elementBytes = bytesPerElement(x.BYTES_PER_ELEMENT, true);
    return runsOf({ x, dtype, elementBytes, mostLength, work, finished }, this.#settings);
  }
}
