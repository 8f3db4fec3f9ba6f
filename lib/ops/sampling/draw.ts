// What `sample` and a sampler share: their logits, their mask and their result.
import type { Float16ArrayLike, HalfDType } from '../../common/dtype.js';
import type { DeviceArray, Shape } from '../../runtime/array.js';
import { DeviceResult } from '../operation.js';

export type HostLogits = Float32Array | Uint16Array | Float16ArrayLike;
export type DeviceLogits = DeviceArray<'float32' | HalfDType>;

/** Options of every draw. */
export interface DrawOptions {
  /** Allowed tokens as bits, lowest first, one set a row: the layout that grammar engines write. */
  mask?: Int32Array | Uint32Array | DeviceArray<'int32' | 'uint32'> | undefined;
  /** Only this many leading logits of each row count. */
  width?: number | undefined;
}

/** Asks for the log-softmax of the raw logits. */
export interface ReportOptions {
  /** Of each drawn token. */
  logprobs?: boolean | undefined;
  /** Of this many best tokens a row. */
  topLogprobs?: number | undefined;
}

export interface HostDrawOptions<Out> {
  /** `[vocab]`, the default, or `[rows, vocab]`. */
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
