import type { DType, HostArray, Like } from '../common/dtype.js';
import type { DeviceArray } from '../runtime/array.js';
import { Operation } from './operation.js';
import type { AnyArray, HostOptions, ResidentOptions } from './options.js';

const GATHER = new Operation('gather', { positional: ['x', 'indices'] });

/**
 * The elements of `x` at `indices`, in the shape of `indices`: row by row, or anywhere in a flat `x`.
 * Index −1 gives zero bits.
 *
 * Any other index outside the row is `ERR_OUT_OF_RANGE`. On a device, that error comes from
 * downloading the result, or anything computed from it, until it is overwritten.
 */
export function gather<D extends DType>(
  x: DeviceArray<D>,
  indices: DeviceArray<'int32'>,
  options?: ResidentOptions<DeviceArray<D>>,
): DeviceArray<D>;
export function gather<T extends HostArray, Out extends HostArray = Like<T>>(
  x: T,
  indices: Int32Array,
  options?: HostOptions<T, Out>,
): NoInfer<Out>;
export function gather(x: AnyArray, indices: AnyArray, options?: unknown): unknown {
  return GATHER.run([x, indices], options);
}
