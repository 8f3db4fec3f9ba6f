import { joined, arrayLike, type Elements } from '../common/elements.js';
import { topk, type TopkOptions } from '../ops/index.js';
import type { WorkerPool } from './worker-pool.js';
import type { Worker } from './worker.js';
import { mergeSort } from './merge-sort.js';
import { lengthOf, pieceOf, type Piece } from './pieces.js';

/** Candidates are thinned out after this many elements, at the soonest. */
const ROUND_LENGTH = 1 << 26;
/** Fewer candidates than this are not worth thinning out. */
const FEW_CANDIDATES = 1 << 14;

type Order = Pick<TopkOptions, 'largest' | 'nan'>;

interface Part {
  values: Elements;
  indices: Uint32Array;
}

/** The best k of all the elements so far, in memory that follows k and not their number. */
export class RunningTopk {
  /** How many elements have been added. */
  seen = 0;
  readonly #pool: WorkerPool;
  readonly #k: number;
  readonly #order: Order;
  /** In input order, so that a stable sort of them all settles ties. */
  #parts: Part[];
  #candidates = 0;

  constructor(pool: WorkerPool, like: Elements, k: number, order: Order) {
    this.#pool = pool;
    this.#k = k;
    this.#order = order;
    this.#parts = [{ values: arrayLike(like, 0), indices: new Uint32Array(0) }];
  }

  /** Adds the next elements. `report` gets the count of all that are done. */
  async add(x: Elements, report: (done: number) => void): Promise<void> {
    const { length } = x;
    let done = this.seen;
    for (let start = 0; start < length; start += ROUND_LENGTH) {
      const found: [number, Part][] = [];
      const round = pieceOf(start, Math.min(length, start + ROUND_LENGTH));
      await this.#pool.run(
        [round],
        async (worker, piece) => void found.push([piece.at, await this.#bestOf(worker, x, piece)]),
        (piece) => report((done += lengthOf(piece))),
      );
      for (const [, part] of found.sort(([a], [b]) => a - b)) {
        this.#parts.push(part);
        this.#candidates += part.values.length;
      }
      if (this.#candidates > Math.max(2 * this.#k, FEW_CANDIDATES)) await this.best();
    }
    this.seen += length;
  }

  /** The best k, best first. All other candidates are dropped. */
  async best(): Promise<Part> {
    const column = (name: keyof Part, parts = this.#parts, length = Infinity): Promise<Elements> =>
      joined(
        parts[0]![name] as Elements,
        parts.map((part) => part[name].subarray(0, length)),
      );
    const { largest = true, nan } = this.#order;
    const { keys, positions } = await mergeSort(this.#pool, {
      keys: await column('values'),
      positions: await column('indices'),
      wanted: 'both',
      order: { descending: largest, nan },
    });
    const sorted = [{ values: keys!, indices: positions as Uint32Array }];
    const values = await column('values', sorted, this.#k);
    const indices = (await column('indices', sorted, this.#k)) as Uint32Array;
    this.#parts = [{ values, indices }];
    this.#candidates = values.length;
    return { values, indices };
  }

  async #bestOf(worker: Worker, x: Elements, piece: Piece): Promise<Part> {
    using keys = await worker.upload('keys', x, piece);
    await worker.turn();
    const k = Math.min(this.#k, keys.length);
    using best = topk(keys, k, { ...this.#order, stream: worker.stream });
    const values = (await best.values.download()) as Elements;
    const indices = new Uint32Array((await best.indices.download()).buffer, 0, k);
    const start = this.seen + piece.at;
    for (let i = 0; i < k; i++) indices[i]! += start;
    return { values, indices };
  }
}
