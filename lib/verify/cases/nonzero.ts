import { nonzero as call } from '../../ops/index.js';
import type { Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import { referenceNonzero } from '../reference/columns.js';
import { fixedMask } from './fixed.js';

export const nonzero: OperationSpec<[mask: Tensor, options: { size?: number }]> = {
  call,

  reference: referenceNonzero,

  checks: () => [{ args: [fixedMask(1, 100_000), {}] }],

  bench: {
    // A case's elements are the mask's words.
    args: (x) => [fixedMask(1, 32 * x.length), {}],
  },
};
