import { sortPairs as call } from '../../ops/index.js';
import { fresh, type Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import type { Direction, Segmented } from '../reference/order.js';
import { referenceSortPairs } from '../reference/sort.js';
import { fixedBits, KEY_TYPES, SEGMENTS } from './fixed.js';

export const sortPairs: OperationSpec<
  [keys: Tensor, values: Tensor, options: Segmented & Direction]
> = {
  call,

  reference: referenceSortPairs,

  *checks() {
    for (const [i, dtype] of KEY_TYPES.entries()) {
      const values = fixedBits(KEY_TYPES.at(i - 1)!, [3, 333], 1);
      yield { args: [fixedBits(dtype, [3, 333]), values, { descending: true }] };
    }
    const [keys, values] = [
      fixedBits('float32', [SEGMENTS.length]),
      fixedBits('int32', [SEGMENTS.length], 1),
    ];
    yield { variant: 'segments', args: [keys, values, { offsets: SEGMENTS.offsets }] };
  },

  bench: {
    args: (x) => [x, fresh('uniform', 'int32', x.shape), {}],
  },
};
