import type { DeviceArray } from '../runtime/array.js';
import type { Device } from '../runtime/device.js';
import type { DType } from '../common/dtype.js';
import type { Elements } from '../common/elements.js';
import { codedError } from '../common/errors.js';
import type { HostBuffer } from '../runtime/host-buffer.js';
import { inBlocks } from '../common/pace.js';
import type { Stream } from '../runtime/stream.js';
import { lengthOf, type Piece } from './pieces.js';

/** Keys and their positions each pass through a pinned buffer of their own. */
type Slot = 'keys' | 'positions';

/** Takes one piece at a time to a device and back. */
export class Worker {
  /** Operations run here. Uploads use the default stream, and so overlap them. */
  readonly stream: Stream;
  /** The most elements of a piece. It only ever shrinks. */
  capacity: number;
  readonly #device: Device;
  readonly #dtypes: Record<Slot, DType>;
  readonly #signal: AbortSignal;
  readonly #pinned: Partial<Record<Slot, HostBuffer>> = {};

  constructor(stream: Stream, capacity: number, dtype: DType, signal: AbortSignal) {
    this.stream = stream;
    this.capacity = capacity;
    this.#device = stream.device;
    this.#dtypes = { keys: dtype, positions: 'uint32' };
    this.#signal = signal;
  }

  /** A device array. All take the same room, so that the device's cache always has one to reuse. */
  alloc(slot: Slot, length: number): DeviceArray {
    using whole = this.#device.alloc(this.#dtypes[slot], [this.capacity]);
    return whole.slice(0, length);
  }

  /** Joins the ranges of `source` on the device. With no source, each element is its position. */
  async upload(slot: Slot, source: Elements | undefined, piece: Piece): Promise<DeviceArray> {
    const staged = this.#staging(slot, lengthOf(piece));
    let at = 0;
    for (const range of piece.ranges) {
      await this.#inBlocks(range.end - range.start, (start, end) => {
        const first = range.start;
        if (!source) for (let i = start; i < end; i++) staged[at + i] = first + i;
        else if (source.length < range.end) throw detached();
        else staged.set(source.subarray(first + start, first + end), at + start);
      });
      at += range.end - range.start;
    }
    const array = this.alloc(slot, staged.length);
    array.write(staged);
    return array;
  }

  /** Waits for the operation before this worker's: taking over its scratch any sooner would block. */
  turn(): Promise<void> {
    return this.stream.synchronize({ signal: this.#signal });
  }

  async download(slot: Slot, array: DeviceArray, target: Elements, at: number): Promise<void> {
    const staged = await array.download(this.#staging(slot, array.length), {
      signal: this.#signal,
    });
    await this.#inBlocks(staged.length, (start, end) =>
      target.set(staged.subarray(start, end), at + start),
    );
  }

  /** Gives up the pinned buffers, which a queued copy may still be reading. */
  release(): void {
    for (const slot of ['keys', 'positions'] as const) {
      this.#pinned[slot]?.dispose();
      delete this.#pinned[slot];
    }
  }

  #staging(slot: Slot, length: number): Elements {
    this.#pinned[slot] ??= this.#device.hostBuffer(this.#dtypes[slot], this.capacity);
    return this.#pinned[slot].data.subarray(0, length) as Elements;
  }

  #inBlocks(length: number, work: (start: number, end: number) => void): Promise<void> {
    return inBlocks(length, (start, end) => {
      this.#signal.throwIfAborted();
      work(start, end);
    });
  }
}

export function detached(): Error {
  return codedError(
    'ERR_INVALID_ARG_VALUE',
    'x was detached or shrunk during the call; leave it alone until the promise settles',
  );
}
