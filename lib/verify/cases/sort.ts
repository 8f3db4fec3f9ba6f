import { sort as call } from '../../ops/index.js';
import type { Operation } from '../operation.js';
import { referenceSort, type SortArgs } from '../reference/sort.js';
import { sortChecks } from './argsort.js';

export const sort: Operation<SortArgs> = {
  call,
  reference: referenceSort,
  checks: sortChecks,

  bench: {
    args: (x) => [x, {}],
  },
};
