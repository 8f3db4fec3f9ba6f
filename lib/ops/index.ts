export type { HostOptions, NanOrder, ResidentOptions } from './call.js';
export { gather } from './gather.js';
export {
  argsort,
  sort,
  sortPairs,
  type DevicePairs,
  type Pairs,
  type SortOptions,
} from './sort.js';
export { topk, type DeviceTopk, type Topk, type TopkOptions } from './topk.js';
