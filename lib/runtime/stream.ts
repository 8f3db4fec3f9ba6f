import type { Device } from './device.js';
import { badArgument, codedError } from '../common/errors.js';
import { Resource } from './resource.js';
import type { WaitOptions } from './wait.js';

/** An independent queue of a device. Arrays are safe to use across streams. */
export class Stream extends Resource {
  readonly device: Device;
  /** @internal */
  readonly nativeId: number;

  /** @internal */
  constructor(device: Device, nativeId: number) {
    super();
    this.device = device;
    this.nativeId = nativeId;
    device.owned.streams.watch(this, nativeId);
  }

  /** The runtime's own stream, to lend to another addon. Only on a GPU. */
  get handle(): bigint {
    return this.device.addon.streamHandle(this.nativeId);
  }

  /** Resolves when the work queued on this stream so far is done. */
  synchronize(options?: WaitOptions): Promise<void> {
    return this.device.wait(options, () =>
      this.device.addon.drain(this.device.index, this.nativeId),
    );
  }

  /** Resolves when this stream has room, so that the next calls won't block. */
  ready(options?: WaitOptions): Promise<void> {
    return this.device.wait(options, () =>
      this.device.addon.ready(this.device.index, this.nativeId),
    );
  }

  /** Work that is already queued still runs. */
  dispose(): void {
    this.device.owned.streams.release(this, this.nativeId);
  }
}

/** The addon's number for the `stream` option of a call on `device`. */
export function streamId(stream: unknown, device: Device): number | undefined {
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
