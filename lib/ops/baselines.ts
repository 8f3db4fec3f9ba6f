// What the benchmark compares us with. The package doesn't export these.
import type { DeviceArray } from '../runtime/array.js';
import { Operation } from './operation.js';
import type { AnyArray, ResidentOptions } from './options.js';
import type { Pairs } from './sort.js';

const READ_ONCE = new Operation('readOnce', { positional: ['x'] });
const VENDOR_SORT = new Operation('vendorSort', { positional: ['keys', 'values'] });

/** The floor: reads every byte of `x` once. `out` is one `uint32`, which it may write. */
export function readOnce(
  x: AnyArray,
  options: ResidentOptions<AnyArray> & { out: AnyArray },
): void {
  READ_ONCE.run([x], options);
}

export interface VendorSortOptions {
  call: 'radix' | 'segmentedRadix' | 'segmentedMerge';
  keyBits: number;
  offsets?: Int32Array | undefined;
  out: Pairs<DeviceArray, DeviceArray>;
}

/** One bare call of hipCUB's or CUB's sort, on unsigned keys and `int32` values. */
export function vendorSort(
  keys: DeviceArray,
  values: DeviceArray,
  options: VendorSortOptions,
): void {
  VENDOR_SORT.run([keys, values], options);
}
