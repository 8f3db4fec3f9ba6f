// The table of operations, which gives the doctor, the bad-argument tests and the benchmark their
// cases. Each entry has the name of its function. common/operation.ts says what one holds.
export { argmax, argmin } from './argmax.js';
export { argsort } from './argsort.js';
export { sortBatches } from './arrow/sort-batches.js';
export { argsortTable, sortTable, topkTable } from './arrow/sort-table.js';
export { takeTable } from './arrow/take-table.js';
export { uploadColumn } from './arrow/upload-column.js';
export { cast } from './cast.js';
export { compare } from './compare.js';
export { cumsum } from './cumsum.js';
export { gather } from './gather.js';
export { argsortLarge, sortLarge, topkLarge } from './large.js';
export { lexsort } from './lexsort.js';
export { mergeTopk } from './merge-topk.js';
export { nonzero } from './nonzero.js';
export { quantile } from './quantile.js';
export { groupBy, rank, unique } from './runs.js';
export { next } from './sampling/next.js';
export { sample } from './sampling/sample.js';
export { searchsorted } from './searchsorted.js';
export { tokenLogprobs } from './sampling/token-logprobs.js';
export { verify } from './sampling/verify.js';
export { sort } from './sort.js';
export { sortPairs } from './sort-pairs.js';
export { mean, sum } from './sum.js';
export { take } from './take.js';
export { topk } from './topk.js';
