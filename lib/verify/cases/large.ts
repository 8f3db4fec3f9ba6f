import * as large from '../../out-of-core/index.js';
import { DEVICE, type Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import type { Direction } from '../reference/order.js';
import { referenceArgsort, referenceSort, verifyOrder } from '../reference/sort.js';
import { referenceTopk } from '../reference/topk.js';
import { fixedBits } from './fixed.js';

type Options = Direction & Record<string, unknown>;

const devices = [DEVICE];

export const sortLarge: OperationSpec<[x: Tensor, options: Options]> = {
  call: large.sortLarge,
  onHost: true,
  reference: referenceSort,
  checks: () => [{ args: [fixedBits('float32', [5001]), { devices }] }],
  bench: { args: (x) => [x.flat(), { devices }] },
};

export const argsortLarge: typeof sortLarge = {
  ...sortLarge,
  call: large.argsortLarge,
  reference: referenceArgsort,
  bench: { ...sortLarge.bench, verify: verifyOrder },
};

export const topkLarge: OperationSpec<[x: Tensor, k: number, options: Options]> = {
  call: large.topkLarge,
  onHost: true,
  reference: referenceTopk,
  checks: () => [{ args: [fixedBits('float32', [5001]), 50, { devices }] }],
  bench: {
    k: 50,
    args: (x, { k }) => [x.flat(), k!, { devices }],
  },
};
