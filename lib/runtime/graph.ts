import type { Device } from './device.js';
import { knownOptions } from '../common/options.js';
import { Resource } from './resource.js';
import { streamId, type Stream } from './stream.js';

/** Recorded operations, from `device.record`. It keeps all the memory that they use alive. */
export class Graph extends Resource {
  readonly device: Device;
  readonly #nativeId: number;

  /** @internal */
  constructor(device: Device, nativeId: number) {
    super();
    this.device = device;
    this.#nativeId = nativeId;
    device.owned.graphs.watch(this, nativeId);
  }

  /** Queues all the operations as one job, without waiting. */
  launch(options?: { stream?: Stream | undefined }): void {
    const { stream } = knownOptions(options, ['stream']);
    this.device.addon.launch(this.#nativeId, streamId(stream, this.device));
  }

  /** Launches that are already queued still run. */
  dispose(): void {
    this.device.owned.graphs.release(this, this.#nativeId);
  }
}
