import type { Device } from './device.js';
import { badArgument, codedError } from './errors.js';
import { Resource } from './resource.js';
import { abortable, type WaitOptions } from './wait.js';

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
    device.collectedStreams.register(this, nativeId, this);
  }

  /** Resolves when the work queued on this stream so far is done. */
  synchronize(options?: WaitOptions): Promise<void> {
    return abortable(options, () => this.device.addon.drain(this.device.index, this.nativeId));
  }

  /** Resolves when this stream has room, so that the next calls won't block. */
  ready(options?: WaitOptions): Promise<void> {
    return abortable(options, () => this.device.addon.ready(this.device.index, this.nativeId));
  }

  /** Work that is already queued still runs. */
  dispose(): void {
    this.device.collectedStreams.unregister(this);
    this.device.addon.releaseStream(this.nativeId);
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
