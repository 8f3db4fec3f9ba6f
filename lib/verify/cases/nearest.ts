import { nearest as call } from '../../ops/index.js';
import type { Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import {
  referenceNearest,
  SCORE_TOLERANCE,
  verifyNearest,
  type NearestArgs,
} from '../reference/scores.js';
import { fixedMask } from './fixed.js';
import { fixedSearch, freshSearch, VECTOR_TYPES } from './scores.js';

export function withK(
  [vectors, queries, options]: ReturnType<typeof fixedSearch>,
  k: number,
  mask?: Tensor,
): NearestArgs {
  return [vectors, queries, k, mask ? { ...options, mask } : options];
}

export const nearest: OperationSpec<NearestArgs> = {
  call,
  reference: referenceNearest,
  tolerance: SCORE_TOLERANCE,

  *checks() {
    yield { args: withK(fixedSearch('float16', 40, 1, 'dot'), 10) };
    yield { variant: 'mask', args: withK(fixedSearch('int8', 37, 9, 'l2'), 80, fixedMask(9, 101)) };
  },

  bench: {
    k: 10,
    dtypes: VECTOR_TYPES,
    args: (x, { k }) => withK(freshSearch(x), k!),
    verify: verifyNearest,
  },
};
