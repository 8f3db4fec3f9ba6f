import type { DeviceArray, Shape } from '../runtime/array.js';
import { dtypeForAddon, type DType, type HostArray } from '../common/dtype.js';
import { badArgument } from '../common/errors.js';
import { knownOptions } from '../common/options.js';
import {
  Call,
  COMMON_OPTIONS,
  type AnyArray,
  type NanOrder,
  type ResidentOptions,
} from './call.js';

type PerColumn<T> = T | readonly (T | undefined)[] | undefined;

/** Options of {@link lexsort}. Each is one value, or an array with one a column. */
export interface LexsortOptions {
  descending?: PerColumn<boolean>;
  nan?: PerColumn<NanOrder>;
}

const OPTIONS = ['descending', 'nan', ...COMMON_OPTIONS] as const;
const MOST_COLUMNS = 1024;

function perColumn(value: unknown, name: string, count: number): readonly unknown[] {
  if (!Array.isArray(value)) return Array.from({ length: count }, () => value);
  if (value.length === count) return value;
  const wanted = `one value, or one for each of the ${count} columns`;
  throw badArgument('ERR_INVALID_ARG_VALUE', name, wanted, value);
}

/** The stable order of the rows of up to 1,024 columns of one shape. The first column decides first. */
export function lexsort(
  columns: readonly DeviceArray[],
  options?: LexsortOptions & ResidentOptions<DeviceArray<'int32'>>,
): DeviceArray<'int32'>;
export function lexsort<Out extends Int32Array = Int32Array<ArrayBuffer>>(
  columns: readonly HostArray[],
  options?: LexsortOptions & {
    shape?: Shape | undefined;
    dtype?: PerColumn<DType>;
    out?: Out | undefined;
  },
): NoInfer<Out>;
export function lexsort(columns: readonly AnyArray[], options?: unknown): unknown {
  const { out, shape, stream, ...given } = knownOptions(options, OPTIONS);
  if (!Array.isArray(columns)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', 'columns', 'an array of arrays', columns);
  }
  const { length } = columns;
  if (length === 0 || length > MOST_COLUMNS) {
    const code = length === 0 ? 'ERR_INVALID_ARG_VALUE' : 'ERR_OUT_OF_RANGE';
    throw badArgument(code, 'columns', `from 1 to ${MOST_COLUMNS} arrays`, columns);
  }
  const arrays = Array.from<AnyArray>(columns);
  const dtypes = perColumn(given.dtype, 'dtype', length);
  const descending = perColumn(given.descending, 'descending', length);
  const nan = perColumn(given.nan, 'nan', length);
  const call = new Call(arrays[0], 'columns[0]', { shape, dtype: dtypes[0], stream });
  const own = arrays.flatMap((column, i) => [
    call.array(column, `columns[${i}]`),
    dtypeForAddon(column, dtypes[i]),
    descending[i],
    nan[i],
  ]);
  // prettier-ignore
  const made = call.addon.lexsort(
    call.x, call.shape, call.dtype, call.stream, call.out(out), undefined, ...own,
  );
  return out ?? call.indices(made, arrays[0]!);
}
