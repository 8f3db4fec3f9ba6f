import type { DType } from '../../common/dtype.js';
import { scores as call, type Metric } from '../../ops/index.js';
import {
  comparable,
  fixedBits,
  fixedNumbers,
  fresh,
  wrongAnswer,
  type Answer,
  type Operation,
  type Tensor,
} from './common/index.js';

type Args = [vectors: Tensor, queries: Tensor, options: { metric?: Metric }];

export const VECTOR_TYPES = ['float32', 'float16', 'bfloat16', 'int8', 'uint8'] as const;

/** Sums in float32 are this close, for numbers of about 1 in some thousand dimensions. */
export const SCORE_TOLERANCE = 1e-3;

type Row = ArrayLike<number>;

function dot(a: Row, b: Row): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
}

const METRICS: Record<Metric, (a: Row, b: Row) => number> = {
  dot,
  cosine(a, b) {
    const lengths = Math.sqrt(dot(a, a) * dot(b, b));
    return lengths === 0 ? 0 : dot(a, b) / lengths;
  },
  l2(a, b) {
    let sum = 0;
    for (let i = 0; i < a.length; i++) sum += (a[i]! - b[i]!) ** 2;
    return sum;
  },
  hamming(a, b) {
    let sum = 0;
    for (let i = 0; i < a.length; i++) {
      for (let bits = a[i]! ^ b[i]!; bits !== 0; bits &= bits - 1) sum++;
    }
    return sum;
  },
};

/** It decodes one row alone, since a benchmark's vectors take gigabytes. */
function rowOf({ data, dtype, width }: Tensor, row: number): Row {
  return comparable(data.subarray(row * width, (row + 1) * width), dtype) as Row;
}

/** One query's score for any row, in float64. */
export function scorerOf(
  query: number,
  ...[vectors, queries, options]: Args
): (row: number) => number {
  const [own, metric] = [rowOf(queries, query), METRICS[options.metric ?? 'dot']];
  return (row) => metric(rowOf(vectors, row), own);
}

export function referenceScores(...args: Args): Float32Array<ArrayBuffer> {
  const [{ rows }, queries] = args;
  const all = new Float32Array(queries.rows * rows);
  for (let query = 0; query < queries.rows; query++) {
    const scoreOf = scorerOf(query, ...args);
    for (let row = 0; row < rows; row++) all[query * rows + row] = scoreOf(row);
  }
  return all;
}

export function slackOf(score: number): number {
  return SCORE_TOLERANCE * Math.max(1, Math.abs(score));
}

/** About 2,000 rows spread over the vectors. Scoring all in JavaScript would take minutes. */
export function* someRows({ rows }: Tensor): Generator<number> {
  for (let row = rows - 1; row >= 0; row -= Math.ceil(rows / 2003)) yield row;
}

function verify({ result }: Answer, ...args: Args): void {
  const [vectors, queries] = args;
  for (let query = 0; query < queries.rows; query++) {
    const scoreOf = scorerOf(query, ...args);
    for (const row of someRows(vectors)) {
      const [found, wanted] = [result!.data[query * vectors.rows + row] as number, scoreOf(row)];
      if (Math.abs(found - wanted) <= slackOf(wanted)) continue;
      throw wrongAnswer(`row ${row} scores ${found}, not ${wanted}`);
    }
  }
}

/** Arguments whose sums are exact in float32, so that every device ranks them alike. */
export function fixedSearch(
  dtype: DType,
  d: number,
  n: number,
  metric: Metric,
  queryType = dtype,
): Args {
  const make = (type: DType, rows: number): Tensor =>
    type.includes('float') ? fixedNumbers(type, [rows, d], 16, 1 / 4) : fixedBits(type, [rows, d]);
  return [make(dtype, 101), make(queryType, n), { metric }];
}

/** A benchmark's: `n` queries, in float32 for float vectors. */
export function freshSearch(x: Tensor, n = 1, metric: Metric = 'dot'): Args {
  const queries = fresh('normal', x.dtype.includes('float') ? 'float32' : x.dtype, [n, x.width]);

  return [x, queries, { metric: x.dtype === 'uint8' ? 'hamming' : metric }];
}

export const scores: Operation<Args> = {
  call,
  examples: () => [fixedSearch('float32', 3, 2, 'cosine')],
  reference: referenceScores,
  tolerance: SCORE_TOLERANCE,

  *checks() {
    for (const [n, d] of [
      [1, 80],
      [9, 37],
    ] as const) {
      const check = (dtype: DType, metric: Metric, queryType = dtype) => ({
        variant: `${metric} with ${n} × ${queryType}`,
        args: fixedSearch(dtype, d, n, metric, queryType),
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
    verify,
    // A model's output matrix.
    jobs: [{ rows: 151_936, width: 2048, dtype: 'bfloat16' }],
  },
};
