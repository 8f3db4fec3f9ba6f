// Sorts Apache Arrow tables.
export type { SortKey } from './order.js';
export { argsortTable, sortTable, takeTable, type RowIndices, type TableOptions } from './sort.js';
export { topkTable, type TopkTableOptions } from './topk.js';
export { uploadColumn, type DeviceColumn } from './upload.js';
export * from './external/index.js';
