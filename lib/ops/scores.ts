import {
  forAddon,
  isFloat16Array,
  isHostArray,
  type Float16ArrayLike,
  type HalfDType,
} from '../common/dtype.js';
import type { DeviceArray, Shape } from '../runtime/array.js';
import { Operation } from './operation.js';
import type { AnyArray, HostOptions, ResidentOptions } from './options.js';
import { array, type Convert } from './parameters.js';
import { joinQueries } from './queries.js';
import { DeviceTopk, type Topk } from './topk.js';

/**
 * How a vector is scored against a query. `'l2'` is the squared distance, and `'hamming'` counts the
 * bits that differ. For those two, the least is the best.
 */
export type Metric = 'dot' | 'cosine' | 'l2' | 'hamming';

/** Vectors or queries on the host. A `Uint8Array` holds packed bits, for `'hamming'`. */
export type HostVectors = Float32Array | Uint16Array | Float16ArrayLike | Int8Array | Uint8Array;

/** One query of exactly d numbers, a list of such queries, or one typed array with `queryCount`. */
export type HostQueries =
  | HostVectors
  | Float64Array
  | readonly number[]
  | readonly (HostVectors | Float64Array | readonly number[])[];

/** Vectors or queries on a device. `uint8` holds packed bits, for `'hamming'`. */
export type DeviceVectors = DeviceArray<'float32' | HalfDType | 'int8' | 'uint8'>;

/** Options of {@link scores}. */
export interface ScoresOptions {
  /** How a vector is scored against a query. The default is `'dot'`. */
  metric?: Metric | undefined;
  /** How many queries lie one after another in a typed array. Without it, the array is one query. */
  queryCount?: number | undefined;
}

/** Options of {@link nearest}. */
export interface NearestOptions extends ScoresOptions {
  /**
   * The rows to search, as bits, lowest first. Give one mask for all queries, which may be longer
   * than the rows need, or one for each query, starting a new 32-bit word. The other rows aren't
   * read.
   */
  mask?: Int32Array | Uint32Array | DeviceArray<'int32' | 'uint32'> | undefined;
}

type HostVectorsOptions<T extends HostVectors, Out> = HostOptions<T, Out> & {
  /** The shape of `vectors`, `[rows, d]`. */
  shape: Shape;
};

// The addon gets a Float16Array as bits, which it would otherwise take for the vectors' half type.
const kinds: Record<string, Convert> = {
  queries: (value, name, place) =>
    isHostArray(value) ? forAddon(value) : array(value, name, place),
  isFloat16Array,
};

const SCORES = new Operation('scores', { positional: ['vectors', 'queries', 'listed'], kinds });
const NEAREST = new Operation('nearest', {
  positional: ['vectors', 'k', 'queries', 'listed'],
  Result: DeviceTopk,
  kinds,
});

/**
 * The score of each row of `vectors`, which is `[rows, d]`, for each query: `[rows]` for one query,
 * and `[n, rows]` for n of them. Queries are `float32`, plain numbers, or of the vectors' dtype, and may
 * stay on the host. `topk` and `sample` take the result as it is.
 */
export function scores(
  vectors: DeviceVectors,
  queries: DeviceVectors | HostQueries,
  options?: ScoresOptions & ResidentOptions<DeviceArray<'float32'>>,
): DeviceArray<'float32'>;
export function scores<T extends HostVectors, Out extends Float32Array = Float32Array<ArrayBuffer>>(
  vectors: T,
  queries: HostQueries,
  options: ScoresOptions & HostVectorsOptions<T, Out>,
): NoInfer<Out>;
export function scores(vectors: AnyArray, queries: unknown, options?: unknown): unknown {
  return SCORES.run([vectors, ...joinQueries(queries, vectors)], options);
}

/**
 * For each query, the k rows of `vectors` with the best {@link scores}, exactly, and best first. Ties
 * go to the lower row, and NaN ranks last. Where fewer than k rows count, it ends in index −1.
 */
export function nearest<
  Out extends Topk<DeviceArray<'float32'>, DeviceArray<'int32'>> = DeviceTopk<'float32'>,
>(
  vectors: DeviceVectors,
  queries: DeviceVectors | HostQueries,
  k: number,
  options?: NearestOptions & ResidentOptions<Out>,
): NoInfer<Out>;
export function nearest<
  T extends HostVectors,
  Out extends Topk<Float32Array, Int32Array> = Topk<
    Float32Array<ArrayBuffer>,
    Int32Array<ArrayBuffer>
  >,
>(
  vectors: T,
  queries: HostQueries,
  k: number,
  options: NearestOptions & HostVectorsOptions<T, Out>,
): NoInfer<Out>;
export function nearest(
  vectors: AnyArray,
  queries: unknown,
  k: number,
  options?: unknown,
): unknown {
  return NEAREST.run([vectors, k, ...joinQueries(queries, vectors)], options);
}
