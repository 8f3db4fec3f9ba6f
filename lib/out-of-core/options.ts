// What the calls on large arrays share: their options, and their view of the input.
import { checkedListener } from '../common/options.js';
import { pace } from '../common/pace.js';
import { deviceFrom } from '../runtime/device-option.js';
import type { Device } from '../runtime/device.js';
import type { DType, DTypesOf, HostArray } from '../common/dtype.js';
import { dtypeOfClass } from '../common/elements.js';
import { badArgument, codedError } from '../common/errors.js';
import type { DeviceRequest } from '../runtime/open.js';
import { checkedSignal } from '../runtime/wait.js';

/** How far a call has come. A sort counts each element twice: when sorted, and when merged. */
export interface Progress {
  /** How many elements are done. */
  done: number;
  /** What `done` will reach. It is unknown for an iterable of chunks. */
  total: number | undefined;
}

/** Options of every call on a large array. */
export interface LargeOptions<T extends HostArray = HostArray> {
  /** The devices that may do the work, or their ids. One that would slow it is left out. The default is `['auto', 'cpu']`. */
  devices?: readonly (Device | DeviceRequest)[] | undefined;
  /** The element type. It is needed only for `float16` and `bfloat16` bits in a `Uint16Array`. */
  dtype?: DTypesOf<T> | undefined;
  /** Called after each piece. If it throws, the call rejects with that error. */
  onProgress?: ((progress: Progress) => void) | undefined;
  /** Stops the call, which frees its memory and rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export const LARGE_OPTIONS = ['devices', 'dtype', 'nan', 'onProgress', 'signal'] as const;

export interface Settings {
  devices: Device[];
  onProgress: (progress: Progress) => void;
  signal: AbortSignal | undefined;
}

export function readSettings(given: Partial<Record<keyof Settings, unknown>>): Settings {
  // The CPU is done with a short array, or a small top-k, before a GPU has received it.
  const { devices = ['auto', 'cpu'] } = given;
  if (!Array.isArray(devices) || devices.length === 0) {
    const code = Array.isArray(devices) ? 'ERR_INVALID_ARG_VALUE' : 'ERR_INVALID_ARG_TYPE';
    throw badArgument(code, 'devices', 'an array of at least one device', devices);
  }
  return {
    onProgress: checkedListener('onProgress', given.onProgress),
    signal: checkedSignal(given.signal),
    devices: [...new Set(Array.from(devices, (device, i) => deviceFrom(device, `devices[${i}]`)))],
  };
}

/** The dtype of `x`, given a `dtype` option that an operation has accepted. */
export function dtypeOfInput(x: HostArray, dtype: unknown): DType {
  return (dtype as DType | undefined) ?? dtypeOfClass(x);
}

export function requireUint32Positions(length: number, otherwise: string): void {
  if (length <= 2 ** 32) return;
  throw codedError(
    'ERR_OUT_OF_RANGE',
    `x has ${length} elements or more, but a Uint32Array can index only ${2 ** 32}; ${otherwise}`,
  );
}

/** For an input that had `length` elements when the call began. */
export function requireLength(x: HostArray, length: number): void {
  if (x.length >= length) return;
  throw codedError(
    'ERR_INVALID_ARG_VALUE',
    'x was detached or shrunk during the call; leave it alone until the promise settles',
  );
}

/** Does a small job on the calling thread, with the progress and the checks of a large one. */
export async function atOnce<T>(
  x: HostArray,
  total: number,
  { signal, onProgress }: Settings,
  work: () => T,
): Promise<T> {
  const { length } = x;
  await pace();
  signal?.throwIfAborted();
  requireLength(x, length);
  const result = work();
  onProgress({ done: total, total });
  signal?.throwIfAborted();
  return result;
}
