import type { DType } from '../../common/dtype.js';
import { cast as call } from '../../ops/index.js';
import type { Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import { referenceCast } from '../reference/columns.js';
import { fixedNumbers, KEY_TYPES } from './fixed.js';

export const cast: OperationSpec<[x: Tensor, dtype: DType, options: object]> = {
  call,

  reference: referenceCast,

  *checks() {
    for (const from of KEY_TYPES) {
      for (const to of KEY_TYPES) {
        yield { variant: `to ${to}`, args: [fixedNumbers(from, [3, 701], 120, 0.37), to, {}] };
      }
    }
  },

  bench: {
    args: (x) => [x, x.dtype === 'float32' ? 'int32' : 'float32', {}],
  },
};
