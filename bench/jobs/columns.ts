import { sortedRows } from '../../lib/verify/cases/searchsorted.js';
import { fresh, Tensor } from '../../lib/verify/inputs.js';
import type { Arguments } from '../../lib/verify/operation.js';
import { flightsTable, ON_DELAYS } from '../flights.js';
import type { Job, Jobs } from '../job.js';
import { faster, nearNeighbour } from '../targets.js';
import { inGroups, TAILS_BY_GROUP } from './by-group.js';
import { evenSegments } from './inputs.js';

const LONG = 2 ** 24;
const ON_CPU = { on: 'cpu', width: 1e7 } as const;
const NARROW_RANGE = { width: LONG, dtype: 'int32', data: 'below-200' } as const;
const REDUCTIONS: Job[] = [{ width: 2 ** 26 }, { rows: 2 ** 18, width: 256 }, ON_CPU];

function besideCopy(...jobs: Job[]): Job[] {
  return jobs.map((job) => ({ ...job, peers: ['copy'] }));
}

/** The flights' origins as codes in alphabetical order, and their delays. */
async function delaysByOrigin(delay: Tensor): Promise<Arguments> {
  const origins = (await flightsTable(['origin'])).columns.origin as string[];
  const codes = new Map([...new Set(origins)].toSorted().map((name, code) => [name, code]));
  return [[new Tensor(Int32Array.from(origins, (name) => codes.get(name)!)), delay.flat()], {}];
}

function searchingFor(count: number): Job['args'] & {} {
  return (x) => [sortedRows(x), fresh('normal', x.dtype, [count]), {}];
}

// prettier-ignore
export const COLUMN_JOBS: Jobs = {
  sum: REDUCTIONS,
  mean: REDUCTIONS,
  argmax: REDUCTIONS,
  argmin: REDUCTIONS,
  cumsum: besideCopy(...REDUCTIONS),
  cast: besideCopy(
    { width: LONG },
    { width: LONG, dtype: 'int32' },
    { width: LONG, variant: 'to float16', args: (x) => [x, 'float16', {}] },
    ON_CPU,
  ),
  compare: [{ width: LONG }, ON_CPU],
  nonzero: [{ width: 2 ** 19, dtype: 'uint32' }, { on: 'cpu', width: 312_500, dtype: 'uint32' }],
  gather: [{ width: LONG }, ON_CPU],
  take: besideCopy({ rows: 2 ** 14, width: 1024 }, { on: 'cpu', rows: 10_000, width: 1000 }),
  quantile: [
    { width: LONG },
    { width: LONG, variant: 'three quantiles', args: (x) => [x, [0.5, 0.9, 0.99], {}], peers: ['torch'] },
    { width: LONG, variant: 'as one segment', args: (x) => [x.flat(), 0.5, evenSegments(x)], targets: [nearNeighbour('a row', {})] },
    ON_CPU,
  ],
  searchsorted: [
    { width: 1024, variant: '2^24 values', args: searchingFor(LONG), peers: ['torch'] },
    { width: LONG },
    { on: 'cpu', width: 1024, variant: '10M values', args: searchingFor(1e7) },
    ON_CPU,
  ],
  unique: [
    { width: LONG, data: '100000-values' },
    { width: LONG, data: '100000-values', dtype: 'int32' },
    { ...NARROW_RANGE, targets: [faster(5, 'release')] },
    { ...ON_CPU, data: '100000-values' },
  ],
  groupBy: [
    { width: 2 ** 22, data: '1000-values' },
    { ...NARROW_RANGE, targets: [faster(4, 'release')] },
    { width: LONG, variant: 'and three quantiles of 1,000 groups', args: (x, given) => inGroups(x, 1000, given), pipeline: TAILS_BY_GROUP, peers: ['torch'] },
    { ...ON_DELAYS, variant: 'and three quantiles by origin', args: delaysByOrigin, pipeline: TAILS_BY_GROUP, peers: ['duckdb'] },
  ],
  rank: [{ width: 2 ** 22 }, { ...NARROW_RANGE, targets: [faster(3, 'release')] }, ON_CPU],
};
