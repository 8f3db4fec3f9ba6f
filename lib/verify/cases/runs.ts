// groupBy, unique and rank.
import * as ops from '../../ops/index.js';
import type { Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import {
  referenceGroupBy,
  referenceRank,
  referenceUnique,
  verifyGroups,
  verifyRanks,
  type RankArgs,
} from '../reference/runs.js';
import type { LexsortOptions } from '../reference/sort.js';
import { fixedBits, fixedNumbers, KEY_TYPES, SEGMENTS, withNulls } from './fixed.js';

export const groupBy: OperationSpec<
  [columns: Tensor[], options: LexsortOptions & { size?: number }]
> = {
  call: ops.groupBy,
  reference: referenceGroupBy,

  *checks(onGpu) {
    for (const dtype of KEY_TYPES) {
      yield { variant: 'few groups', args: [[fixedNumbers(dtype, [301], 9)], { size: 9 }] };
      if (onGpu) {
        yield { algorithm: 'rangeSort', args: [[fixedNumbers(dtype, [9001], 120)], { size: 120 }] };
      }
      const columns = [fixedNumbers(dtype, [5001], 50), fixedNumbers('int32', [5001], 7)];
      yield { args: [columns, { descending: [false, true] }] };
    }
    const columns = [withNulls(fixedNumbers('int32', [5001], 7), 99), fixedBits('int8', [5001])];
    yield { variant: 'nulls', args: [columns, {}] };
  },

  bench: {
    args: (x) => [[x.flat()], {}],
    verify: verifyGroups,
  },
};

export const unique: OperationSpec<[x: Tensor, options: { inverse?: boolean }]> = {
  call: ops.unique,

  reference: referenceUnique,

  *checks() {
    for (const dtype of [...KEY_TYPES, 'float64'] as const)
      yield { args: [fixedBits(dtype, [5001]), {}] };
    yield { variant: 'inverse', args: [fixedBits('float32', [5001]), { inverse: true }] };
    yield { variant: 'nulls', args: [withNulls(fixedBits('float32', [5001])), {}] };
  },

  bench: {
    args: (x) => [x.flat(), {}],
  },
};

export const rank: OperationSpec<RankArgs> = {
  call: ops.rank,

  reference: referenceRank,

  *checks(onGpu) {
    for (const dtype of onGpu ? KEY_TYPES : []) {
      yield { algorithm: 'rangeSort', args: [fixedNumbers(dtype, [9001], 120), {}] };
    }
    yield { args: [fixedNumbers('float32', [7, 701], 300), { descending: true }] };
    yield { variant: 'nulls', args: [withNulls(fixedBits('int8', [7, 701])), { ties: 'max' }] };
    for (const ties of ['max', 'dense', 'ordinal'] as const) {
      const x = fixedNumbers('int32', [SEGMENTS.length], 300);
      yield { variant: `${ties} in segments`, args: [x, { ties, offsets: SEGMENTS.offsets }] };
    }
  },

  bench: {
    args: (x) => [x, {}],
    verify: verifyRanks,
  },
};
