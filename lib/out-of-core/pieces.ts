// Cuts an array into the fewest pieces that fit its devices, and has each piece made into a run.
import type { DType } from '../common/dtype.js';
import type { Elements } from '../common/elements.js';
import { HipsortError } from '../common/errors.js';
import type { DeviceArray } from '../runtime/array.js';
import type { Device } from '../runtime/device.js';
import { SLICE_BYTES } from '../runtime/slices.js';
import type { Stream } from '../runtime/stream.js';
import { abortable } from '../runtime/wait.js';
import { capacityOf, chooseDevices, LEAST_CAPACITY } from './capacity.js';
import { requireLength, type Settings } from './options.js';
import type { SortedRun } from './runs.js';

type Signal = Settings['signal'];

export interface PieceJob {
  x: Elements;
  dtype: DType;
  /** From `bytesPerElement`. */
  elementBytes: number;
  mostLength?: number;
  /** Queues its work on `stream`, and downloads the result. `source` is the piece on the host. */
  work(
    piece: DeviceArray,
    stream: Stream,
    signal: Signal,
    source: Elements,
  ): Promise<Omit<SortedRun, 'start'>>;
  finished(length: number): void;
}

/** A piece may take all of a device's memory, so the calls of this thread take turns there. */
interface Turns {
  stream: Stream;
  last: Promise<unknown>;
}

const turnsOn = new WeakMap<Device, Turns>();

function inTurn<T>(
  device: Device,
  signal: Signal,
  work: (stream: Stream) => Promise<T>,
): Promise<T> {
  const turns = turnsOn.get(device) ?? { stream: device.createStream(), last: Promise.resolve() };
  turnsOn.set(device, turns);
  const before = turns.last;
  const result = abortable({ signal }, () => before).then(() => work(turns.stream));
  // Work that was abandoned still has the memory until it ends.
  const abandoned = (): Promise<void> => before.then(() => turns.stream.synchronize());
  turns.last = result.then(() => {}, abandoned).catch(() => {});
  return result;
}

/** A piece of one slice is not waited for, since the work that reads it is. */
async function uploadPiece(
  device: Device,
  source: Elements,
  dtype: DType,
  signal: Signal,
): Promise<DeviceArray> {
  const [typed, type] = [source as Uint16Array, { dtype: dtype as 'uint16' }];
  if (source.byteLength > SLICE_BYTES) return device.uploadAsync(typed, { ...type, signal });
  await device.ready({ signal });
  return device.upload(typed, type);
}

/** The downloaded positions of a piece. */
export async function positionsOf(
  indices: DeviceArray<'int32'>,
  signal: Signal,
): Promise<Uint32Array<ArrayBuffer>> {
  return new Uint32Array((await indices.download({ signal })).buffer);
}

/** The runs, in input order. Each device takes the next piece when it is free. */
export async function runsOf(job: PieceJob, settings: Settings): Promise<SortedRun[]> {
  const { x, dtype, elementBytes, mostLength = Infinity } = job;
  const { length } = x;
  const failure = new AbortController();
  const devices = chooseDevices(settings.devices, Math.min(length, mostLength), elementBytes);
  // One device's failure stops the others. Listening for that would double a short call's time.
  const stops = [settings.signal, devices.length > 1 && failure.signal].filter((each) => !!each);
  const signal = stops.length > 1 ? AbortSignal.any(stops) : stops[0];
  const waiting: [start: number, end: number][] = length > 0 ? [[0, length]] : [];
  const runs: SortedRun[] = [];

  const serve = async (device: Device): Promise<void> => {
    let ceiling = mostLength;
    const takePiece = async (stream: Stream): Promise<number> => {
      if (waiting.length === 0) return 0;
      const [start, last] = waiting.pop()!;
      const capacity = Math.min(ceiling, capacityOf(device, elementBytes));
      // Pieces of one size reuse each other's memory.
      const count = Math.ceil((last - start) / Math.ceil((last - start) / capacity));
      if (start + count < last) waiting.push([start + count, last]);
      try {
        const source = x.subarray(start, start + count) as Elements;
        using piece = await uploadPiece(device, source, dtype, signal);
        requireLength(x, length);
        runs.push({ ...(await job.work(piece, stream, signal, source)), start });
        return count;
      } catch (error) {
        requireLength(x, length);
        // The capacity is an estimate, and others may have taken memory since.
        const full = error instanceof HipsortError && error.code === 'ERR_OUT_OF_MEMORY';
        if (!full || count <= LEAST_CAPACITY) throw error;
        ceiling = Math.ceil(count / 2);
        waiting.push([start, start + count]);
        await stream.synchronize({ signal });
        return 0;
      }
    };
    while (waiting.length > 0) {
      const count = await inTurn(device, signal, takePiece);
      if (count > 0) job.finished(count);
    }
  };

  await Promise.all(
    devices.map((device) => serve(device).catch((error: unknown) => failure.abort(error))),
  );
  signal?.throwIfAborted();
  failure.signal.throwIfAborted();
  return runs.sort((a, b) => a.start - b.start);
}
