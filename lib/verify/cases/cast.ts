import type { DType } from '../../common/dtype.js';
import { fromHalfBits, toHalfBits } from '../../common/half.js';
import { cast as call } from '../../ops/index.js';
import {
  CLASSES,
  fixedNumbers,
  isHalf,
  KEY_TYPES,
  sixFloats,
  within,
  type Operation,
  type Tensor,
} from './common/index.js';

export const cast: Operation<[x: Tensor, dtype: DType, options: object]> = {
  call,
  examples: () => [[sixFloats(), 'int16', {}]],

  /** The cases' values fit, and on their way to a half type a float32 holds them exactly. */
  reference({ values }, dtype) {
    const converted = new CLASSES[isHalf(dtype) ? 'float32' : dtype](values.length);
    const isBig = dtype.endsWith('int64');
    for (let i = 0; i < values.length; i++) {
      converted[i] = isBig ? BigInt(Math.trunc(Number(values[i]))) : Number(values[i]);
    }
    return isHalf(dtype)
      ? fromHalfBits(toHalfBits(converted as Float32Array, dtype), dtype)
      : converted;
  },

  *checks() {
    for (const from of KEY_TYPES) {
      for (const to of KEY_TYPES) {
        yield { variant: `to ${to}`, args: [fixedNumbers(from, [3, 701], 120, 0.37), to, {}] };
      }
    }
  },

  bench: {
    args: (x) => [x, x.dtype === 'float32' ? 'int32' : 'float32', {}],
    jobs: [
      { width: 2 ** 24, targets: [within(1.3, 'copy')] },
      { width: 2 ** 24, dtype: 'int32', targets: [within(1.3, 'copy')] },
      // It moves three quarters of a copy's bytes.
      {
        width: 2 ** 24,
        variant: 'to float16',
        args: (x) => [x, 'float16', {}],
        targets: [within(0.975, 'copy')],
      },
      { width: 1e7, on: 'cpu' },
    ],
  },
};
