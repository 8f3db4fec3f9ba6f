import {
  forAddon,
  isHostArray,
  type DType,
  type HostArray,
  type HostArrayOf,
  type TypedArrays,
} from '../common/dtype.js';
import { badArgument, codedError } from '../common/errors.js';
import { DeviceResource, DeviceCore } from './device-core.js';
import { Resource } from './resource.js';
import { inSlices } from './slices.js';
import { checkedSignal, type WaitOptions } from './wait.js';

/** The size of each axis, outermost first. */
export type Shape = readonly number[];

function copyElements(to: HostArray, from: HostArray, start: number, end: number): void {
  const size = from.byteLength / from.length;
  const bytes = new Uint8Array(from.buffer, start * size, (end - start) * size);
  new Uint8Array(to.buffer, to.byteOffset + start * size).set(bytes);
}

/** Whether `value` is meant as options, whatever its class or realm, and not as a wrong `into`. */
function isOptions(value: unknown): boolean {
  return (
    Object.prototype.toString.call(value) === '[object Object]' && !(value instanceof Resource)
  );
}

/**
 * An array that lives on a device. Operations on it are queued there, and don't wait. It remembers which
 * of its elements are nulls or padding, so that they skip those; `validity` gives that as a mask.
 */
export class DeviceArray<D extends DType = DType> extends DeviceResource {
  /** The type of its elements. */
  readonly dtype: D;
  /** The size of each axis, outermost first. */
  readonly shape: Shape;
  /** The number of elements. */
  readonly length: number;

  /** @internal */
  constructor(device: DeviceCore, nativeId: number, dtype: D, shape: Shape) {
    super(device, nativeId, 'releaseArray');
    this.dtype = dtype;
    this.shape = Object.freeze(shape);
    this.length = shape.reduce((product, size) => product * size, 1);
  }

  /** @internal */
  static adopt<D extends DType>(device: DeviceCore, nativeId: number): DeviceArray<D> {
    const { dtype, shape } = device.addon.describe(nativeId);
    return new DeviceArray(device, nativeId, dtype as D, shape);
  }

  /**
   * Overwrites elements from the flat position `offset` on, after the work queued so far. The caller
   * may reuse a typed array at once, unless it is a `HostBuffer`'s. A `DeviceArray` must have the same
   * device and dtype, and may overlap this one; that copy can be recorded, and takes the
   * source's nulls and padding along. Elements from the host all count.
   */
  write(source: HostArrayOf<D> | DeviceArray<D>, offset = 0): void {
    if (!(source instanceof DeviceArray)) {
      this.core.addon.write(this.nativeId, forAddon(source), offset);
      return;
    }
    if (source.core !== this.core) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `source is on ${source.core.id}, but the array is on ${this.core.id}; move it with to()`,
      );
    }
    this.core.addon.writeResident(this.nativeId, source.nativeId, offset);
  }

  /**
   * Copies the array to the host once the work queued so far is done, without blocking the event
   * loop. It fills `into` if that is given, and otherwise a new typed array.
   */
  download(options?: WaitOptions): Promise<TypedArrays<ArrayBuffer>[D]>;
  download(into: undefined, options?: WaitOptions): Promise<TypedArrays<ArrayBuffer>[D]>;
  download<T extends HostArrayOf<D>>(into: T, options?: WaitOptions): Promise<T>;
  download(first?: HostArray | WaitOptions, second?: WaitOptions): Promise<HostArray> {
    this.core.requireNotRecording('a download');
    return this.#download(first, second);
  }

  async #download(first?: HostArray | WaitOptions, second?: WaitOptions): Promise<HostArray> {
    const optionsOnly = second === undefined && isOptions(first);
    const into: unknown = optionsOnly ? undefined : first;
    const options = (optionsOnly ? first : second) as WaitOptions | undefined;
    const target = forAddon(into);
    const result = await this.core.wait(options, () =>
      this.core.addon.download(this.nativeId, target),
    );
    if (!isHostArray(into)) return result;
    if (result !== target) {
      const stillWanted = async (): Promise<void> => void checkedSignal(options?.signal);
      await inSlices('into', into, result.length, stillWanted, (start, end) =>
        copyElements(into, result, start, end),
      );
    }
    return into;
  }

  /** Copies the array to the host, blocking until the work that writes it is done. */
  downloadSync(): TypedArrays<ArrayBuffer>[D];
  downloadSync<T extends HostArrayOf<D>>(into: T): T;
  downloadSync(into?: HostArray): HostArray {
    const result = this.core.addon.downloadSync(this.nativeId, forAddon(into));
    return into ?? result;
  }

  /** A view of the same memory in another shape. The memory lives until every view is disposed of. */
  reshape(shape: Shape): DeviceArray<D> {
    return DeviceArray.adopt(this.core, this.core.addon.reshape(this.nativeId, shape));
  }

  /** A view of positions `start` to `end - 1` of the first axis. */
  slice(start = 0, end = this.shape[0]): DeviceArray<D> {
    return DeviceArray.adopt(this.core, this.core.addon.slice(this.nativeId, start, end));
  }

  /** A copy on `device`. Between two devices it passes through the host, and blocks meanwhile. */
  to(device: DeviceResource['device']): DeviceArray<D> {
    if (device === this.core) {
      return DeviceArray.adopt(device, device.addon.copy(this.nativeId));
    }
    if (!((device as unknown) instanceof DeviceCore)) {
      throw badArgument('ERR_INVALID_ARG_TYPE', 'device', 'a Device from openDevice()', device);
    }
    const pieceLength = 1 << 23;
    using flat = this.reshape([this.length]);
    const copy = DeviceArray.adopt<D>(
      device,
      device.addon.alloc(device.index, this.dtype, this.shape),
    );
    try {
      for (let start = 0; start < this.length; start += pieceLength) {
        using piece = flat.slice(start, Math.min(start + pieceLength, this.length));
        copy.write(piece.downloadSync(), start);
      }
      const masks = this.#validityMasks();
      using valid = masks.valid;
      using present = masks.present;
      using movedValid = valid?.to(device);
      using movedPresent = present?.to(device);
      device.addon.setValidity(copy.nativeId, movedValid?.nativeId, movedPresent?.nativeId);
    } catch (error) {
      copy.dispose();
      throw error;
    }
    return copy;
  }

  #validityMasks(): Record<'valid' | 'present', DeviceArray<'uint32'> | undefined> {
    const { valid, present } = this.core.addon.validityMasks(this.nativeId);
    const adopt = (id?: number): DeviceArray<'uint32'> | undefined =>
      id === undefined ? undefined : DeviceArray.adopt(this.core, id);
    return { valid: adopt(valid), present: adopt(present) };
  }

  /**
   * Downloads an argument of a job on the host, which could not tell nulls and padding from the rest.
   * @internal
   */
  async downloadAllCounting(
    name: string,
    options: WaitOptions,
  ): Promise<TypedArrays<ArrayBuffer>[D]> {
    const masks = this.#validityMasks();
    using valid = masks.valid;
    using present = masks.present;
    const [elements, words] = await Promise.all([
      this.download(options),
      (valid ?? present)?.download(options),
    ]);
    const full = (word: number): number => 2 ** Math.min(32, this.length - 32 * word) - 1;
    if (!words || words.every((bits, word) => bits === full(word))) return elements;
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `${name} holds nulls or padding; gather() those that count, at the fitted nonzero(validity(${name}))`,
    );
  }

  /** The address of the first element, to lend to another addon. It needs a GPU. */
  get pointer(): bigint {
    return this.core.addon.pointer(this.nativeId);
  }

  /**
   * Gives what another process passes to `openShared`. This memory then stays allocated until the
   * process ends. It needs a GPU.
   */
  share(): {
    /** The runtime's IPC handle of the allocation. */
    handle: Uint8Array<ArrayBuffer>;
    /** Where this array starts in that allocation. */
    byteOffset: number;
  } {
    return this.core.addon.share(this.nativeId);
  }
}
