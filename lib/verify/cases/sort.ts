import { sort as call } from '../../ops/index.js';
import { sortChecks, type SortArgs } from './argsort.js';
import {
  faster,
  FLIGHTS,
  growthWithin,
  segmentsOf,
  sixFloats,
  SORT_OF_A_COPY,
  within,
  type Data,
  type Job,
  type Operation,
} from './common/index.js';

export function referenceSort(...[x, options]: SortArgs): Data {
  const sorted = x.values.slice();
  for (const { start, end } of segmentsOf(x, options)) {
    const row = sorted.subarray(start, end).sort();
    if (!options.descending) continue;
    const firstNan = options.nan === 'last' ? row.findIndex((value) => Number.isNaN(value)) : -1;
    row.subarray(0, firstNan === -1 ? row.length : firstNan).reverse();
  }
  return sorted;
}

const onCpu = [faster(12, 'javascript'), faster(2, 'polars'), faster(2, 'duckdb')];

export const sort: Operation<SortArgs> = {
  call,
  examples: () => [[sixFloats(), { descending: true, nan: 'last', offsets: [0, 2, 6] }]],
  reference: referenceSort,
  checks: sortChecks,

  bench: {
    args: (x) => [x, {}],
    jobs: [
      { width: 2 ** 24 },
      ...(['float32', 'float64', 'int64'] as const).flatMap((dtype): Job<SortArgs>[] => [
        { on: 'cpu', width: 1e7, dtype, targets: [...onCpu, growthWithin(1.4, 1e7)] },
        // vqsort sorts in place, on one thread.
        { on: 'cpu', width: 1e7, dtype, threads: 1, out: true, targets: [within(1.25, 'vqsort')] },
      ]),
      { on: 'cpu', width: 100, targets: [faster(1, SORT_OF_A_COPY)] },
      { on: 'cpu', width: FLIGHTS, dtype: 'int64', data: 'flights delay' },
    ],
  },
};
