import type { DType, HostArray, Like } from '../common/dtype.js';
import type { DeviceArray } from '../runtime/array.js';
import { Operation } from './operation.js';
import type {
  AnyArray,
  AxisOptions,
  HostOptions,
  HostPositions,
  Positions,
  ResidentOptions,
} from './options.js';

const GATHER = new Operation('gather', { positional: ['x', 'indices'] });
const TAKE = new Operation('take', { positional: ['x', 'rows'] });

/**
 * The elements of `x` at `indices`, in the shape of `indices`: row by row, or anywhere in a flat `x`.
 * Index −1 gives zero bits.
 *
 * Any other index outside the row is `ERR_OUT_OF_RANGE`. On a device, that error comes from
 * downloading the result, or anything computed from it, until it is overwritten.
 */
export function gather<D extends DType>(
  x: DeviceArray<D>,
  indices: Positions,
  options?: AxisOptions & ResidentOptions<DeviceArray<D>>,
): DeviceArray<D>;
export function gather<T extends HostArray, Out extends HostArray = Like<T>>(
  x: T,
  indices: HostPositions,
  options?: AxisOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function gather(x: AnyArray, indices: Positions, options?: unknown): unknown {
  return GATHER.run([x, indices], options);
}

/**
 * Whole rows of `x` along its first axis. The result has the shape of `rows`, and then the other axes
 * of `x`. Row −1 gives zero bits, and any other bad one fails as in {@link gather}.
 */
export function take<D extends DType>(
  x: DeviceArray<D>,
  rows: Positions,
  options?: ResidentOptions<DeviceArray<D>>,
): DeviceArray<D>;
export function take<T extends HostArray, Out extends HostArray = Like<T>>(
  x: T,
  rows: HostPositions,
  options?: HostOptions<T, Out>,
): NoInfer<Out>;
export function take(x: AnyArray, rows: Positions, options?: unknown): unknown {
  return TAKE.run([x, rows], options);
}
