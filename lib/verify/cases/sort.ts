import { sort as call } from '../../ops/index.js';
import type { OperationSpec } from '../operation.js';
import { referenceSort, type SortArgs } from '../reference/sort.js';
import { sortChecks } from './argsort.js';
import { fixedBits, KEY_TYPES, SEGMENTS, withNulls } from './fixed.js';

export const sort: OperationSpec<SortArgs> = {
  call,
  reference: referenceSort,

  *checks(onGpu) {
    yield* sortChecks(onGpu);
    for (const dtype of KEY_TYPES) {
      const x = withNulls(fixedBits(dtype, [SEGMENTS.length]));
      yield { variant: 'nulls', args: [x, { offsets: SEGMENTS.offsets }] };
    }
  },

  bench: {
    args: (x) => [x, {}],
  },
};
