import { fixedBits, fixedMask } from '../../../lib/verify/cases/fixed.js';
import { twoParts } from '../../../lib/verify/cases/merge-topk.js';
import { withK } from '../../../lib/verify/cases/nearest.js';
import { fixedSearch } from '../../../lib/verify/cases/scores.js';
import { sortedRows } from '../../../lib/verify/cases/searchsorted.js';
import { DEVICE, Tensor } from '../../../lib/verify/inputs.js';

export const sixFloats = (shape = [6]) => new Tensor(Float32Array.of(3, 1, 2, 6, 5, 4), shape);

export const ints = (...values) => new Tensor(Int32Array.from(values));

const offsets = [0, 2, 6];
const order = { descending: true, nan: 'last', offsets };
const mask = fixedMask(1, 6);
const sorting = () => [[sixFloats(), { ...order }]];
const summing = () => [[sixFloats(), { offsets, mask }]];
const choosing = () => [[sixFloats(), { offsets, mask, nan: 'last' }]];
const byColumns = () => [[[sixFloats(), sixFloats()], { descending: [true, false], nan: 'last' }]];
const large = () => ({
  devices: [DEVICE],
  nan: 'last',
  onProgress() {},
  signal: new AbortController().signal,
});
const sortingLarge = () => [[sixFloats(), { ...large(), descending: true }]];

export const ARRAY_EXAMPLES = {
  argmax: choosing,
  argmin: choosing,
  argsort: sorting,
  argsortLarge: sortingLarge,
  cast: () => [[sixFloats(), 'int16', {}]],
  compare: () => [
    [sixFloats(), '<', 4, { and: fixedMask(1, 6) }],
    [sixFloats(), '==', sixFloats(), { or: fixedMask(1, 6) }],
  ],
  cumsum: () => [[sixFloats(), { offsets, exclusive: true }]],
  gather: () => [[sixFloats(), ints(5, -1, 0), {}]],
  groupBy: byColumns,
  lexsort: byColumns,
  mean: summing,
  mergeTopk: () => [[twoParts(sixFloats()), 1, { largest: true }]],
  nearest: () => [withK(fixedSearch('float32', 3, 2, 'l2'), 2, fixedMask(1, 101))],
  nonzero: () => [[fixedMask(1, 64), {}]],
  quantile: () => [[sixFloats(), [0.5, 1], { method: 'lower', nan: 'omit', offsets, mask }]],
  rank: () => [[sixFloats(), { ties: 'max', mask, ...order }]],
  scores: () => [fixedSearch('float32', 3, 2, 'cosine')],
  searchsorted: () => [[sortedRows(sixFloats()), sixFloats(), { side: 'right' }]],
  sort: sorting,
  sortLarge: sortingLarge,
  sortPairs: () => [[sixFloats(), fixedBits('int32', [6]), { ...order }]],
  sum: summing,
  take: () => [[sixFloats([3, 2]), ints(2, -1), {}]],
  topk: () => [
    [sixFloats(), 2, { largest: true, sorted: true, nan: 'last', width: 5, lengths: [3] }],
    [sixFloats(), 2, { offsets, mask: fixedMask(1, 6), axis: 0 }],
  ],
  topkLarge: () => [[sixFloats(), 2, { ...large(), largest: true }]],
  unique: () => [[sixFloats(), { inverse: true, mask }]],
  validity: () => [[sixFloats(), {}]],
};
