import { DeviceArray } from '../runtime/array.js';
import {
  dtypeForAddon,
  type DType,
  type DTypesOf,
  type HostArray,
  type Like,
} from '../common/dtype.js';
import { knownOptions } from '../common/options.js';
import { Resource } from '../runtime/resource.js';
import {
  Call,
  COMMON_OPTIONS,
  type AnyArray,
  type HostOptions,
  type NanOrder,
  type ResidentOptions,
  type SegmentOptions,
} from './call.js';

/** Options of {@link sort}, {@link argsort} and {@link sortPairs}. */
export interface SortOptions extends SegmentOptions {
  /** The default is false. Equal keys keep their input order either way. */
  descending?: boolean | undefined;
  nan?: NanOrder | undefined;
}

/** Sorted keys, and the values that moved with them. */
export interface Pairs<Keys, Values> {
  readonly keys: Keys;
  readonly values: Values;
}

/** The result of {@link sortPairs} on a device. */
export class DevicePairs<K extends DType = DType, V extends DType = DType> extends Resource {
  readonly keys: DeviceArray<K>;
  readonly values: DeviceArray<V>;

  /** @internal */
  constructor(keys: DeviceArray<K>, values: DeviceArray<V>) {
    super();
    this.keys = keys;
    this.values = values;
  }

  dispose(): void {
    this.keys.dispose();
    this.values.dispose();
  }
}

const OPTIONS = ['descending', 'nan', 'offsets', ...COMMON_OPTIONS] as const;
const PAIR_OPTIONS = ['valueDtype', ...OPTIONS] as const;

function sortOne(operation: 'sort' | 'argsort', x: AnyArray, options: unknown): unknown {
  const given = knownOptions(options, OPTIONS);
  const { out, descending, nan, offsets } = given;
  const call = new Call(x, 'x', given);
  // prettier-ignore
  const made = call.addon[operation](
    call.x, call.shape, call.dtype, call.stream, call.out(out), undefined, descending, nan,
    call.positions(offsets, 'offsets'),
  );
  return out ?? (operation === 'sort' ? call.values(made, x) : call.indices(made, x));
}

/**
 * Each row's elements in order, as `TypedArray.prototype.sort` gives them: −0 before +0, and every
 * NaN as the default quiet NaN. `out` may be `x`.
 */
export function sort<D extends DType>(
  x: DeviceArray<D>,
  options?: SortOptions & ResidentOptions<DeviceArray<D>>,
): DeviceArray<D>;
export function sort<T extends HostArray, Out extends HostArray = Like<T>>(
  x: T,
  options?: SortOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function sort(x: AnyArray, options?: unknown): unknown {
  return sortOne('sort', x, options);
}

/** The positions that put each row in order. It is stable, and holds −0 equal to +0. */
export function argsort(
  x: DeviceArray,
  options?: SortOptions & ResidentOptions<DeviceArray<'int32'>>,
): DeviceArray<'int32'>;
export function argsort<T extends HostArray, Out extends Int32Array = Int32Array<ArrayBuffer>>(
  x: T,
  options?: SortOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function argsort(x: AnyArray, options?: unknown): unknown {
  return sortOne('argsort', x, options);
}

/** Puts `keys` and `values` in the order of `argsort(keys)`. Both keep their own bits. */
export function sortPairs<
  K extends DType,
  V extends DType,
  Out extends Pairs<DeviceArray<K>, DeviceArray<V>> = DevicePairs<K, V>,
>(
  keys: DeviceArray<K>,
  values: DeviceArray<V>,
  options?: SortOptions & ResidentOptions<Out>,
): NoInfer<Out>;
export function sortPairs<
  K extends HostArray,
  V extends HostArray,
  Out extends Pairs<HostArray, HostArray> = Pairs<Like<K>, Like<V>>,
>(
  keys: K,
  values: V,
  options?: SortOptions & HostOptions<K, Out> & { valueDtype?: DTypesOf<V> | undefined },
): NoInfer<Out>;
export function sortPairs(keys: AnyArray, values: AnyArray, options?: unknown): unknown {
  const given = knownOptions(options, PAIR_OPTIONS);
  const { out, descending, nan, offsets, valueDtype } = given;
  const call = new Call(keys, 'keys', given);
  const outKeys = call.outMember(out, 'keys');
  const outValues = call.outMember(out, 'values');
  // prettier-ignore
  const made = call.addon.sortPairs(
    call.x, call.shape, call.dtype, call.stream, outKeys, outValues,
    descending, nan, call.positions(offsets, 'offsets'),
    call.array(values, 'values'), dtypeForAddon(values, valueDtype),
  ) as [unknown, unknown];
  if (out !== undefined) return out;
  const sortedKeys = call.values(made[0], keys);
  const sortedValues = call.values(made[1], values);
  return sortedKeys instanceof DeviceArray
    ? new DevicePairs(sortedKeys, sortedValues as DeviceArray)
    : { keys: sortedKeys, values: sortedValues };
}
