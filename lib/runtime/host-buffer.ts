import type { DType, TypedArrays } from '../common/dtype.js';
import { codedError } from '../common/errors.js';
import { knownOptions } from '../common/options.js';
import { DeviceArray, type Shape } from './array.js';
import type { DeviceCore } from './device-core.js';
import { Resource } from './resource.js';

/**
 * Pinned host memory, which its device copies to and from directly.
 *
 * `array.write(data)` only queues its copy, so rewrite `data` after `device.synchronize()`, or after
 * a download of that array or of something computed from it. `upload`, `uploadAsync` and both
 * downloads are finished with `data` when they return or settle.
 */
export class HostBuffer<D extends DType = DType> extends Resource {
  /** Starts as zeros. Disposing detaches it, and every typed array over it. */
  readonly data: TypedArrays<ArrayBuffer>[D];
  readonly #device: DeviceCore;
  readonly #dtype: D;
  #disposed = false;

  /** @internal */
  constructor(device: DeviceCore, dtype: D, length: number) {
    super();
    this.data = device.addon.hostBuffer(device.index, dtype, length);
    this.#device = device;
    this.#dtype = dtype;
  }

  /**
   * A `DeviceArray` over these same bytes, by default one flat row. Kernels read and write them in
   * place, so await `synchronize()` before touching `data`. The memory lives until both are disposed of.
   */
  view(options?: {
    /** The size of each axis. The default is one flat row. */
    shape?: Shape | undefined;
  }): DeviceArray<D> {
    const { shape } = knownOptions(options, ['shape']);
    if (this.#disposed) throw codedError('ERR_DISPOSED', 'the buffer was used after dispose()');
    const { addon, index } = this.#device;
    return DeviceArray.adopt(
      this.#device,
      addon.viewHostBuffer(index, this.data, this.#dtype, shape),
    );
  }

  dispose(): void {
    this.#disposed = true;
    this.#device.addon.releaseHostBuffer(this.data.buffer);
  }
}
