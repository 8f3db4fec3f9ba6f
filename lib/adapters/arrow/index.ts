// Sorts Apache Arrow tables, streams of batches, and files.
export type { SpillOptions } from './external/options.js';
export type { Compression, FileFormat } from './files/format.js';
export type { SortedFiles, SortFilesProgress } from './files/results.js';
export { startSortWorker, type SortWorker, type SortWorkerOptions } from './flow/worker.js';
export { sortBatches, type SortBatchesOptions, type SpillProgress } from './sort-batches.js';
export { sortFiles, type SortFilesOptions } from './sort-files.js';
export type { SortKey } from './sort-keys.js';
export { argsortTable, sortTable, takeTable, type RowIndices, type TableOptions } from './sort.js';
export { topkTable, type TopkTableOptions } from './topk.js';
export { uploadColumn, type DeviceColumn } from './upload.js';
