import * as ops from '../../ops/index.js';
import type { Tensor } from '../inputs.js';
import type { Check, Operation } from '../operation.js';
import { referenceMean, referenceSum, SUM_TOLERANCE, type SumArgs } from '../reference/reduce.js';
import { fixedBits, fixedNumbers, SEGMENTS } from './fixed.js';

/** `cumsum` takes the same cases. Floats are finite, or one NaN would hide every other element. */
export function* sumChecks(): Iterable<Check<SumArgs>> {
  for (const dtype of ['int8', 'bfloat16', 'float32', 'float64', 'int64'] as const) {
    const make = (...shape: number[]): Tensor =>
      dtype.includes('float') ? fixedNumbers(dtype, shape, 200, 0.1) : fixedBits(dtype, shape);
    yield { args: [make(177, 113), {}] };
    yield { variant: 'segments', args: [make(SEGMENTS.length), { offsets: SEGMENTS.offsets }] };
  }
}

export const sum: Operation<SumArgs> = {
  call: ops.sum,
  reference: referenceSum,
  tolerance: SUM_TOLERANCE,
  checks: sumChecks,

  bench: {
    args: (x) => [x, {}],
  },
};

export const mean: Operation<SumArgs> = {
  ...sum,
  call: ops.mean,
  reference: referenceMean,
};
