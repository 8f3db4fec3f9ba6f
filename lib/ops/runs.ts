// groupBy, unique and rank: what follows from the runs of ties in sorted order.
import type { DType, HostArray, Like } from '../common/dtype.js';
import type { DeviceArray } from '../runtime/array.js';
import { DeviceCounted, runCounted, type ExactOptions, type SizeOptions } from './counted.js';
import type { HostColumnsOptions, LexsortOptions } from './lexsort.js';
import { Operation } from './operation.js';
import type {
  AnyArray,
  HostOptions,
  MaskOptions,
  NanOrder,
  ResidentOptions,
  SegmentOptions,
} from './options.js';

type Int32s = Int32Array<ArrayBuffer>;

/** Groups of equal rows, in sorted order. */
export interface Groups {
  /** The row numbers in sorted order, as `lexsort` gives them. */
  readonly order: Int32s;
  /** `count` + 1 positions that cut `order` into the groups. */
  readonly offsets: Int32s;
  /** Each group's lowest row number. */
  readonly first: Int32s;
  /** Each group's size. */
  readonly counts: Int32s;
  /** The number of groups. */
  readonly count: number;
}

/** The result of {@link groupBy} on a device. */
export class DeviceGroups extends DeviceCounted {
  /** The row numbers in sorted order, as `lexsort` gives them. */
  declare readonly order: DeviceArray<'int32'>;
  /** `count` + 1 positions that cut `order` into the groups. */
  declare readonly offsets: DeviceArray<'int32'>;
  /** Each group's lowest row number. */
  declare readonly first: DeviceArray<'int32'>;
  /** Each group's size. */
  declare readonly counts: DeviceArray<'int32'>;
}

/** Distinct values, and how often each occurs. */
export interface Unique<Values> {
  /** The distinct values, ascending. */
  readonly values: Values;
  /** How often each value occurs. */
  readonly counts: Int32s;
  /** With `inverse: true`, each element's position in `values`, or −1 if it doesn't count. */
  readonly inverse?: Int32s;
  /** The number of distinct values. */
  readonly count: number;
}

/** The result of {@link unique} on a device. */
export class DeviceUnique<D extends DType = DType> extends DeviceCounted {
  /** The distinct values, ascending. */
  declare readonly values: DeviceArray<D>;
  /** How often each value occurs. */
  declare readonly counts: DeviceArray<'int32'>;
  /** With `inverse: true`, each element's position in `values`, or −1 if it doesn't count. */
  declare readonly inverse?: DeviceArray<'int32'>;
}

/** Options of {@link unique}. */
export interface UniqueOptions extends MaskOptions {
  /** Also gives each element's position among the distinct values. The default is false. */
  inverse?: boolean | undefined;
}

/** Options of {@link rank}. */
export interface RankOptions extends SegmentOptions, MaskOptions {
  /**
   * Ties share their lowest rank (`'min'`, the default), their highest (`'max'`), or one that
   * leaves no gap (`'dense'`). With `'ordinal'` they get consecutive ranks, in the input's order.
   */
  ties?: 'min' | 'max' | 'dense' | 'ordinal' | undefined;
  /** Gives rank 1 to the greatest. The default is false. */
  descending?: boolean | undefined;
  /** Where NaN goes. By default it is the greatest value. */
  nan?: NanOrder | undefined;
}

const GROUP_BY = new Operation('groupBy', {
  positional: ['columns'],
  first: 'arrays',
  Result: DeviceGroups,
});
const UNIQUE = new Operation('unique', { positional: ['x'], Result: DeviceUnique });
const RANK = new Operation('rank', { positional: ['x'] });

/**
 * Sorts the rows of flat columns, and cuts that order into groups. All NaNs are equal, as are −0 and +0,
 * and all nulls. Padding is in no group.
 */
export function groupBy(
  columns: readonly DeviceArray[],
  options?: LexsortOptions & SizeOptions<DeviceGroups>,
): DeviceGroups;
export function groupBy(columns: readonly HostArray[], options?: HostColumnsOptions): Groups;
export function groupBy(columns: readonly AnyArray[], options?: unknown): unknown {
  return runCounted(GROUP_BY, columns, options);
}

/** The distinct values of a flat array, ascending. Each has the bits of its first occurrence. */
export function unique<D extends DType>(
  x: DeviceArray<D>,
  options: UniqueOptions & Record<'inverse', true> & SizeOptions<DeviceUnique<D>>,
): DeviceUnique<D> & Record<'inverse', DeviceArray<'int32'>>;
export function unique<D extends DType>(
  x: DeviceArray<D>,
  options?: UniqueOptions & SizeOptions<DeviceUnique<D>>,
): DeviceUnique<D>;
export function unique<T extends HostArray>(
  x: T,
  options: UniqueOptions & Record<'inverse', true> & ExactOptions<T>,
): Required<Unique<Like<T>>>;
export function unique<T extends HostArray>(
  x: T,
  options?: UniqueOptions & ExactOptions<T>,
): Unique<Like<T>>;
export function unique(x: AnyArray, options?: unknown): unknown {
  return runCounted(UNIQUE, x, options);
}

/**
 * Each element's rank in its row or segment, from 1. It is 0 outside every segment, and for an element
 * that doesn't count.
 */
export function rank(
  x: DeviceArray,
  options?: RankOptions & ResidentOptions<DeviceArray<'int32'>>,
): DeviceArray<'int32'>;
export function rank<T extends HostArray, Out extends Int32Array = Int32s>(
  x: T,
  options?: RankOptions & HostOptions<T, Out>,
): NoInfer<Out>;
export function rank(x: AnyArray, options?: unknown): unknown {
  return RANK.run([x], options);
}
