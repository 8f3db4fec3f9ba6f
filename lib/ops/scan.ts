import type { DType, DTypeOf, DTypesOf, HostArray, TypedArrays } from '../common/dtype.js';
import type { DeviceArray } from '../runtime/array.js';
import { Operation } from './operation.js';
import type {
  AnyArray,
  AxisOptions,
  HostOptions,
  ResidentOptions,
  SegmentOptions,
} from './options.js';
import type { SumOf } from './reduce.js';

/** Options of {@link cumsum}. */
export interface CumsumOptions extends AxisOptions, SegmentOptions {
  /** Leaves each element out of its own sum. The default is false. */
  exclusive?: boolean | undefined;
}

const CUMSUM = new Operation('cumsum', { positional: ['x'] });

/** Running sums along each row. Floats add up in float64. */
export function cumsum<D extends DType>(
  x: DeviceArray<D>,
  options?: CumsumOptions & ResidentOptions<DeviceArray<SumOf<D>>>,
): DeviceArray<SumOf<D>>;
export function cumsum<
  T extends HostArray,
  D extends DTypesOf<T> = DTypeOf<T>,
  Out extends HostArray = TypedArrays<ArrayBuffer>[SumOf<D>],
>(
  x: T,
  options?: CumsumOptions &
    HostOptions<T, Out> & {
      /** The input's dtype, which decides the result's. */
      dtype?: D | undefined;
    },
): NoInfer<Out>;
export function cumsum(x: AnyArray, options?: unknown): unknown {
  return CUMSUM.run([x], options);
}
