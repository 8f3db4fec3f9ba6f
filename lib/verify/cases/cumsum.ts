import { cumsum as call } from '../../ops/index.js';
import {
  fixedBits,
  segmentsOf,
  sixFloats,
  within,
  type Cut,
  type Operation,
  type Tensor,
} from './common/index.js';
import { SUM_TOLERANCE, sumChecks, sumsFor } from './sum.js';

export const cumsum: Operation<[x: Tensor, options: Cut & { exclusive?: boolean }]> = {
  call,
  examples: () => [[sixFloats(), { offsets: [0, 2, 6], exclusive: true }]],

  reference(x, options) {
    const [{ values }, sums] = [x, sumsFor(x, x.length)];
    const [isFloat, shift] = [x.dtype.includes('float'), options.exclusive ? 1 : 0];
    // Elements outside every segment stay as they are.
    if (options.offsets) values.forEach((value, i) => (sums[i] = isFloat ? value : BigInt(value)));
    for (const { start, end } of segmentsOf(x, options)) {
      if (start < end) sums[start] = isFloat ? 0 : 0n;
      let [float, integer] = [0, 0n];
      for (let i = start; i + shift < end; i++) {
        sums[i + shift] = isFloat
          ? (float += values[i] as number)
          : (integer += BigInt(values[i]!));
      }
    }
    return sums;
  },
  tolerance: SUM_TOLERANCE,

  *checks() {
    yield* sumChecks();
    yield { variant: 'exclusive', args: [fixedBits('int32', [2, 9001]), { exclusive: true }] };
  },

  bench: {
    args: (x) => [x, {}],
    jobs: [
      { width: 2 ** 26, targets: [within(1.5, 'copy')] },
      { rows: 2 ** 18, width: 256, targets: [within(1.5, 'copy')] },
      { width: 1e7, on: 'cpu' },
    ],
  },
};
