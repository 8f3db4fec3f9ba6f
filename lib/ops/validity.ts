import type { HostArray } from '../common/dtype.js';
import type { DeviceArray } from '../runtime/array.js';
import { Operation } from './operation.js';
import type { AnyArray, HostOptions, ResidentOptions } from './options.js';

const VALIDITY = new Operation('validity', { positional: ['x'] });

/**
 * A mask of the elements that count, laid out as `compare` gives it. The bits of a `DeviceArray`'s
 * nulls and padding are clear. Every element of a typed array counts.
 */
export function validity(
  x: DeviceArray,
  options?: ResidentOptions<DeviceArray<'uint32'>>,
): DeviceArray<'uint32'>;
export function validity<T extends HostArray, Out extends Uint32Array = Uint32Array<ArrayBuffer>>(
  x: T,
  options?: HostOptions<T, Out>,
): NoInfer<Out>;
export function validity(x: AnyArray, options?: unknown): unknown {
  return VALIDITY.run([x], options);
}
