// The addon's jobs on Arrow's buffers. native/tables says what each does.
import type { DType } from '../../common/dtype.js';
import type { Numbers } from '../../common/elements.js';
import { codedError, messageOf } from '../../common/errors.js';
import { pace } from '../../common/pace.js';
import { cpuAddon } from '../../runtime/addon.js';
import { abortable } from '../../runtime/wait.js';

export type Signal = AbortSignal | undefined;

/** Some buffers of a column. Each list but `buffers` has an entry for each chunk. */
export interface Buffers {
  name: string;
  layout: 'fixed' | 'offsets' | 'views';
  /** The bytes of a row, unless it has offsets. */
  width: number;
  chunks: number;
  values?: readonly (Numbers | undefined)[];
  offsets?: readonly (Numbers | undefined)[];
  firstBits?: readonly number[];
  firstTargets?: readonly number[];
  targets?: readonly number[];
  buffers?: readonly Numbers[];
}

/** Chosen rows of a chunked column, as ranges. */
export interface RowSelection {
  /** Each is a chunk's number above a row of that chunk. */
  starts: BigUint64Array;
  /** Where each range goes in the result, and where the last ends. Without them, each is one row. */
  offsets?: Int32Array;
  /** Multiplies all rows and offsets. */
  scale: number;
  length: number;
}

/** A bit for each row, set unless the row is null, in whole words of 64 bits. Undefined if none is. */
export type Mask = Uint8Array | undefined;

export interface Rows {
  column: Buffers;
  selection: RowSelection;
  mask?: Mask;
}

/** At most 64 bits of a key. */
export interface KeyField {
  rows: Rows;
  reading?: 'number' | 'bit' | 'days' | 'nanoseconds';
  dtype?: DType;
  /** The byte of a row at which a number starts. */
  at?: number;
  descending?: boolean;
  nanFirst?: boolean;
}

export interface MeasuredField {
  field: KeyField;
  range: BigUint64Array;
}

/** Unsigned integers in the order of some fields. */
export type Words = Uint32Array | BigUint64Array;

interface JobArguments {
  locateRows: { indices: Numbers; firstRows: Int32Array; starts: BigUint64Array };
  takeValues: { rows: Rows; values: Numbers };
  takeBits: { rows: Rows; bits: Uint8Array };
  takeExtents: {
    rows: Rows;
    views?: Uint8Array;
    starts: BigUint64Array;
    offsets: Int32Array;
    wideOffsets: BigInt64Array | undefined;
  };
  repointViews: { views: Numbers; starts: BigUint64Array; offsets: Int32Array | undefined };
  takeCodes: { rows: Rows; table?: Int32Array; nullCode: number; codes: Numbers; valid?: Mask };
  takeUnionOffsets: {
    rows: Rows;
    typeIds: Numbers;
    childTypeIds: Int32Array;
    offsets: Int32Array;
    starts: BigUint64Array;
    counts: Int32Array;
  };
  rankStrings: { rows: Rows; ranks: Int32Array };
  findFirstEqual: { rows: Rows; start: number; firsts: Int32Array };
  stringPrefixes: { rows: Rows; prefixes: BigUint64Array };
  measureField: MeasuredField;
  packFields: { fields: readonly MeasuredField[]; words: Words; stride?: number };
  topkRows: {
    keys: Words | Int32Array;
    rows: Int32Array | undefined;
    groups: Numbers | undefined;
    quotas: Int32Array;
    chosen: Int32Array;
    tied: Int32Array;
    counts: Int32Array;
  };
}

/** Does a few milliseconds of a job, and gives its result once there is one. `false` ends the job. */
type JobStep = (goOn: boolean) => number | undefined;

type Jobs = Record<keyof JobArguments, (given: object) => number | Promise<number> | JobStep>;

async function runSteps(step: JobStep, signal: Signal): Promise<number> {
  try {
    for (;;) {
      await pace();
      signal?.throwIfAborted();
      const result = step(true);
      if (result !== undefined) return result;
    }
  } finally {
    step(false);
  }
}

/** A job this small takes less time to do here and now than to hand over. */
const FEW_BYTES = 1 << 17;

/**
 * Runs a job on all threads, and lets the event loop turn meanwhile. `bytes` is about how much it
 * reads. The addon chooses steps if JavaScript could free that memory under a job in the background.
 */
export async function runJob<Name extends keyof JobArguments>(
  name: Name,
  given: JobArguments[Name],
  bytes: number,
  signal: Signal,
): Promise<number> {
  const job = (cpuAddon() as unknown as { tables: Jobs }).tables[name];
  if (bytes <= FEW_BYTES) {
    await pace();
    signal?.throwIfAborted();
    return job(given) as number;
  }
  const stop = new Uint8Array(1);
  try {
    return await abortable({ signal }, async () => {
      const started = job({ ...given, stop });
      return typeof started === 'function' ? runSteps(started, signal) : started;
    });
  } finally {
    stop[0] = 1;
  }
}

export interface ArrayClass<T> {
  new (buffer: ArrayBuffer): T;
  readonly BYTES_PER_ELEMENT: number;
}

/** An array for a job to fill. Clearing it first would hold the event loop. */
export function uninitialised<T>(Class: ArrayClass<T>, length: number): T {
  const bytes = length * Class.BYTES_PER_ELEMENT;
  try {
    return new Class(Buffer.allocUnsafeSlow(bytes).buffer);
  } catch (error) {
    throw codedError(
      'ERR_OUT_OF_MEMORY',
      `Node could not make an array of ${bytes} bytes (${messageOf(error)}); work on slices`,
    );
  }
}
