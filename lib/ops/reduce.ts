import type { DeviceArray } from '../runtime/array.js';
import type {
  DType,
  DTypeOf,
  DTypesOf,
  HalfDType,
  HostArray,
  TypedArrays,
} from '../common/dtype.js';
import { knownOptions } from '../common/options.js';
import {
  Call,
  COMMON_OPTIONS,
  type AnyArray,
  type HostOptions,
  type ResidentOptions,
  type SegmentOptions,
} from './call.js';

/** The dtype of sums of `D`. Integer sums wrap. */
export type SumOf<D extends DType> = D extends HalfDType | 'float32'
  ? 'float32'
  : D extends 'float64'
    ? 'float64'
    : D extends `u${string}`
      ? 'uint64'
      : 'int64';

/** The dtype of means of `D`. */
export type MeanOf<D extends DType> = D extends HalfDType | 'float32' ? 'float32' : 'float64';

/** Options of {@link cumsum}. */
export interface CumsumOptions extends SegmentOptions {
  /** Leaves each element out of its own sum. The default is false. */
  exclusive?: boolean | undefined;
}

const OPTIONS = ['offsets', ...COMMON_OPTIONS] as const;
const SCAN_OPTIONS = ['exclusive', ...OPTIONS] as const;

function run(
  name: 'cumsum' | 'sum' | 'mean' | 'argmax' | 'argmin',
  x: AnyArray,
  options: unknown,
): unknown {
  const scans = name === 'cumsum';
  const given = knownOptions(options, scans ? SCAN_OPTIONS : OPTIONS);
  const { out, offsets, exclusive } = given;
  const call = new Call(x, 'x', given);
  // prettier-ignore
  const made = call.addon[scans ? 'cumsum' : 'reduce'](
    call.x, call.shape, call.dtype, call.stream, call.out(out), undefined,
    call.positions(offsets, 'offsets'), scans ? exclusive : name,
  );
  return out ?? call.result(made);
}

/** Running sums along each row. Floats add up in float64. */
export function cumsum<D extends DType>(
  x: DeviceArray<D>,
  options?: CumsumOptions & ResidentOptions<DeviceArray<SumOf<D>>>,
): DeviceArray<SumOf<D>>;
export function cumsum<
  T extends HostArray,
  D extends DTypesOf<T> = DTypeOf<T>,
  Out extends HostArray = TypedArrays<ArrayBuffer>[SumOf<D>],
>(x: T, options?: CumsumOptions & HostOptions<T, Out> & { dtype?: D | undefined }): NoInfer<Out>;
export function cumsum(x: AnyArray, options?: unknown): unknown {
  return run('cumsum', x, options);
}

/** The sum of each row; 0 for an empty one. Floats add up in float64. */
export function sum<D extends DType>(
  x: DeviceArray<D>,
  options?: SegmentOptions & ResidentOptions<DeviceArray<SumOf<D>>>,
): DeviceArray<SumOf<D>>;
export function sum<
  T extends HostArray,
  D extends DTypesOf<T> = DTypeOf<T>,
  Out extends HostArray = TypedArrays<ArrayBuffer>[SumOf<D>],
>(x: T, options?: SegmentOptions & HostOptions<T, Out> & { dtype?: D | undefined }): NoInfer<Out>;
export function sum(x: AnyArray, options?: unknown): unknown {
  return run('sum', x, options);
}

/** The mean of each row; NaN for an empty one. */
export function mean<D extends DType>(
  x: DeviceArray<D>,
  options?: SegmentOptions & ResidentOptions<DeviceArray<MeanOf<D>>>,
): DeviceArray<MeanOf<D>>;
export function mean<
  T extends HostArray,
  D extends DTypesOf<T> = DTypeOf<T>,
  Out extends HostArray = TypedArrays<ArrayBuffer>[MeanOf<D>],
>(x: T, options?: SegmentOptions & HostOptions<T, Out> & { dtype?: D | undefined }): NoInfer<Out>;
export function mean(x: AnyArray, options?: unknown): unknown {
  return run('mean', x, options);
}

/** The first position of each row's greatest element, where NaN is greatest; −1 for an empty row. */
export function argmax(
  x: DeviceArray,
  options?: SegmentOptions & ResidentOptions<DeviceArray<'int32'>>,
): DeviceArray<'int32'>;
export function argmax<T extends HostArray, Out extends HostArray = Int32Array<ArrayBuffer>>(
  x: T,
  options?: SegmentOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function argmax(x: AnyArray, options?: unknown): unknown {
  return run('argmax', x, options);
}

/** The first position of each row's least element, where NaN is greatest; −1 for an empty row. */
export function argmin(
  x: DeviceArray,
  options?: SegmentOptions & ResidentOptions<DeviceArray<'int32'>>,
): DeviceArray<'int32'>;
export function argmin<T extends HostArray, Out extends HostArray = Int32Array<ArrayBuffer>>(
  x: T,
  options?: SegmentOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function argmin(x: AnyArray, options?: unknown): unknown {
  return run('argmin', x, options);
}
