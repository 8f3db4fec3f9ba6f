import { types } from 'node:util';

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
} from '../common/dtype.js';
import { badArgument } from '../common/errors.js';
import { Graph } from './graph.js';
import { HostBuffer } from './host-buffer.js';
import { knownOptions } from '../common/options.js';
import { DeviceCore } from './device-core.js';
import { inSlices } from './slices.js';
import { Stream } from './stream.js';
import { timeQueuedWork, type TimeOptions, type Timing } from './timing.js';
import { checkedSignal, type WaitOptions } from './wait.js';

/** Options of `device.upload`, which describe the typed array. */
export interface UploadOptions<D extends DType> {
  /** The size of each axis. The default is one flat row. */
  shape?: Shape | undefined;
  /** The element type. It is needed only for `float16` and `bfloat16` bits in a `Uint16Array`. */
  dtype?: D | undefined;
}

/** Describes the memory of another addon or process. */
export interface BorrowOptions<D extends DType> {
  /** The type of its elements. */
  dtype: D;
  /** The size of each axis, outermost first. */
  shape: Shape;
}

declare module './device-core.js' {
  interface DeviceResource {
    /** The device that it belongs to. */
    readonly device: Device;
  }
}

/** A GPU, or the CPU with a queue of its own. Get one from `openDevice`. */
export class Device extends DeviceCore implements DeviceInfo {
  readonly backend: BackendName;
  readonly name: string;
  readonly arch: string;
  readonly memoryBytes: number;
  /**
   * Whether the device and the host share one memory. If so, a `HostBuffer`'s view saves the
   * upload.
   */
  readonly unified: boolean;

  /** @internal */
  constructor(info: DeviceInfo, addon: Addon, index: number, integrated: boolean) {
    super(info.id, addon, index);
    this.backend = info.backend;
    this.name = info.name;
    this.arch = info.arch;
    this.memoryBytes = info.memoryBytes;
    this.unified = integrated || info.backend === 'cpu';
  }

  /** Copies a typed array to the device. The caller may reuse `typed` as soon as this returns. */
  upload<T extends HostArray, D extends DTypesOf<T> = DTypeOf<T>>(
    typed: T,
    options?: UploadOptions<D>,
  ): DeviceArray<NoInfer<D>> {
    const { shape, dtype } = knownOptions(options, ['shape', 'dtype']);
    const id = this.addon.upload(this.index, forAddon(typed), shape, dtypeForAddon(typed, dtype));
    return DeviceArray.adopt(this, id);
  }

  /** Like `upload`, in slices that leave the event loop free. Leave `typed` alone until it settles. */
  uploadAsync<T extends HostArray, D extends DTypesOf<T> = DTypeOf<T>>(
    typed: T,
    options?: UploadOptions<D> & WaitOptions,
  ): Promise<DeviceArray<NoInfer<D>>> {
    this.requireNotRecording('uploadAsync()');
    return this.#uploadInSlices(typed, options);
  }

  async #uploadInSlices<D extends DType>(
    typed: HostArray,
    options: unknown,
  ): Promise<DeviceArray<D>> {
    const { shape, dtype, signal } = knownOptions(options, ['shape', 'dtype', 'signal']);
    const wait = { signal: checkedSignal(signal) };
    const source = forAddon(typed) as TypedArrays[DType];
    const id = this.addon.allocLike(this.index, source, shape, dtypeForAddon(typed, dtype));
    const array = DeviceArray.adopt<D>(this, id);
    const room = (): Promise<void> => this.ready(wait);
    try {
      await inSlices('typed', source, array.length, room, (start, end) =>
        this.addon.write(id, source.subarray(start, end), start),
      );
      await this.wait(wait, () => this.addon.drain(this.index));
    } catch (error) {
      array.dispose();
      throw error;
    }
    return array;
  }

  /** A new array of zeros. */
  alloc<D extends DType>(dtype: D, shape: Shape): DeviceArray<D> {
    return DeviceArray.adopt(this, this.addon.alloc(this.index, dtype, shape));
  }

  /**
   * Allocates pinned host memory, which the device copies to and from faster than ordinary memory.
   */
  hostBuffer<D extends DType>(dtype: D, length: number): HostBuffer<D> {
    return new HostBuffer(this, dtype, length);
  }

  /** A new queue, for the `stream` option of operations. */
  createStream(): Stream {
    return new Stream(this, this.addon.createStream(this.index));
  }

  /**
   * Calls `fn` once, and collects its operations on this device into a graph. Nothing runs before
   * `launch()`. Host values are frozen as recorded; `DeviceArray`s are read at each launch.
   */
  record(fn: () => unknown): Graph {
    const wanted = 'a function that is not async';
    if (typeof fn !== 'function' || types.isAsyncFunction(fn)) {
      throw badArgument('ERR_INVALID_ARG_TYPE', 'fn', wanted, fn);
    }
    const id = this.addon.record(this.index, () => this.whileRecording(fn));
    return new Graph(this, id);
  }

  /** Borrows another addon's memory on this GPU, with no copy. The lender must keep it alive. */
  wrap<D extends DType>(pointer: bigint, options: BorrowOptions<D>): DeviceArray<D> {
    const { dtype, shape } = knownOptions(options, ['dtype', 'shape']);
    return DeviceArray.adopt(this, this.addon.wrap(this.index, pointer, dtype, shape));
  }

  /** Borrows another addon's stream on this GPU. The lender must keep it alive. */
  wrapStream(handle: bigint): Stream {
    return new Stream(this, this.addon.wrapStream(this.index, handle));
  }

  /**
   * Opens another process's memory on this GPU, from the runtime's 64-byte IPC handle. That process
   * must synchronise before it signals this one, and outlive it.
   */
  openShared<D extends DType>(
    handle: Uint8Array,
    options: BorrowOptions<D> & {
      /** Where the array starts in the shared allocation. The default is 0. */
      byteOffset?: number | undefined;
    },
  ): DeviceArray<D> {
    const {
      dtype,
      shape,
      byteOffset = 0,
    } = knownOptions(options, ['dtype', 'shape', 'byteOffset']);
    const id = this.addon.openShared(this.index, handle, dtype, shape, byteOffset);
    return DeviceArray.adopt(this, id);
  }

  /**
   * Resolves when all the work that this thread has queued so far, on any stream, is done. It
   * rejects, once, if a result in a host buffer's view has failed, as it does when an index on the
   * device is out of range.
   */
  synchronize(options?: WaitOptions): Promise<void> {
    return this.wait(options, () => this.addon.synchronize(this.index)).then((report) =>
      report?.(),
    );
  }

  /** Resolves when the default stream has room, so that the next calls won't block, uploads included. */
  ready(options?: WaitOptions): Promise<void> {
    return this.wait(options, () => this.addon.ready(this.index));
  }

  /** Times the work that `fn` queues, by the device's own clock. It blocks until all runs are done. */
  time(fn: () => unknown, options?: TimeOptions): Timing {
    return timeQueuedWork(this, fn, options);
  }

  /** Reports how much of the device's memory the whole process uses. */
  memory(): MemoryUse {
    return this.addon.memory(this.index);
  }

  /** Empties the caches of device and pinned memory, after the queued work that still uses them. */
  trim(): void {
    this.addon.trim(this.index);
  }

  /** Caps arrays, scratch and cache for the whole process. `Infinity` lifts the cap. */
  setMemoryLimit(bytes: number): void {
    this.addon.setMemoryLimit(this.index, bytes);
  }
}
