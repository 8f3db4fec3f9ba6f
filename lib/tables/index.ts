/**
 * Sorts of Apache Arrow tables, streams of batches and files, imported from `hipsort/arrow`.
 *
 * @module arrow
 */
export type { SpillOptions } from './external/options.js';
export type { Compression, FileFormat } from './files/format.js';
export type { SortedFiles, SortFilesProgress } from './files/results.js';
export { startSortWorker, type SortWorker, type SortWorkerOptions } from './distributed/worker.js';
export {
  sortBatches,
  type SortBatchesOptions,
  type SpillProgress,
} from './external/sort-batches.js';
export { sortFiles, type SortFilesOptions } from './sort-files.js';
export type { SortKey } from './memory/sort-keys.js';
export {
  argsortTable,
  sortTable,
  takeTable,
  type RowIndices,
  type TableOptions,
} from './memory/sort.js';
export { topkTable, type TopkTableOptions } from './memory/topk.js';
export { uploadColumn, type DeviceColumn } from './memory/upload.js';
