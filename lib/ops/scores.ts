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
import { DeviceTopk, type Topk } from './topk.js';

/**
 * How a vector is scored against a query. `'l2'` is the squared distance, and `'hamming'` counts the
 * bits that differ. For those two, the least is the best.
 */
export type Metric = 'dot' | 'cosine' | 'l2' | 'hamming';

/** Vectors or queries on the host. A `Uint8Array` holds packed bits, for `'hamming'`. */
export type HostVectors = Float32Array | Uint16Array | Float16ArrayLike | Int8Array | Uint8Array;

/** Vectors or queries on a device. `uint8` holds packed bits, for `'hamming'`. */
export type DeviceVectors = DeviceArray<'float32' | HalfDType | 'int8' | 'uint8'>;

/** Options of {@link scores}. */
export interface ScoresOptions {
  /** The default is `'dot'`. */
  metric?: Metric | undefined;
}

/** Options of {@link nearest}. */
export interface NearestOptions extends ScoresOptions {
  /**
   * The rows that count, as bits, lowest first: one set for all queries, or one for each, starting
   * a new word. The other rows aren't read.
   */
  mask?: Int32Array | Uint32Array | DeviceArray<'int32' | 'uint32'> | undefined;
}

type HostVectorsOptions<T extends HostVectors, Out> = HostOptions<T, Out> & { shape: Shape };

// The addon gets a Float16Array as bits, which it would otherwise take for the vectors' half type.
const kinds: Record<string, Convert> = {
  queries: (value, name, place) =>
    isHostArray(value) ? forAddon(value) : array(value, name, place),
  isFloat16Array,
};

const SCORES = new Operation('scores', { positional: ['vectors', 'queries'], kinds });
const NEAREST = new Operation('nearest', {
  positional: ['vectors', 'queries', 'k'],
  Result: DeviceTopk,
  kinds,
});

/**
 * The score of each row of `vectors`, which is `[rows, d]`, for each query: `[rows]` for queries of
 * shape `[d]`, and `[n, rows]` for `[n, d]`. Queries are `float32` or have the vectors' dtype, and may
 * stay on the host. `topk` and `sample` take the result as it is.
 */
export function scores(
  vectors: DeviceVectors,
  queries: DeviceVectors | HostVectors,
  options?: ScoresOptions & ResidentOptions<DeviceArray<'float32'>>,
): DeviceArray<'float32'>;
export function scores<T extends HostVectors, Out extends Float32Array = Float32Array<ArrayBuffer>>(
  vectors: T,
  queries: HostVectors,
  options: ScoresOptions & HostVectorsOptions<T, Out>,
): NoInfer<Out>;
export function scores(vectors: AnyArray, queries: AnyArray, options?: unknown): unknown {
  return SCORES.run([vectors, queries], options);
}

/**
 * For each query, the k rows of `vectors` with the best {@link scores}, exactly, and best first. Ties
 * go to the lower row, and NaN ranks last. Where fewer than k rows count, it ends in index −1.
 */
export function nearest<
  Out extends Topk<DeviceArray<'float32'>, DeviceArray<'int32'>> = DeviceTopk<'float32'>,
>(
  vectors: DeviceVectors,
  queries: DeviceVectors | HostVectors,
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
  queries: HostVectors,
  k: number,
  options: NearestOptions & HostVectorsOptions<T, Out>,
): NoInfer<Out>;
export function nearest(
  vectors: AnyArray,
  queries: AnyArray,
  k: number,
  options?: unknown,
): unknown {
  return NEAREST.run([vectors, queries, k], options);
}
