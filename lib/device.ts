import type { Addon, MemoryUse } from './addon.js';
import { DeviceArray, type Shape } from './array.js';
import type { BackendName, DeviceInfo } from './backends.js';
import {
  dtypeForAddon,
  forAddon,
  type DType,
  type DTypeOf,
  type DTypesOf,
  type HostArray,
  type TypedArrays,
} from './dtype.js';
import { HostBuffer } from './host-buffer.js';
import { knownOptions } from './options.js';
import { inSlices } from './slices.js';
import { Stream } from './stream.js';
import { timeQueuedWork, type TimeOptions, type Timing } from './timing.js';
import { abortable, checkedSignal, type WaitOptions } from './wait.js';

/** How to read a typed array. */
export interface UploadOptions<D extends DType> {
  /** The default is one flat row. */
  shape?: Shape | undefined;
  /** Needed only for the half types, which travel as `Uint16Array` bits. */
  dtype?: D | undefined;
}

/** A GPU, or the CPU with a queue of its own. Get one from `openDevice`. */
export class Device implements DeviceInfo {
  readonly id: string;
  readonly backend: BackendName;
  readonly name: string;
  readonly arch: string;
  readonly memoryBytes: number;
  readonly #addon: Addon;
  readonly #index: number;
  readonly #collectedArrays: FinalizationRegistry<number>;
  readonly #collectedStreams: FinalizationRegistry<number>;

  /** @internal */
  constructor(info: DeviceInfo, addon: Addon, index: number) {
    this.id = info.id;
    this.backend = info.backend;
    this.name = info.name;
    this.arch = info.arch;
    this.memoryBytes = info.memoryBytes;
    this.#addon = addon;
    this.#index = index;
    this.#collectedArrays = new FinalizationRegistry((id) => addon.releaseArray(id));
    this.#collectedStreams = new FinalizationRegistry((id) => addon.releaseStream(id));
  }

  /** @internal */
  get addon(): Addon {
    return this.#addon;
  }

  /** @internal */
  get index(): number {
    return this.#index;
  }

  /** @internal */
  get collectedArrays(): FinalizationRegistry<number> {
    return this.#collectedArrays;
  }

  /** @internal */
  get collectedStreams(): FinalizationRegistry<number> {
    return this.#collectedStreams;
  }

  /** Copies a typed array to the device. The caller may reuse `typed` as soon as this returns. */
  upload<T extends HostArray, D extends DTypesOf<T> = DTypeOf<T>>(
    typed: T,
    options?: UploadOptions<D>,
  ): DeviceArray<NoInfer<D>> {
    const { shape, dtype } = knownOptions(options, ['shape', 'dtype']);
    const id = this.#addon.upload(this.#index, forAddon(typed), shape, dtypeForAddon(typed, dtype));
    return DeviceArray.adopt(this, id);
  }

  /** Like `upload`, in slices that leave the event loop free. Leave `typed` alone until it settles. */
  async uploadAsync<T extends HostArray, D extends DTypesOf<T> = DTypeOf<T>>(
    typed: T,
    options?: UploadOptions<D> & WaitOptions,
  ): Promise<DeviceArray<NoInfer<D>>> {
    const { shape, dtype, signal } = knownOptions(options, ['shape', 'dtype', 'signal']);
    const wait = { signal: checkedSignal(signal) };
    const source = forAddon(typed) as TypedArrays[DType];
    const id = this.#addon.allocLike(this.#index, source, shape, dtypeForAddon(typed, dtype));
    const array = DeviceArray.adopt<D>(this, id);
    // With the queue drained, a slice never has to block for staging memory.
    const drained = (): Promise<void> => abortable(wait, () => this.#addon.drain(this.#index));
    try {
      await inSlices('typed', source, array.length, drained, (start, end) =>
        this.#addon.write(id, source.subarray(start, end), start),
      );
      await drained();
    } catch (error) {
      array.dispose();
      throw error;
    }
    return array;
  }

  /** A new array of zeros. */
  alloc<D extends DType>(dtype: D, shape: Shape): DeviceArray<D> {
    return DeviceArray.adopt(this, this.#addon.alloc(this.#index, dtype, shape));
  }

  /** Pinned host memory: the fast way in and out. */
  hostBuffer<D extends DType>(dtype: D, length: number): HostBuffer<D> {
    return new HostBuffer(this.#addon, this.#addon.hostBuffer(this.#index, dtype, length));
  }

  /** An independent queue, for the `stream` option of operations. */
  createStream(): Stream {
    return new Stream(this, this.#addon.createStream(this.#index));
  }

  /** Resolves when all the work that this thread has queued so far, on any stream, is done. */
  synchronize(options?: WaitOptions): Promise<void> {
    return abortable(options, () => this.#addon.synchronize(this.#index));
  }

  /** Resolves when the default stream has room, so that the next calls won't block. */
  ready(options?: WaitOptions): Promise<void> {
    return abortable(options, () => this.#addon.ready(this.#index));
  }

  /** Times the work that `fn` queues, by the device's own clock. It blocks until all runs are done. */
  time(fn: () => unknown, options?: TimeOptions): Timing {
    return timeQueuedWork(this, fn, options);
  }

  /** The device's memory, for the whole process. */
  memory(): MemoryUse {
    return this.#addon.memory(this.#index);
  }

  /** Empties the cache, after the queued work that still uses it. */
  trim(): void {
    this.#addon.trim(this.#index);
  }

  /** Caps arrays, scratch and cache for the whole process. `Infinity` lifts the cap. */
  setMemoryLimit(bytes: number): void {
    this.#addon.setMemoryLimit(this.#index, bytes);
  }
}
