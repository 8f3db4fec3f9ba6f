// What `sample` and a sampler share: their logits, their mask and their result.
import { DeviceArray, type Shape } from '../../runtime/array.js';
import type { Float16ArrayLike, HalfDType } from '../../common/dtype.js';
import { Call, COMMON_OPTIONS, type AnyArray } from '../call.js';
import { Resource } from '../../runtime/resource.js';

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
export class DeviceDraw extends Resource implements ResidentDraw {
  declare readonly tokens: DeviceArray<'int32'>;
  declare readonly logprobs?: DeviceArray<'float32'>;
  declare readonly top?: NonNullable<ResidentDraw['top']>;

  /** @internal */
  constructor(arrays: ResidentDraw) {
    super();
    Object.assign(this, arrays);
  }

  dispose(): void {
    for (const array of [this.tokens, this.logprobs, this.top?.tokens, this.top?.logprobs]) {
      array?.dispose();
    }
  }
}

export const DRAW_OPTIONS = ['mask', 'width', ...COMMON_OPTIONS] as const;

type Given = Partial<Record<(typeof DRAW_OPTIONS)[number], unknown>>;

export class DrawCall extends Call {
  readonly #given: Given;
  readonly #out: unknown;
  readonly #withLogprobs: boolean;
  readonly #withTop: boolean;

  constructor(logits: unknown, given: Given, logprobs: unknown, topLogprobs: unknown) {
    super(logits, 'logits', given);
    this.#given = given;
    this.#out = given.out;
    this.#withLogprobs = logprobs === true;
    this.#withTop = typeof topLogprobs === 'number' && topLogprobs > 0;
  }

  run(operation: 'sample' | 'next', own: readonly unknown[]): unknown {
    const { width, mask } = this.#given;
    const outs = this.#outs();
    // prettier-ignore
    const made = this.addon[operation](
      this.x, this.shape, this.dtype, this.stream, outs[0], outs[1], outs[2], outs[3],
      width, this.parameter(mask, 'mask'), ...own,
    );
    if (this.#out !== undefined) return this.#out;
    const arrays = (Array.isArray(made) ? made : [made]).map((array) => this.result(array));
    const draw: Draw<AnyArray, AnyArray> = {
      tokens: arrays[0]!,
      ...(this.#withLogprobs && { logprobs: arrays[1]! }),
      ...(this.#withTop && { top: { tokens: arrays.at(-2)!, logprobs: arrays.at(-1)! } }),
    };
    return draw.tokens instanceof DeviceArray ? new DeviceDraw(draw as ResidentDraw) : draw;
  }

  #outs(): unknown[] {
    const out = this.#out;
    if (out === undefined) return [];
    const outs = [this.outMember(out, 'tokens')];
    if (this.#withLogprobs) outs.push(this.outMember(out, 'logprobs'));
    if (!this.#withTop) return outs;
    const { top = null } = out as Draw;
    return [
      ...outs,
      this.outMember(top, 'tokens', 'out.top'),
      this.outMember(top, 'logprobs', 'out.top'),
    ];
  }
}
