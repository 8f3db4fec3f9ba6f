import { badArgument, codedError } from '../common/errors.js';
import { DeviceResource, type DeviceCore } from './device-core.js';
import type { WaitOptions } from './wait.js';

/**
 * A queue of a device, whose work may overlap that of others. ROCm runs four at a time, unless
 * `GPU_MAX_HW_QUEUES` allows more. Arrays are safe to use across streams.
 */
export class Stream extends DeviceResource {
  /** @internal */
  constructor(device: DeviceCore, nativeId: number) {
    super(device, nativeId, 'releaseStream');
  }

  /** The runtime's own stream, to lend to another addon. Only on a GPU. */
  get handle(): bigint {
    return this.core.addon.streamHandle(this.nativeId);
  }

  /** Resolves when the work queued on this stream so far is done. It rejects as the device's does. */
  synchronize(options?: WaitOptions): Promise<void> {
    return this.core
      .wait(options, () => this.core.addon.drain(this.core.index, this.nativeId))
      .then((report) => report?.());
  }

  /** Resolves when this stream has room, so that the next calls won't block. */
  ready(options?: WaitOptions): Promise<void> {
    return this.core.wait(options, () => this.core.addon.ready(this.core.index, this.nativeId));
  }
}

/** The addon's number for the `stream` option of a call on `device`. */
export function streamId(stream: unknown, device: DeviceCore): number | undefined {
  if (stream === undefined) return undefined;
  if (!(stream instanceof Stream)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', 'stream', 'a Stream from createStream()', stream);
  }
  if (stream.device !== device) {
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `stream is on ${stream.device.id}, but the work is on ${device.id}; make it with that device's createStream()`,
    );
  }
  return stream.nativeId;
}
