import type { DType, HostArray, HostArrayOf, TypedArrays } from '../common/dtype.js';
import type { DeviceArray } from '../runtime/array.js';
import { Operation } from './operation.js';
import type { AnyArray, HostOptions, ResidentOptions } from './options.js';

const CAST = new Operation('cast', { positional: ['x', 'to'] });

/**
 * The elements of `x` in another dtype. To floats it rounds to nearest even. To integers it truncates,
 * and NaN or a value that doesn't fit is `ERR_OUT_OF_RANGE`.
 */
export function cast<To extends DType>(
  x: DeviceArray,
  dtype: To,
  options?: ResidentOptions<DeviceArray<To>>,
): DeviceArray<To>;
export function cast<
  T extends HostArray,
  To extends DType,
  Out extends HostArrayOf<To> = TypedArrays<ArrayBuffer>[To],
>(x: T, dtype: To, options?: HostOptions<T, Out>): NoInfer<Out>;
export function cast(x: AnyArray, dtype: DType, options?: unknown): unknown {
  return CAST.run([x, dtype], options);
}
