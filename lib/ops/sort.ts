import type { DType, DTypesOf, HostArray, Like } from '../common/dtype.js';
import type { DeviceArray } from '../runtime/array.js';
import { DeviceResult, Operation } from './operation.js';
import type {
  AnyArray,
  AxisOptions,
  HostOptions,
  NanOrder,
  ResidentOptions,
  SegmentOptions,
} from './options.js';

/** Options of {@link sort}, {@link argsort} and {@link sortPairs}. */
export interface SortOptions extends AxisOptions, SegmentOptions {
  /**
   * Puts the greatest first. The default is false. Equal keys keep their input order either way.
   */
  descending?: boolean | undefined;
  /** Where NaN goes. By default it is the greatest value. */
  nan?: NanOrder | undefined;
}

/** Sorted keys, and the values that moved with them. */
export interface Pairs<Keys, Values> {
  /** The keys, sorted. */
  readonly keys: Keys;
  /** The value that came with each key. */
  readonly values: Values;
}

/** The result of {@link sortPairs} on a device. */
export class DevicePairs<K extends DType = DType, V extends DType = DType> extends DeviceResult {
  /** The keys, sorted. */
  declare readonly keys: DeviceArray<K>;
  /** The value that came with each key. */
  declare readonly values: DeviceArray<V>;
}

const SORT = new Operation('sort', { positional: ['x'] });
const ARGSORT = new Operation('argsort', { positional: ['x'] });
const SORT_PAIRS = new Operation('sortPairs', {
  positional: ['keys', 'values'],
  Result: DevicePairs,
});

/**
 * Each row's elements in order, as `TypedArray.prototype.sort` gives them: −0 before +0, and every
 * NaN as the default quiet NaN. `out` may be `x`.
 */
export function sort<D extends DType>(
  x: DeviceArray<D>,
  options?: SortOptions & ResidentOptions<DeviceArray<D>>,
): DeviceArray<D>;
export function sort<T extends HostArray, Out extends HostArray = Like<T>>(
  x: T,
  options?: SortOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function sort(x: AnyArray, options?: unknown): unknown {
  return SORT.run([x], options);
}

/** The positions that put each row in order. It is stable, and holds −0 equal to +0. */
export function argsort(
  x: DeviceArray,
  options?: SortOptions & ResidentOptions<DeviceArray<'int32'>>,
): DeviceArray<'int32'>;
export function argsort<T extends HostArray, Out extends Int32Array = Int32Array<ArrayBuffer>>(
  x: T,
  options?: SortOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function argsort(x: AnyArray, options?: unknown): unknown {
  return ARGSORT.run([x], options);
}

/** Puts `keys` and `values` in the order of `argsort(keys)`. Both keep their own bits. */
export function sortPairs<
  K extends DType,
  V extends DType,
  Out extends Pairs<DeviceArray<K>, DeviceArray<V>> = DevicePairs<K, V>,
>(
  keys: DeviceArray<K>,
  values: DeviceArray<V>,
  options?: SortOptions & ResidentOptions<Out>,
): NoInfer<Out>;
export function sortPairs<
  K extends HostArray,
  V extends HostArray,
  Out extends Pairs<HostArray, HostArray> = Pairs<Like<K>, Like<V>>,
>(
  keys: K,
  values: V,
  options?: SortOptions &
    HostOptions<K, Out> & {
      /** Like `dtype`, for `values`. */
      valueDtype?: DTypesOf<V> | undefined;
    },
): NoInfer<Out>;
export function sortPairs(keys: AnyArray, values: AnyArray, options?: unknown): unknown {
  return SORT_PAIRS.run([keys, values], options);
}
