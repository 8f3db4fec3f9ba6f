import { knownOptions } from '../common/options.js';
import { DeviceResource, type DeviceCore } from './device-core.js';
import { streamId, type Stream } from './stream.js';

/** Recorded operations, from `device.record`. It keeps all the memory that they use alive. */
export class Graph extends DeviceResource {
  /** @internal */
  constructor(device: DeviceCore, nativeId: number) {
    super(device, nativeId, 'releaseGraph');
  }

  /** Queues all the operations as one job, without waiting. */
  launch(options?: {
    /** The stream to queue it on. The default is the device's own. */
    stream?: Stream | undefined;
  }): void {
    const { stream } = knownOptions(options, ['stream']);
    this.core.addon.launch(this.nativeId, streamId(stream, this.core));
  }
}
