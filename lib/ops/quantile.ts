import type { HostArray } from '../common/dtype.js';
import { badArgument } from '../common/errors.js';
import { isList, numbersOf } from '../common/lists.js';
import type { DeviceArray } from '../runtime/array.js';
import { Operation } from './operation.js';
import type {
  AnyArray,
  HostOptions,
  MaskOptions,
  ResidentOptions,
  SegmentOptions,
} from './options.js';

/** Options of {@link quantile}. */
export interface QuantileOptions extends SegmentOptions, MaskOptions {
  /** What a quantile between two elements is, as in NumPy. The default is `'linear'`. */
  method?: 'linear' | 'lower' | 'higher' | 'nearest' | undefined;
  /** A NaN makes its row's quantiles NaN (`'propagate'`, the default), or is left out. */
  nan?: 'propagate' | 'omit' | undefined;
}

type Fractions = number | readonly number[] | Float64Array | Float32Array;

const QUANTILE = new Operation('quantile', {
  positional: ['x', 'q'],
  kinds: {
    list(q, name) {
      if (typeof q === 'number') return undefined;
      if (isList(q)) return numbersOf(q, name);
      throw badArgument('ERR_INVALID_ARG_TYPE', name, 'a number or an array of numbers', q);
    },
  },
});

/**
 * The quantile `q`, from 0 to 1, of each row or segment, in float64. A list of quantiles adds a last
 * axis. An empty row gives NaN.
 */
export function quantile(
  x: DeviceArray,
  q: Fractions,
  options?: QuantileOptions & ResidentOptions<DeviceArray<'float64'>>,
): DeviceArray<'float64'>;
export function quantile<T extends HostArray, Out extends Float64Array = Float64Array<ArrayBuffer>>(
  x: T,
  q: Fractions,
  options?: QuantileOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function quantile(x: AnyArray, q: Fractions, options?: unknown): unknown {
  return QUANTILE.run([x, q], options);
}
