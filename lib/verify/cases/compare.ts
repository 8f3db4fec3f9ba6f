import { compare as call } from '../../ops/index.js';
import type { OperationSpec } from '../operation.js';
import { referenceCompare, type CompareArgs } from '../reference/columns.js';
import { fixedBits, fixedMask, KEY_TYPES, withNulls } from './fixed.js';

export const compare: OperationSpec<CompareArgs> = {
  call,

  reference: referenceCompare,

  *checks() {
    for (const dtype of KEY_TYPES) {
      const [x, other] = [fixedBits(dtype, [3, 5001]), fixedBits(dtype, [3, 5001], 1)];
      yield { args: [x, '>=', 0.1, { and: fixedMask(3, 5001) }] };
      yield { variant: 'two arrays', args: [x, '<', other, { or: fixedMask(3, 5001) }] };
    }
    yield { variant: 'nulls', args: [withNulls(fixedBits('int32', [3, 5001])), '!=', 0, {}] };
  },

  bench: {
    args: (x) => [x, '>', 0.5, {}],
  },
};
