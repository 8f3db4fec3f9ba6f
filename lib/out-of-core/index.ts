/**
 * Sorts and top-k of arrays that are larger than a device, imported from `hipsort`.
 *
 * @module large-arrays
 */
export { mergeTopk, type MergeTopkOptions, type TopkPart } from './merge-topk.js';
export type { LargeOptions, Progress } from './options.js';
export { argsortLarge, sortLarge, type SortLargeOptions } from './sort.js';
export { topkLarge, type TopkLargeOptions } from './topk.js';
