import * as large from '../../out-of-core/index.js';
import { argsort, verifyOrder } from './argsort.js';
import {
  DEVICE,
  fixedBits,
  sixFloats,
  type Operation,
  type Order,
  type Tensor,
} from './common/index.js';
import { referenceSort } from './sort.js';
import { referenceTopk } from './topk.js';

type Options = Order & Record<string, unknown>;

const devices = [DEVICE];

function everyOption(): Options {
  return { devices, nan: 'last', onProgress() {}, signal: new AbortController().signal };
}

export const sortLarge: Operation<[x: Tensor, options: Options]> = {
  call: large.sortLarge,
  onHost: true,
  examples: () => [[sixFloats(), { ...everyOption(), descending: true }]],
  reference: referenceSort,
  checks: () => [{ args: [fixedBits('float32', [5001]), { devices }] }],
  bench: { args: (x) => [x.flat(), { devices }], jobs: [{ width: 2 ** 22 }] },
};

export const argsortLarge: typeof sortLarge = {
  ...sortLarge,
  call: large.argsortLarge,
  reference: (x, options) => argsort.reference(x, options),
  bench: { ...sortLarge.bench, verify: verifyOrder },
};

export const topkLarge: Operation<[x: Tensor, k: number, options: Options]> = {
  call: large.topkLarge,
  onHost: true,
  examples: () => [[sixFloats(), 2, { ...everyOption(), largest: true }]],
  reference: referenceTopk,
  checks: () => [{ args: [fixedBits('float32', [5001]), 50, { devices }] }],
  bench: {
    k: 50,
    args: (x, { k }) => [x.flat(), k!, { devices }],
    jobs: [{ width: 2 ** 24, k: 1000 }],
  },
};
