import { validity as call } from '../../ops/index.js';
import type { Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import { referenceValidity } from '../reference/columns.js';
import { fixedBits, withNulls } from './fixed.js';

export const validity: OperationSpec<[x: Tensor, options: object]> = {
  call,
  reference: referenceValidity,
  checks: () => [{ args: [withNulls(fixedBits('int8', [77, 113]), 500), {}] }],

  bench: {
    args: (x) => [x, {}],
  },
};
