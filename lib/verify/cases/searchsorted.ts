import { searchsorted as call, sort } from '../../ops/index.js';
import { fresh, PADDING, Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import {
  referenceSearchsorted,
  verifyPlaces,
  type SearchsortedArgs,
} from '../reference/searchsorted.js';
import { fixedBits, KEY_TYPES } from './fixed.js';

export function sortedRows({ data, shape, dtype }: Tensor): Tensor {
  return new Tensor(sort(data, { shape, dtype }), shape, dtype);
}

/** Planned as on one compute unit, this many values search a tree. */
const MANY = 9001;

export const searchsorted: OperationSpec<SearchsortedArgs> = {
  call,

  reference: referenceSearchsorted,

  *checks() {
    for (const dtype of KEY_TYPES) {
      yield { args: [sortedRows(fixedBits(dtype, [3, 333])), fixedBits(dtype, [3, 100]), {}] };
      yield {
        args: [sortedRows(fixedBits(dtype, [5001])), fixedBits(dtype, [MANY]), { side: 'right' }],
      };
    }
    const padded = sortedRows(fixedBits('int32', [5001])).with(
      new Uint8Array(5001).fill(PADDING, 3000),
    );
    yield { variant: 'padding', args: [padded, fixedBits('int32', [MANY]), {}] };
  },

  bench: {
    args: (x) => [sortedRows(x), fresh('normal', x.dtype, x.shape), {}],
    verify: verifyPlaces,
  },
};
