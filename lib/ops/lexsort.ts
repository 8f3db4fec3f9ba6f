import type { DType, HostArray } from '../common/dtype.js';
import type { DeviceArray, Shape } from '../runtime/array.js';
import { Operation } from './operation.js';
import type { AnyArray, NanOrder, ResidentOptions } from './options.js';

type PerColumn<T> = T | readonly (T | undefined)[] | undefined;

/**
 * Options of {@link lexsort} and `groupBy`. Each is one value for all columns, or an array with a
 * value for each.
 */
export interface LexsortOptions {
  /** Puts the greatest first. The default is false. */
  descending?: PerColumn<boolean>;
  /** Where NaN goes. By default it is the greatest value. */
  nan?: PerColumn<NanOrder>;
}

/** {@link LexsortOptions} for columns that are typed arrays. */
export interface HostColumnsOptions extends LexsortOptions {
  /** The shape of every column. The default is one flat row. */
  shape?: Shape | undefined;
  /** The element type. It is needed only for `float16` and `bfloat16` bits in a `Uint16Array`. */
  dtype?: PerColumn<DType>;
}

const LEXSORT = new Operation('lexsort', { positional: ['columns'], first: 'arrays' });

/** The stable order of the rows of up to 1,024 columns of one shape. The first column decides first. */
export function lexsort(
  columns: readonly DeviceArray[],
  options?: LexsortOptions & ResidentOptions<DeviceArray<'int32'>>,
): DeviceArray<'int32'>;
export function lexsort<Out extends Int32Array = Int32Array<ArrayBuffer>>(
  columns: readonly HostArray[],
  options?: HostColumnsOptions & {
    /** An earlier result, which is overwritten and returned, so that nothing is allocated. */
    out?: Out | undefined;
  },
): NoInfer<Out>;
export function lexsort(columns: readonly AnyArray[], options?: unknown): unknown {
  return LEXSORT.run([columns], options);
}
