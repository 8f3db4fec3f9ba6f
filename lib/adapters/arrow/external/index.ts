export type { Compression, FileFormat } from './files/format.js';
export type { SortedFiles, SortFilesProgress } from './files/results.js';
export { sortFiles, type SortFilesOptions } from './files/sort-files.js';
export { startSortWorker, type SortWorker, type SortWorkerOptions } from './flow/worker.js';
export type { SpillOptions } from './options.js';
export { sortBatches, type SortBatchesOptions, type SpillProgress } from './sort-batches.js';
