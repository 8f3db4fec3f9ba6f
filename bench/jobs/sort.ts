import { fresh } from '../../lib/verify/inputs.js';
import { ON_DELAYS } from '../flights.js';
import type { Job, Jobs } from '../job.js';
import { faster, ours, within } from '../targets.js';
import { evenSegments, HOSTILE_PATTERNS, SORT_OF_A_COPY, THREE_WIDTHS } from './inputs.js';

const LONG = 2 ** 24;
const WIDE_TYPES = ['float32', 'float64', 'int64'] as const;

/** Hostile data may cost a little more than it did in the release. */
function onAllData(job: Job): Job[] {
  const targets = [within(1.25, 'release')];
  return [job, ...HOSTILE_PATTERNS.map((data) => ({ ...job, data, targets }))];
}

export const SORT_JOBS: Jobs = {
  // prettier-ignore
  argsort: [
    ...onAllData({ rows: 65_536, width: 256, targets: [faster(1.7, 'release')] }),
    ...onAllData({ rows: 16_384, width: 1024, targets: [faster(2, 'release')] }),
    ...onAllData({ rows: 2048, width: 8800, targets: [faster(4, 'cub')] }),
    ...onAllData({ width: 151_936, targets: [faster(2.2, 'cub')] }),
    ...onAllData({ rows: 64, width: 151_936, targets: [faster(3.3, 'cub')] }),
    ...onAllData({ width: LONG, targets: [faster(1.7, 'cub')] }),
    { width: LONG, dtype: 'float64', targets: [faster(2, 'cub')] },
    { width: LONG, dtype: 'int64', targets: [faster(2, 'cub')] },
    { width: LONG, dtype: 'int32', data: 'below-200', targets: [faster(3.5, 'release')] },
    { width: LONG, dtype: 'int32', data: 'below-60000', targets: [faster(1.8, 'release')] },
    { width: LONG, dtype: 'float64', data: 'below-200', targets: [faster(2.5, 'release')] },
    { width: LONG, dtype: 'int64', data: 'below-1000000' },
    { rows: 8, width: 151_936 },
    { rows: 256, width: 151_936 },
    { rows: 64, width: 131_072 },
    { rows: 4096, width: 1024 },
    { rows: 2 ** 20, width: 32 },
    { width: 2 ** 28 },
    { width: LONG, ragged: true },
    ...THREE_WIDTHS.map((size): Job => (
      { ...size, variant: 'as segments', args: (x) => [x.flat(), evenSegments(x)], targets: [within(2, ours('rows', {}))] }
    )),
    ...WIDE_TYPES.map((dtype): Job => ({ on: 'cpu', width: 1e7, dtype })),
    { on: 'cpu', width: 100, peers: [SORT_OF_A_COPY] },
    ON_DELAYS,
  ],
  sort: [
    { width: LONG },
    ...WIDE_TYPES.flatMap((dtype): Job[] => [
      { on: 'cpu', width: 1e7, dtype },
      // vqsort sorts in place, on one thread.
      { on: 'cpu', width: 1e7, dtype, threads: 1, out: true, peers: ['vqsort'] },
    ]),
    { on: 'cpu', width: 100, peers: [SORT_OF_A_COPY] },
    ON_DELAYS,
  ],
  sortPairs: [{ width: 2 ** 22 }, { on: 'cpu', width: 1e6 }],
  lexsort: [
    { width: 2 ** 22 },
    {
      width: LONG,
      dtype: 'int32',
      data: 'below-200',
      variant: 'and a range of 2,000',
      args: (x) => [[x, fresh('below-2000', 'int32', x.shape)], {}],
      targets: [faster(3, 'release')],
    },
    { on: 'cpu', width: 1e6 },
  ],
};
