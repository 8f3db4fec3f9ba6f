/**
 * The operations on arrays, imported from `hipsort`. Each runs at once on typed arrays, and is
 * queued on `DeviceArray`s. A row is a run of elements along the last axis. An element counts
 * unless it is a null, padding, or left out by a `mask`.
 *
 * @module operations
 */
export type {
  AxisOptions,
  HostOptions,
  HostPositions,
  MaskOptions,
  NanOrder,
  PositionDType,
  Positions,
  ResidentOptions,
  SegmentOptions,
} from './options.js';
export { cast } from './cast.js';
export { compare, type CompareOptions, type Comparison } from './compare.js';
export type { DeviceCounted, ExactOptions, SizeOptions } from './counted.js';
export { gather, take } from './gather.js';
export { lexsort, type HostColumnsOptions, type LexsortOptions } from './lexsort.js';
export { nonzero, type DeviceNonzero, type Nonzero } from './nonzero.js';
export { quantile, type QuantileOptions } from './quantile.js';
export { argmax, argmin, mean, sum, type ArgOptions, type MeanOf, type SumOf } from './reduce.js';
export {
  groupBy,
  rank,
  unique,
  type DeviceGroups,
  type DeviceUnique,
  type Groups,
  type RankOptions,
  type Unique,
  type UniqueOptions,
} from './runs.js';
export { cumsum, type CumsumOptions } from './scan.js';
export { searchsorted, type SearchsortedOptions } from './searchsorted.js';
export {
  nearest,
  scores,
  type DeviceVectors,
  type HostQueries,
  type HostVectors,
  type Metric,
  type NearestOptions,
  type ScoresOptions,
} from './scores.js';
export {
  argsort,
  sort,
  sortPairs,
  type DevicePairs,
  type Pairs,
  type SortOptions,
} from './sort.js';
export { topk, type DeviceTopk, type Topk, type TopkOptions } from './topk.js';
export { validity } from './validity.js';
