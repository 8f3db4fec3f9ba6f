import { badArgument } from '../common/errors.js';
import { checkedBoolean, knownOptions } from '../common/options.js';
import { DeviceArray } from './array.js';
import type { DeviceCore } from './device-core.js';
import { streamId, type Stream } from './stream.js';

/** Options of `device.time`. */
export interface TimeOptions {
  /** How many runs are timed, after one that warms up. The default is 15. */
  runs?: number | undefined;
  /** Reads 256 MiB before each run, which empties the device's caches. The default is false. */
  cold?: boolean | undefined;
  /** The stream that `fn` queues its work on, if not the default one. */
  stream?: Stream | undefined;
}

/** The result of `device.time`, in microseconds for each run. */
export interface Timing {
  /** The median of the runs. */
  medianUs: number;
  /** The quickest run. */
  minUs: number;
  /** The slowest run. */
  maxUs: number;
}

const EVICTION_WORDS = (256 << 20) / 4;
const MAX_RUNS = 1_000_000;

export function summarise(times: readonly number[]): Timing {
  const sorted = Float64Array.from(times).sort();
  const middle = (sorted.length - 1) / 2;
  return {
    medianUs: (sorted[Math.floor(middle)]! + sorted[Math.ceil(middle)]!) / 2,
    minUs: sorted[0]!,
    maxUs: sorted.at(-1)!,
  };
}

export function timeQueuedWork(device: DeviceCore, fn: unknown, options: unknown): Timing {
  const { runs = 15, cold = false, stream } = knownOptions(options, ['runs', 'cold', 'stream']);
  if (typeof fn !== 'function') throw badArgument('ERR_INVALID_ARG_TYPE', 'fn', 'a function', fn);
  if (typeof runs !== 'number') throw badArgument('ERR_INVALID_ARG_TYPE', 'runs', 'a number', runs);
  if (!Number.isInteger(runs) || runs < 1 || runs > MAX_RUNS) {
    throw badArgument('ERR_OUT_OF_RANGE', 'runs', `an integer from 1 to ${MAX_RUNS}`, runs);
  }
  const isCold = checkedBoolean('cold', cold);
  const id = streamId(stream, device);
  using filler = isCold
    ? DeviceArray.adopt(device, device.addon.alloc(device.index, 'uint32', [EVICTION_WORDS]))
    : undefined;
  const timeOnce = (): number => device.addon.timeOnce(device.index, id, filler?.nativeId, fn);
  timeOnce();
  return summarise(Array.from({ length: runs }, timeOnce));
}
