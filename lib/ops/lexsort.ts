import type { DType, HostArray } from '../common/dtype.js';
import type { DeviceArray, Shape } from '../runtime/array.js';
import { Operation } from './operation.js';
import type { AnyArray, NanOrder, ResidentOptions } from './options.js';

type PerColumn<T> = T | readonly (T | undefined)[] | undefined;

/** Options of {@link lexsort}. Each is one value, or an array with one a column. */
export interface LexsortOptions {
  descending?: PerColumn<boolean>;
  nan?: PerColumn<NanOrder>;
}

/** The same for typed arrays, which don't know their shape or a half type. */
export interface HostColumnsOptions extends LexsortOptions {
  shape?: Shape | undefined;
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
  options?: HostColumnsOptions & { out?: Out | undefined },
): NoInfer<Out>;
export function lexsort(columns: readonly AnyArray[], options?: unknown): unknown {
  return LEXSORT.run([columns], options);
}
