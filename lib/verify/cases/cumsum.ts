import { cumsum as call } from '../../ops/index.js';
import type { Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import type { Segmented } from '../reference/order.js';
import { referenceCumsum, SUM_TOLERANCE } from '../reference/reduce.js';
import { fixedBits } from './fixed.js';
import { sumChecks, summable } from './sum.js';

export const cumsum: OperationSpec<[x: Tensor, options: Segmented & { exclusive?: boolean }]> = {
  call,

  reference: referenceCumsum,
  tolerance: SUM_TOLERANCE,

  *checks() {
    yield* sumChecks();
    yield { variant: 'exclusive', args: [fixedBits('int32', [2, 9001]), { exclusive: true }] };
  },

  bench: {
    args: (x) => [summable(x), {}],
  },
};
