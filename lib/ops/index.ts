export type { HostOptions, NanOrder, Positions, ResidentOptions, SegmentOptions } from './call.js';
export { gather } from './gather.js';
export { lexsort, type LexsortOptions } from './lexsort.js';
export {
  argmax,
  argmin,
  cumsum,
  mean,
  sum,
  type CumsumOptions,
  type MeanOf,
  type SumOf,
} from './reduce.js';
export {
  argsort,
  sort,
  sortPairs,
  type DevicePairs,
  type Pairs,
  type SortOptions,
} from './sort.js';
export { topk, type DeviceTopk, type Topk, type TopkOptions } from './topk.js';
