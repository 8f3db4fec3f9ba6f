import { gather as call } from '../../ops/index.js';
import type { Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import { referenceGather } from '../reference/columns.js';
import { fixedBits, fixedNumbers, KEY_TYPES } from './fixed.js';

export const gather: OperationSpec<[x: Tensor, indices: Tensor, options: object]> = {
  call,

  reference: referenceGather,

  *checks() {
    for (const dtype of KEY_TYPES) {
      const indices = fixedNumbers('int32', [3, 700], 5001);
      indices.data[9] = -1;
      yield { args: [fixedBits(dtype, [3, 5001]), indices, {}] };
    }
  },

  bench: {
    args: (x) => [x, fixedNumbers('int32', x.shape, x.width), {}],
  },
};
