// What `sample` and a sampler share: their logits, their mask and their result.
import type { Float16ArrayLike, HalfDType } from '../common/dtype.js';
import { badArgument } from '../common/errors.js';
import { numbersOf } from '../common/lists.js';
import type { DeviceArray, Shape } from '../runtime/array.js';
import { DeviceResult } from '../ops/operation.js';
import type { PositionDType } from '../ops/options.js';
import { OPTIONAL, type Convert } from '../ops/parameters.js';

/** Logits on the host. A `Uint16Array` holds the bits of a half type. */
export type HostLogits = Float32Array | Uint16Array | Float16ArrayLike;
/** Logits on a device. */
export type DeviceLogits = DeviceArray<'float32' | HalfDType>;

/**
 * Token ids, on the host or on the logits' device. Several rows are one flat array, or an array of
 * arrays.
 */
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
  /**
   * The allowed tokens of each row as bits, lowest first, which is the layout that grammar engines
   * write.
   */
  mask?: Int32Array | Uint32Array | DeviceArray<'int32' | 'uint32'> | undefined;
  /** Only this many leading logits of each row count. */
  width?: number | undefined;
}

/** Asks a sampler for logprobs. */
export interface LogprobOptions {
  /** Reports each drawn token's logprob. */
  logprobs?: boolean | undefined;
  /** Reports the logprobs of this many of each row's most likely tokens. */
  topLogprobs?: number | undefined;
}

/** Options of a draw from a typed array. */
export interface HostDrawOptions<Out> {
  /** The logits' shape: `[vocab]`, the default, `[rows, vocab]` or `[rows, positions, vocab]`. */
  shape?: Shape | undefined;
  /** The element type. It is needed only for `float16` and `bfloat16` bits in a `Uint16Array`. */
  dtype?: 'float32' | HalfDType | undefined;
  /** An earlier result, which is overwritten and returned, so that nothing is allocated. */
  out?: Out | undefined;
}

/** The result of `sample` and `sampler.next`. */
export interface Draw<Tokens = Int32Array, Logprobs = Float32Array> {
  /** The drawn token of each row, or −1 where there was nothing to draw. */
  readonly tokens: Tokens;
  /** Each drawn token's logprob, if `logprobs` was asked for. */
  readonly logprobs?: Logprobs;
  /** Each row's most likely tokens, if `topLogprobs` was asked for. */
  readonly top?: {
    /** The tokens, best first. */
    readonly tokens: Tokens;
    /** Their logprobs. */
    readonly logprobs: Logprobs;
  };
}

export type ResidentDraw = Draw<DeviceArray<'int32'>, DeviceArray<'float32'>>;

/** A {@link Draw} on a device. */
export class DeviceDraw extends DeviceResult implements ResidentDraw {
  /** The drawn token of each row, or −1 where there was nothing to draw. */
  declare readonly tokens: DeviceArray<'int32'>;
  /** Each drawn token's logprob, if `logprobs` was asked for. */
  declare readonly logprobs?: DeviceArray<'float32'>;
  /** Each row's most likely tokens, if `topLogprobs` was asked for. */
  declare readonly top?: NonNullable<ResidentDraw['top']>;
}

/** The result of `sampler.verify`, with an entry for each position of each row. */
export interface Verification<Tokens = Int32Array, Logprobs = Float32Array> extends Draw<
  Tokens,
  Logprobs
> {
  /** How many tokens each row drew. Its later positions in `tokens` hold −1. */
  readonly counts: Tokens;
}

export type ResidentVerification = Verification<DeviceArray<'int32'>, DeviceArray<'float32'>>;

/** A {@link Verification} on a device. */
export class DeviceVerification extends DeviceDraw implements ResidentVerification {
  /** How many tokens each row drew. Its later positions in `tokens` hold −1. */
  declare readonly counts: DeviceArray<'int32'>;
}
