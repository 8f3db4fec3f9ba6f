import type { DTypesOf, HostArray } from '../common/dtype.js';
import type { DeviceArray } from '../runtime/array.js';
import { Operation } from './operation.js';
import type { AnyArray, HostOptions, NanOrder, ResidentOptions } from './options.js';

/** Options of {@link searchsorted}. */
export interface SearchsortedOptions {
  /** A value goes before its ties (`'left'`, the default), or after them. */
  side?: 'left' | 'right' | undefined;
  /** Whether the rows were sorted with the greatest first. The default is false. */
  descending?: boolean | undefined;
  /** The `nan` option that the rows were sorted with. */
  nan?: NanOrder | undefined;
}

const SEARCHSORTED = new Operation('searchsorted', { positional: ['sorted', 'values'] });

/**
 * Where each of `values` would go in `sorted`, which is one row, or one for each row of `values`.
 * Different dtypes are compared exactly. Unsorted input gives unspecified positions within bounds.
 */
export function searchsorted(
  sorted: DeviceArray,
  values: DeviceArray,
  options?: SearchsortedOptions & ResidentOptions<DeviceArray<'int32'>>,
): DeviceArray<'int32'>;
export function searchsorted<
  T extends HostArray,
  V extends HostArray,
  Out extends Int32Array = Int32Array<ArrayBuffer>,
>(
  sorted: T,
  values: V,
  options?: SearchsortedOptions &
    HostOptions<T, Out> & {
      /** For `values` of a half type that `sorted` doesn't have. */
      valueDtype?: DTypesOf<V> | undefined;
    },
): NoInfer<Out>;
export function searchsorted(sorted: AnyArray, values: AnyArray, options?: unknown): unknown {
  return SEARCHSORTED.run([sorted, values], options);
}
