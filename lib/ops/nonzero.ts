import type { DeviceArray } from '../runtime/array.js';
import { DeviceCounted, runCounted, type ExactOptions, type SizeOptions } from './counted.js';
import { Operation } from './operation.js';
import type { AnyArray } from './options.js';

/** The result of {@link nonzero} on a typed array. */
export interface Nonzero {
  /** The positions of the set bits, ascending. */
  readonly indices: Int32Array<ArrayBuffer>;
  /** How many bits are set. */
  readonly count: number;
}

/** The result of {@link nonzero} on a device. */
export class DeviceNonzero extends DeviceCounted {
  /** The positions of the set bits, ascending. */
  declare readonly indices: DeviceArray<'int32'>;
}

const NONZERO = new Operation('nonzero', { positional: ['mask'], Result: DeviceNonzero });

/** The positions of a one-row mask's set bits, ascending. `compare` makes such masks. */
export function nonzero(
  mask: DeviceArray<'uint32' | 'int32'>,
  options?: SizeOptions<DeviceNonzero>,
): DeviceNonzero;
export function nonzero<T extends Uint32Array | Int32Array>(
  mask: T,
  options?: ExactOptions<T>,
): Nonzero;
export function nonzero(mask: AnyArray, options?: unknown): unknown {
  return runCounted(NONZERO, mask, options);
}
