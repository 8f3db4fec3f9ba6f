import type { Device } from '../runtime/device.js';
import type { DType } from '../common/dtype.js';
import { HipsortError } from '../common/errors.js';
import { Resource } from '../runtime/resource.js';
import { Worker } from './worker.js';
import type { Settings } from './options.js';
import { split, type Piece, type Precedes } from './pieces.js';

/** One copies while the other sorts. */
const WORKERS_A_DEVICE = 2;
/** Enough to fill a GPU, and few enough that a slow device holds nobody up for long. */
const MOST_CAPACITY = 1 << 23;
const LEAST_CAPACITY = 32;

/** What a pool must have room for. */
export interface Load {
  dtype: DType;
  keyBytes: number;
  withPositions: boolean;
  /** The elements to share among the devices. */
  length: number;
}

function capacityOn(device: Device, { keyBytes, withPositions }: Load, share: number): number {
  const { limitBytes, liveBytes } = device.memory();
  const arrayBytes = withPositions ? 2 * (keyBytes + 4) : keyBytes;
  const scratchBytes = 2 * Math.max(keyBytes, 4) + (withPositions ? 12 : 4);
  const fits = (limitBytes - liveBytes) / (WORKERS_A_DEVICE * arrayBytes + scratchBytes);
  return Math.max(LEAST_CAPACITY, Math.min(Math.floor(fits), share, MOST_CAPACITY));
}

/** The workers of all devices. Each takes the next piece when it is free, so a fast device does more. */
export class WorkerPool extends Resource {
  readonly dtype: DType;
  readonly #workers: Worker[];
  readonly #failure = new AbortController();
  readonly #signal: AbortSignal;

  constructor({ devices, signal }: Settings, load: Load) {
    super();
    this.dtype = load.dtype;
    this.#signal = AbortSignal.any([this.#failure.signal, ...(signal ? [signal] : [])]);
    const share = Math.ceil(load.length / devices.length);
    const streams = devices.map((device) => device.createStream());
    // Every device gets a piece before any gets its second.
    this.#workers = Array.from({ length: WORKERS_A_DEVICE }, () => streams)
      .flat()
      .map((on) => new Worker(on, capacityOn(on.device, load, share), load.dtype, this.#signal));
  }

  get leastCapacity(): number {
    return Math.min(...this.#workers.map(({ capacity }) => capacity));
  }

  /**
   * Cuts `pieces` to size, and calls `finished` for each when its `work` has succeeded. After a failure,
   * it waits for all workers to stop.
   */
  async run(
    pieces: Piece[],
    work: (worker: Worker, piece: Piece) => Promise<void>,
    finished: (piece: Piece) => void,
    precedes?: Precedes,
  ): Promise<void> {
    const waiting = pieces.toReversed();
    const serve = async (worker: Worker): Promise<void> => {
      while (waiting.length > 0 && !this.#signal.aborted) {
        const [piece, ...rest] = split(waiting.pop()!, worker.capacity, precedes);
        waiting.push(...rest);
        try {
          await work(worker, piece);
        } catch (error) {
          // The capacity is an estimate, and others may have taken memory since.
          const full = error instanceof HipsortError && error.code === 'ERR_OUT_OF_MEMORY';
          if (!full || worker.capacity <= LEAST_CAPACITY) throw error;
          worker.release();
          worker.capacity = Math.ceil(worker.capacity / 2);
          waiting.push(piece);
          continue;
        }
        finished(piece);
      }
    };
    await Promise.all(
      this.#workers.map((worker) =>
        serve(worker).catch((error: unknown) => this.#failure.abort(error)),
      ),
    );
    this.#signal.throwIfAborted();
  }

  dispose(): void {
    for (const worker of this.#workers) {
      worker.release();
      worker.stream.dispose();
    }
  }
}
