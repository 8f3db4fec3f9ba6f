export type {
  AxisOptions,
  HostOptions,
  HostPositions,
  NanOrder,
  PositionDType,
  Positions,
  ResidentOptions,
  SegmentOptions,
} from './options.js';
export { cast } from './cast.js';
export { compare, type CompareOptions, type Comparison } from './compare.js';
export { gather, take } from './gather.js';
export { lexsort, type LexsortOptions } from './lexsort.js';
export { argmax, argmin, mean, sum, type ArgOptions, type MeanOf, type SumOf } from './reduce.js';
export { cumsum, type CumsumOptions } from './scan.js';
export {
  nearest,
  scores,
  type DeviceVectors,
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
