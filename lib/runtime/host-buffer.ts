import type { Addon } from './addon.js';
import type { DType, TypedArrays } from '../common/dtype.js';
import { Resource } from './resource.js';

/**
 * Pinned host memory, which its device copies to and from directly.
 *
 * `array.write(data)` only queues its copy, so rewrite `data` after `device.synchronize()`, or after
 * a download of that array or of something computed from it. `upload`, `uploadAsync` and both
 * downloads are finished with `data` when they return or settle.
 */
export class HostBuffer<D extends DType = DType> extends Resource {
  /** Starts as zeros. Disposing detaches it, and every view of it. */
  readonly data: TypedArrays<ArrayBuffer>[D];
  readonly #addon: Addon;

  /** @internal */
  constructor(addon: Addon, data: TypedArrays<ArrayBuffer>[D]) {
    super();
    this.#addon = addon;
    this.data = data;
  }

  dispose(): void {
    this.#addon.releaseHostBuffer(this.data.buffer);
  }
}
