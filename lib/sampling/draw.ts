// What `sample` and a sampler share: their logits, their mask and their result.
import type { Float16ArrayLike, HalfDType } from '../common/dtype.js';
import { badArgument } from '../common/errors.js';
import { numbersOf } from '../common/lists.js';
import type { DeviceArray, Shape } from '../runtime/array.js';
import { DeviceResult } from '../ops/operation.js';
import type { PositionDType } from '../ops/options.js';
import { OPTIONAL, type Convert } from '../ops/parameters.js';

export type HostLogits = Float32Array | Uint16Array | Float16ArrayLike;
export type DeviceLogits = DeviceArray<'float32' | HalfDType>;

/** Token ids, on the host or beside the logits. Rows lie one behind the other, or are nested. */
export type TokenIds =
  | ArrayLike<number | bigint>
  | readonly (readonly (number | bigint)[])[]
  | DeviceArray<PositionDType>;

export const tokenIds: Convert = (ids, name, place) => {
  if (!Array.isArray(ids)) return OPTIONAL.parameter!(ids, name, place, undefined);
  const rows = ids as unknown[];
  const [first] = rows;
  if (!Array.isArray(first)) return numbersOf(rows, name);
  if (!rows.every((row) => Array.isArray(row) && row.length === first.length)) {
    throw badArgument('ERR_INVALID_ARG_VALUE', name, 'rows of one length, filled up with -1', ids);
  }
  return numbersOf(rows.flat(), name);
};

/** Options of every draw. */
export interface DrawOptions {
  /** Allowed tokens as bits, lowest first, one set a row: the layout that grammar engines write. */
  mask?: Int32Array | Uint32Array | DeviceArray<'int32' | 'uint32'> | undefined;
  /** Only this many leading logits of each row count. */
  width?: number | undefined;
}

/** Asks a sampler for logprobs. */
export interface LogprobOptions {
  /** Of each drawn token. */
  logprobs?: boolean | undefined;
  /** Of this many best tokens a row. */
  topLogprobs?: number | undefined;
}

export interface HostDrawOptions<Out> {
  /** `[vocab]`, the default, `[rows, vocab]` or `[rows, positions, vocab]`. */
  shape?: Shape | undefined;
  /** Needed for the half types, which travel as `Uint16Array` bits. */
  dtype?: 'float32' | HalfDType | undefined;
  /** Takes the result, and is returned. */
  out?: Out | undefined;
}

/** One token a row, which is −1 where there was nothing to draw. The rest is there if asked for. */
export interface Draw<Tokens = Int32Array, Logprobs = Float32Array> {
  readonly tokens: Tokens;
  readonly logprobs?: Logprobs;
  readonly top?: { readonly tokens: Tokens; readonly logprobs: Logprobs };
}

export type ResidentDraw = Draw<DeviceArray<'int32'>, DeviceArray<'float32'>>;

/** A draw on a device. */
export class DeviceDraw extends DeviceResult implements ResidentDraw {
  declare readonly tokens: DeviceArray<'int32'>;
  declare readonly logprobs?: DeviceArray<'float32'>;
  declare readonly top?: NonNullable<ResidentDraw['top']>;
}

/** The tokens of each position, with −1 behind the `counts` that each row drew. */
export interface Verification<Tokens = Int32Array, Logprobs = Float32Array> extends Draw<
  Tokens,
  Logprobs
> {
  readonly counts: Tokens;
}

export type ResidentVerification = Verification<DeviceArray<'int32'>, DeviceArray<'float32'>>;

/** A {@link Verification} on a device. */
export class DeviceVerification extends DeviceDraw implements ResidentVerification {
  declare readonly counts: DeviceArray<'int32'>;
}
