import { fixedMask } from '../../lib/verify/cases/fixed.js';
import { Tensor } from '../../lib/verify/inputs.js';
import { ON_DELAYS } from '../flights.js';
import type { Job, Jobs } from '../job.js';
import { nearNeighbour, ours } from '../targets.js';
import { evenSegments, HOSTILE_PATTERNS, SORT_OF_A_COPY, THREE_WIDTHS } from './inputs.js';

/** A job on normal data, and again on each hostile pattern. */
function onAllData(job: Job): Job[] {
  return [job, ...HOSTILE_PATTERNS.map((data) => ({ ...job, data }))];
}

function ofVocabulary(rows: number): Job[] {
  const job = { rows, width: 151_936, k: 50 };
  return [...onAllData(job), { ...job, dtype: 'float16' }, { ...job, dtype: 'bfloat16' }];
}

/** What the indexer of a sparse attention keeps. */
function ofIndexer(rows: number, width: number): Job[] {
  const job = { rows, width, k: 2048, sorted: false };
  return [...onAllData(job), { ...job, dtype: 'bfloat16' }];
}

const WIDE_BUFFER = { rows: 64, width: 262_144, k: 2048, sorted: false };

export const TOPK_JOBS: Jobs = {
  // prettier-ignore
  topk: [
    ...[1, 8, 64, 256].flatMap(ofVocabulary),
    ...ofIndexer(1, 131_072),
    ...ofIndexer(64, 131_072),
    ...ofIndexer(2048, 8800),
    { ...WIDE_BUFFER, variant: 'with a width of 4,096', args: (x) => [x, 2048, { sorted: false, width: 4096 }] },
    { ...WIDE_BUFFER, variant: 'with lengths of 4,096', args: (x) => [x, 2048, { sorted: false, lengths: new Tensor(new Int32Array(x.rows).fill(4096)) }] },
    ...onAllData({ rows: 4096, width: 1024, k: 32 }),
    ...onAllData({ rows: 65_536, width: 256, k: 8 }),
    ...onAllData({ rows: 65_536, width: 256, k: 8, dtype: 'bfloat16' }),
    ...onAllData({ rows: 2 ** 20, width: 32, k: 4 }),
    ...onAllData({ width: 2 ** 24, k: 1000 }),
    ...onAllData({ width: 2 ** 28, k: 1000 }),
    ...[64, 256].map((width) => ({ rows: 2 ** 24 / width, width, k: 32, targets: [nearNeighbour('k = 16', { k: 16 })] })),
    ...THREE_WIDTHS.flatMap((size): Job[] => [
      { ...size, k: 8 },
      { ...size, k: 8, variant: 'as segments', args: (x) => [x.flat(), 8, evenSegments(x)], peers: [ours('rows', {})] },
    ]),
    { width: 2 ** 24, k: 100, variant: 'with a mask', args: (x) => [x, 100, { mask: fixedMask(1, x.width) }], peers: ['torch'] },
    { on: 'cpu', width: 151_936, k: 50 },
    { on: 'cpu', width: 1e7, k: 100 },
    { on: 'cpu', width: 100, k: 10, peers: [SORT_OF_A_COPY] },
    { ...ON_DELAYS, k: 100 },
  ],
};
