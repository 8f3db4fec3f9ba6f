import { isHostArray, type DType, type HostArray } from '../common/dtype.js';
import { badArgument } from '../common/errors.js';
import { DeviceArray } from '../runtime/array.js';
import { Operation } from './operation.js';
import type { AnyArray, HostOptions, ResidentOptions } from './options.js';
import { array } from './parameters.js';

/** An operator of {@link compare}. */
export type Comparison = '<' | '<=' | '==' | '!=' | '>=' | '>';

/** Options of {@link compare}. Give at most one. It may be the `out` array too. */
export interface CompareOptions {
  /** A bit is set only where it is also set in this mask. */
  and?: Uint32Array | Int32Array | DeviceArray<'uint32' | 'int32'> | undefined;
  /** A bit is also set where it is set in this mask. */
  or?: CompareOptions['and'];
}

function isArray(value: unknown): boolean {
  return isHostArray(value) || value instanceof DeviceArray;
}

function nearestTo(value: bigint): number {
  return Math.max(-Number.MAX_VALUE, Math.min(Number(value), Number.MAX_VALUE));
}

const COMPARE = new Operation('compare', {
  positional: ['x', 'op', 'value'],
  kinds: {
    nearest(value, name) {
      if (typeof value === 'number') return value;
      if (typeof value === 'bigint') return nearestTo(value);
      if (isArray(value)) return undefined;
      throw badArgument(
        'ERR_INVALID_ARG_TYPE',
        name,
        'a number, a bigint or an array like x',
        value,
      );
    },
    remainder: (value) =>
      typeof value === 'bigint' ? Number(value - BigInt(nearestTo(value))) : undefined,
    others: (value, name, place) => (isArray(value) ? array(value, name, place) : undefined),
  },
});

/**
 * A mask of the elements for which `x[i] op value` holds: one bit each, lowest first, with each row
 * starting a new word. It compares exact values, as JavaScript does, so NaN is unequal to all.
 */
export function compare<D extends DType>(
  x: DeviceArray<D>,
  op: Comparison,
  value: number | bigint | DeviceArray<D>,
  options?: CompareOptions & ResidentOptions<DeviceArray<'uint32'>>,
): DeviceArray<'uint32'>;
export function compare<T extends HostArray, Out extends Uint32Array = Uint32Array<ArrayBuffer>>(
  x: T,
  op: Comparison,
  value: number | bigint | HostArray,
  options?: CompareOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function compare(x: AnyArray, op: Comparison, value: unknown, options?: unknown): unknown {
  return COMPARE.run([x, op, value], options);
}
