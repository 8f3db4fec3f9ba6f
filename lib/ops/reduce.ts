import type {
  DType,
  DTypeOf,
  DTypesOf,
  HalfDType,
  HostArray,
  TypedArrays,
} from '../common/dtype.js';
import type { DeviceArray } from '../runtime/array.js';
import { Operation } from './operation.js';
import type {
  AnyArray,
  AxisOptions,
  HostOptions,
  MaskOptions,
  NanOrder,
  ResidentOptions,
  SegmentOptions,
} from './options.js';

/** The dtype of sums of `D`. An integer sum that does not fit it is `ERR_OUT_OF_RANGE`. */
export type SumOf<D extends DType> = D extends HalfDType | 'float32'
  ? 'float32'
  : D extends 'float64'
    ? 'float64'
    : D extends `u${string}`
      ? 'uint64'
      : 'int64';

/** The dtype of means of `D`. */
export type MeanOf<D extends DType> = D extends HalfDType | 'float32' ? 'float32' : 'float64';

/** Options of {@link argmax} and {@link argmin}. */
export interface ArgOptions extends AxisOptions, SegmentOptions, MaskOptions {
  /** By default NaN is the greatest value. With `'last'`, it wins only where all are NaN. */
  nan?: NanOrder | undefined;
}

const SUM = new Operation('sum', { positional: ['x'] });
const MEAN = new Operation('mean', { positional: ['x'] });
const ARGMAX = new Operation('argmax', { positional: ['x'] });
const ARGMIN = new Operation('argmin', { positional: ['x'] });

/** The sum of each row; 0 for an empty one. Floats add up in float64. */
export function sum<D extends DType>(
  x: DeviceArray<D>,
  options?: AxisOptions & SegmentOptions & MaskOptions & ResidentOptions<DeviceArray<SumOf<D>>>,
): DeviceArray<SumOf<D>>;
export function sum<
  T extends HostArray,
  D extends DTypesOf<T> = DTypeOf<T>,
  Out extends HostArray = TypedArrays<ArrayBuffer>[SumOf<D>],
>(
  x: T,
  options?: AxisOptions &
    SegmentOptions &
    MaskOptions &
    HostOptions<T, Out> & {
      /** The input's dtype, which decides the result's. */
      dtype?: D | undefined;
    },
): NoInfer<Out>;
export function sum(x: AnyArray, options?: unknown): unknown {
  return SUM.run([x], options);
}

/** The mean of each row; NaN for an empty one. */
export function mean<D extends DType>(
  x: DeviceArray<D>,
  options?: AxisOptions & SegmentOptions & MaskOptions & ResidentOptions<DeviceArray<MeanOf<D>>>,
): DeviceArray<MeanOf<D>>;
export function mean<
  T extends HostArray,
  D extends DTypesOf<T> = DTypeOf<T>,
  Out extends HostArray = TypedArrays<ArrayBuffer>[MeanOf<D>],
>(
  x: T,
  options?: AxisOptions &
    SegmentOptions &
    MaskOptions &
    HostOptions<T, Out> & {
      /** The input's dtype, which decides the result's. */
      dtype?: D | undefined;
    },
): NoInfer<Out>;
export function mean(x: AnyArray, options?: unknown): unknown {
  return MEAN.run([x], options);
}

/** The first position of each row's greatest element; −1 for an empty row. */
export function argmax(
  x: DeviceArray,
  options?: ArgOptions & ResidentOptions<DeviceArray<'int32'>>,
): DeviceArray<'int32'>;
export function argmax<T extends HostArray, Out extends HostArray = Int32Array<ArrayBuffer>>(
  x: T,
  options?: ArgOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function argmax(x: AnyArray, options?: unknown): unknown {
  return ARGMAX.run([x], options);
}

/** The first position of each row's least element; −1 for an empty row. */
export function argmin(
  x: DeviceArray,
  options?: ArgOptions & ResidentOptions<DeviceArray<'int32'>>,
): DeviceArray<'int32'>;
export function argmin<T extends HostArray, Out extends HostArray = Int32Array<ArrayBuffer>>(
  x: T,
  options?: ArgOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function argmin(x: AnyArray, options?: unknown): unknown {
  return ARGMIN.run([x], options);
}
