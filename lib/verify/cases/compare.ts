import { compare as call, type Comparison } from '../../ops/index.js';
import {
  fixedBits,
  fixedMask,
  isSet,
  KEY_TYPES,
  sixFloats,
  Tensor,
  within,
  type Operation,
} from './common/index.js';

type Value = number | bigint;
type Args = [x: Tensor, op: Comparison, value: Value | Tensor, { and?: Tensor; or?: Tensor }];

const HOLDS: Record<Comparison, (a: Value, b: Value) => boolean> = {
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  // === would tell a bigint from an equal number.
  '==': (a, b) => a >= b && !(a > b),
  '!=': (a, b) => a > b || !(a >= b),
  '>=': (a, b) => a >= b,
  '>': (a, b) => a > b,
};

export const compare: Operation<Args> = {
  call,
  examples: () => [
    [sixFloats(), '<', 4, { and: fixedMask(1, 6) }],
    [sixFloats(), '==', sixFloats(), { or: fixedMask(1, 6) }],
  ],

  reference({ values, rows, width }, op, value, { and, or }) {
    const [holds, words] = [HOLDS[op], Math.ceil(width / 32)];
    const mask = new Uint32Array(rows * words);
    for (let row = 0, at = 0; row < rows; row++) {
      for (let i = 0; i < width; i++, at++) {
        let bit = holds(values[at]!, value instanceof Tensor ? value.values[at]! : value);
        if (and) bit &&= isSet(and, width, row, i);
        if (or) bit ||= isSet(or, width, row, i);
        mask[row * words + (i >>> 5)]! |= Number(bit) << (i & 31);
      }
    }
    return mask;
  },

  *checks() {
    for (const dtype of KEY_TYPES) {
      const [x, other] = [fixedBits(dtype, [3, 5001]), fixedBits(dtype, [3, 5001], 1)];
      yield { args: [x, '>=', 0.1, { and: fixedMask(3, 5001) }] };
      yield { variant: 'two arrays', args: [x, '<', other, { or: fixedMask(3, 5001) }] };
    }
  },

  bench: {
    args: (x) => [x, '>', 0.5, {}],
    jobs: [
      { width: 2 ** 24, targets: [within(1.3, 'floor')] },
      { width: 1e7, on: 'cpu' },
    ],
  },
};
