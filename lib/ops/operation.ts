// What all operations share: one runs where its first array lives, and its other arrays must live
// there too.
import { cpuAddon, type Addon } from '../runtime/addon.js';
import { DeviceArray, type Shape } from '../runtime/array.js';
import type { Device } from '../runtime/device.js';
import {
  dtypeForAddon,
  forAddon,
  fromAddon,
  isHostArray,
  type DType,
  type DTypesOf,
  type HostArray,
} from '../common/dtype.js';
import { badArgument, codedError } from '../common/errors.js';
import { int32sOf, isList } from '../common/lists.js';
import { streamId, type Stream } from '../runtime/stream.js';

/** Where NaN goes: it is the `'greatest'` value, or comes `'last'` in either direction. */
export type NanOrder = 'greatest' | 'last';

/** Options of every operation on a typed array. */
export interface HostOptions<T extends HostArray, Out> {
  /** The default is one flat row. */
  shape?: Shape | undefined;
  /** Needed only for the half types, which travel as `Uint16Array` bits. */
  dtype?: DTypesOf<T> | undefined;
  /** Takes the result, and is returned. */
  out?: Out | undefined;
}

/** Options of every operation on a `DeviceArray`. */
export interface ResidentOptions<Out> {
  stream?: Stream | undefined;
  /** Takes the result, and is returned. */
  out?: Out | undefined;
}

/** The option of operations that take ragged segments. */
export interface SegmentOptions {
  /**
   * n + 1 ascending positions that cut a flat array into n segments, as in Arrow's lists. Indices are
   * then positions in the flat array, and elements outside every segment stay in place.
   */
  offsets?: Positions | undefined;
}

/** An option's integers. They may be on the host even when the data is on a device. */
export type Positions = Int32Array | readonly number[] | DeviceArray<'int32'>;

export const COMMON_OPTIONS = ['shape', 'dtype', 'out', 'stream'] as const;

export type AnyArray = HostArray | DeviceArray;

function deviceOf(value: unknown, name: string): Device | undefined {
  if (isHostArray(value)) return undefined;
  if (value instanceof DeviceArray) return value.device;
  throw badArgument('ERR_INVALID_ARG_TYPE', name, 'a typed array or a DeviceArray', value);
}

function placeOf(device: Device | undefined): string {
  return device ? `a DeviceArray on ${device.id}` : 'a typed array';
}

/** Translates one call's arrays for the addon, and its results back. */
export class Call {
  readonly addon: Addon;
  /** The first four arguments of every native operation. */
  readonly x: unknown;
  readonly shape: unknown;
  readonly dtype: unknown;
  readonly stream: number | undefined;
  readonly #device: Device | undefined;
  readonly #name: string;

  constructor(
    x: unknown,
    name: string,
    options: Partial<Record<'shape' | 'dtype' | 'stream', unknown>>,
  ) {
    const { shape, dtype, stream } = options;
    const device = deviceOf(x, name);
    if (!device && stream !== undefined) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `stream was given, but ${name} is a typed array, which runs at once; upload it first`,
      );
    }
    this.#device = device;
    this.#name = name;
    this.addon = device ? device.addon : cpuAddon();
    this.x = device ? (x as DeviceArray).nativeId : forAddon(x);
    this.shape = shape;
    this.dtype = dtypeForAddon(x, dtype);
    this.stream = device && streamId(stream, device);
  }

  array(value: unknown, name: string): unknown {
    const device = deviceOf(value, name);
    if (device !== this.#device) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `${name} is ${placeOf(device)}, but ${this.#name} is ${placeOf(this.#device)}; ` +
          'nothing moves unless you call upload(), download() or to()',
      );
    }
    return device ? (value as DeviceArray).nativeId : forAddon(value);
  }

  /** An option's array, which may also be a typed array when the first array is on a device. */
  parameter(value: unknown, name: string): unknown {
    return value === undefined || isHostArray(value) ? value : this.array(value, name);
  }

  /** The same for integers, which may come in any host array whose values fit an int32. */
  positions(value: unknown, name: string): unknown {
    const converts = isList(value) && !(value instanceof Int32Array);
    return converts ? int32sOf(value, name) : this.parameter(value, name);
  }

  /** The `out` of an operation with one result. */
  out(out: unknown): unknown {
    return out === undefined ? undefined : this.array(out, 'out');
  }

  /** One member of the `out` of an operation with several results, or of a member of that. */
  outMember(out: unknown, member: string, name = 'out'): unknown {
    if (out === undefined) return undefined;
    if (typeof out !== 'object' || out === null) {
      throw badArgument('ERR_INVALID_ARG_TYPE', name, 'an object like the result', out);
    }
    return this.array(Reflect.get(out, member), `${name}.${member}`);
  }

  /** A new result, as the addon describes it. That takes longer than the two methods below. */
  result(made: unknown): AnyArray {
    return this.#device ? DeviceArray.adopt(this.#device, made as number) : (made as HostArray);
  }

  /** A new result with the elements of the input `like`, in the shape of the input `shaped`. */
  values(made: unknown, like: AnyArray, shaped = like, width?: number): AnyArray {
    if (like instanceof DeviceArray) return this.#resident(made, like.dtype, shaped, width);
    return fromAddon(made as HostArray, like);
  }

  /** New indices, in the shape of the input `shaped`. */
  indices(made: unknown, shaped: AnyArray, width?: number): AnyArray {
    return this.#device ? this.#resident(made, 'int32', shaped, width) : (made as Int32Array);
  }

  #resident(made: unknown, dtype: DType, shaped: AnyArray, width: number | undefined): DeviceArray {
    const { device, shape } = shaped as DeviceArray;
    const resultShape = width === undefined ? shape : [...shape.slice(0, -1), Math.abs(width)];
    return new DeviceArray(device, made as number, dtype, resultShape);
  }
}
