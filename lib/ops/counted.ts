// Results whose length depends on the data.
import { isHostArray, type DTypesOf, type HostArray } from '../common/dtype.js';
import { codedError } from '../common/errors.js';
import { DeviceArray } from '../runtime/array.js';
import type { WaitOptions } from '../runtime/wait.js';
import { DeviceResult, type Operation } from './operation.js';
import type { HostOptions, ResidentOptions } from './options.js';

/** Options of a call on a `DeviceArray` whose result has a `count`. */
export interface SizeOptions<Out> extends ResidentOptions<Out> {
  /**
   * How many entries are allocated. The default is the most that there can be. With more
   * entries than that, the result fails with `ERR_OUT_OF_RANGE`.
   */
  size?: number | undefined;
}

/** Options of a call on a typed array whose result has a `count`. */
export interface ExactOptions<T extends HostArray> {
  /** The size of each axis. The default is one flat row. */
  shape?: HostOptions<T, never>['shape'];
  /** The element type. It is needed only for `float16` and `bfloat16` bits in a `Uint16Array`. */
  dtype?: DTypesOf<T> | undefined;
}

/**
 * A result on a device whose arrays have `size` entries. After the first `count` comes padding, which
 * other operations skip. It holds index −1, count 0 and zero bits, and offsets repeat their last value.
 */
export class DeviceCounted extends DeviceResult {
  /** The number of entries, in an array of length 1. */
  declare readonly count: DeviceArray<'int32'>;

  /**
   * Downloads `count`, and gives a result whose arrays are views of their exact lengths. It disposes of
   * this result, even if it fails.
   */
  async fit(options?: WaitOptions): Promise<this> {
    const fitted = Reflect.construct(this.constructor, []) as this;
    try {
      const { addon } = this.count.device;
      const members = Object.entries(this).flatMap(([name, array]) =>
        array instanceof DeviceArray
          ? [{ name, array, writes: addon.writeCount(array.nativeId) }]
          : [],
      );
      const count = (await this.count.download(undefined, options))[0]!;
      const ends: Record<string, number> = { offsets: count + 1 };
      for (const name of ['indices', 'values', 'first', 'counts']) ends[name] = count;
      for (const { name, array, writes } of members) {
        const view = array.slice(0, ends[name]);
        Reflect.set(fitted, name, view);
        if (name in ends) addon.dropPadding(view.nativeId, writes);
      }
      return fitted;
    } catch (error) {
      fitted.dispose();
      throw error;
    } finally {
      this.dispose();
    }
  }
}

/** Runs an operation of one positional argument. For typed arrays, `count` becomes a number. */
export function runCounted(operation: Operation, input: unknown, options: unknown): unknown {
  if (!isHostArray(Array.isArray(input) ? input[0] : input)) return operation.run([input], options);
  for (const name of ['size', 'out']) {
    if ((options as Record<string, unknown> | null | undefined)?.[name] === undefined) continue;
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `${name} is for DeviceArrays only: a typed array's result has its exact length`,
    );
  }
  const result = operation.run([input], options) as { count: unknown };
  result.count = (result.count as Int32Array)[0];
  return result;
}
