import { CLASSES, type DType } from '../../common/dtype.js';
import { scores as call, type Metric } from '../../ops/index.js';
import { fresh, type Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import {
  referenceScores,
  SCORE_TOLERANCE,
  verifyScores,
  type ScoresArgs,
} from '../reference/scores.js';
import { fixedBits, fixedNumbers } from './fixed.js';

export const VECTOR_TYPES = ['float32', 'float16', 'bfloat16', 'int8', 'uint8'] as const;

/** Arguments whose sums are exact in float32, so that every device ranks them alike. */
export function fixedSearch(
  dtype: DType,
  d: number,
  n: number,
  metric: Metric,
  queryType = dtype,
  vectors = 101,
): ScoresArgs {
  const make = (type: DType, rows: number): Tensor =>
    type.includes('float') ? fixedNumbers(type, [rows, d], 16, 1 / 4) : fixedBits(type, [rows, d]);
  return [make(dtype, vectors), make(queryType, n), { metric, queryCount: n }];
}

/** A benchmark's: `n` queries, in float32 for float vectors. */
export function freshSearch(x: Tensor, n = 1, metric: Metric = 'dot'): ScoresArgs {
  const queries = fresh('normal', x.dtype.includes('float') ? 'float32' : x.dtype, [n, x.width]);

  return [x, queries, { metric: x.dtype === 'uint8' ? 'hamming' : metric, queryCount: n }];
}

export const scores: OperationSpec<ScoresArgs> = {
  call,
  reference: referenceScores,
  tolerance: SCORE_TOLERANCE,

  *checks() {
    for (const [n, d, vectors] of [
      [1, 80, 101],
      [9, 37, 101],
      // Planned as on one compute unit, this many vectors take the kernel for several queries.
      [1, 80, 1001],
    ] as const) {
      const widthOf = (dtype: DType): number =>
        vectors > 101 ? d / CLASSES[dtype].BYTES_PER_ELEMENT : d;
      const check = (dtype: DType, metric: Metric, queryType = dtype) => ({
        variant: `${metric} of ${vectors} with ${n} × ${queryType}`,
        args: fixedSearch(dtype, widthOf(dtype), n, metric, queryType, vectors),
      });
      for (const metric of ['cosine', 'l2'] as const) {
        for (const dtype of ['float32', 'float16', 'bfloat16'] as const) yield check(dtype, metric);
        yield check('int8', metric, 'float32');
      }
      yield check('int8', 'l2');
      yield check('uint8', 'hamming');
    }
  },

  bench: {
    dtypes: VECTOR_TYPES,
    args: (x) => freshSearch(x),
    verify: verifyScores,
    // A model's output matrix.
  },
};
