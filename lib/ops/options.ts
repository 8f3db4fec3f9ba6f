// The options that operations share.
import type { DTypesOf, HostArray, TypedArrays } from '../common/dtype.js';
import type { DeviceArray, Shape } from '../runtime/array.js';
import type { Stream } from '../runtime/stream.js';

/** Where NaN goes: it is the `'greatest'` value, or comes `'last'` in either direction. */
export type NanOrder = 'greatest' | 'last';

/** Options of every operation on a typed array. */
export interface HostOptions<T extends HostArray, Out> {
  /** The size of each axis. The default is one flat row. */
  shape?: Shape | undefined;
  /** The element type. It is needed only for `float16` and `bfloat16` bits in a `Uint16Array`. */
  dtype?: DTypesOf<T> | undefined;
  /** An earlier result, which is overwritten and returned, so that nothing is allocated. */
  out?: Out | undefined;
}

/** Options of every operation on a `DeviceArray`. */
export interface ResidentOptions<Out> {
  /** The stream to queue the work on. The default is the device's own. */
  stream?: Stream | undefined;
  /** An earlier result, which is overwritten and returned, so that nothing is allocated. */
  out?: Out | undefined;
}

/** The option of operations that work along one axis. */
export interface AxisOptions {
  /**
   * The axis to work along. The default, −1, is the last. Any other costs a transposed copy of each
   * array, except in a `sum` or `mean` without a mask.
   */
  axis?: number | undefined;
}

/** The option of operations that take ragged segments. */
export interface SegmentOptions {
  /**
   * n + 1 ascending positions that cut a flat array into n segments, as in Arrow's lists. Indices are
   * then positions in the flat array, and elements outside every segment stay in place.
   */
  offsets?: Positions | undefined;
}

/** The option of operations that can skip elements. */
export interface MaskOptions {
  /**
   * Only elements whose bit is set count: lowest first, in 32-bit words, with each row starting a new
   * word. One row's mask serves every row, and with `offsets` it is flat. A `DeviceArray`'s own nulls
   * and padding are skipped without it.
   */
  mask?: Int32Array | Uint32Array | DeviceArray<'int32' | 'uint32'> | undefined;
}

/** The dtypes that indices, offsets and lengths may have. Each value must fit an `int32`. */
export type PositionDType = 'int32' | 'uint32' | 'int64' | 'uint64' | 'float64';

/** Indices, offsets or lengths on the host. */
export type HostPositions = TypedArrays[PositionDType] | readonly number[];

/** Indices, offsets or lengths. They may be on the host even when the data is on a device. */
export type Positions = HostPositions | DeviceArray<PositionDType>;

export type AnyArray = HostArray | DeviceArray;
