// scores and nearest.
import type { Metric } from '../../ops/index.js';
import { wrongAnswer } from '../answers.js';
import type { Answer, Tensor } from '../inputs.js';
import { comparable } from '../patterns.js';
import { firstInOrder, isSet } from './order.js';

export type ScoresArgs = [
  vectors: Tensor,
  queries: Tensor,
  options: { metric?: Metric; queryCount?: number },
];

export type NearestArgs = [
  vectors: Tensor,
  queries: Tensor,
  k: number,
  options: { metric?: Metric; mask?: Tensor },
];

/** Sums in float32 are this close, for numbers of about 1 in some thousand dimensions. */
export const SCORE_TOLERANCE = 1e-3;

type Embedding = ArrayLike<number>;

function dot(a: Embedding, b: Embedding): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
}

const METRICS: Record<Metric, (a: Embedding, b: Embedding) => number> = {
  dot,
  cosine(a, b) {
    const [aa, bb] = [dot(a, a), dot(b, b)];
    return aa === 0 || bb === 0 ? 0 : dot(a, b) / Math.sqrt(aa * bb);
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
function rowOf({ data, dtype, width }: Tensor, row: number): Embedding {
  return comparable(data.subarray(row * width, (row + 1) * width), dtype) as Embedding;
}

/** One query's score for any row, in float64. */
export function scorerOf(
  query: number,
  ...[vectors, queries, options]: ScoresArgs
): (row: number) => number {
  const [own, metric] = [rowOf(queries, query), METRICS[options.metric ?? 'dot']];
  return (row) => metric(rowOf(vectors, row), own);
}

export function referenceScores(...args: ScoresArgs): Float32Array<ArrayBuffer> {
  const [{ rows }, queries] = args;
  const all = new Float32Array(queries.rows * rows);
  for (let query = 0; query < queries.rows; query++) {
    const scoreOf = scorerOf(query, ...args);
    for (let row = 0; row < rows; row++) all[query * rows + row] = scoreOf(row);
  }
  return all;
}

function slackOf(score: number): number {
  return SCORE_TOLERANCE * Math.max(1, Math.abs(score));
}

/** About 2,000 rows spread over the vectors. Scoring all in JavaScript would take minutes. */
function* someRows({ rows }: Tensor): Generator<number> {
  for (let row = rows - 1; row >= 0; row -= Math.ceil(rows / 2003)) yield row;
}

export function verifyScores({ result }: Answer, ...args: ScoresArgs): void {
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

function isDistance(metric: Metric | undefined): boolean {
  return metric === 'l2' || metric === 'hamming';
}

export function referenceNearest(...[vectors, queries, k, options]: NearestArgs): unknown {
  const [{ rows }, { metric, mask }] = [vectors, options];
  const all = referenceScores(vectors, queries, options);
  const order = { descending: !isDistance(metric), nan: 'last' } as const;
  const indices = new Int32Array(queries.rows * k).fill(-1);
  const values = new Float32Array(indices.length).fill(order.descending ? -Infinity : Infinity);
  for (let query = 0; query < queries.rows; query++) {
    const own = all.subarray(query * rows, (query + 1) * rows);
    const counts = mask && ((row: number): boolean => isSet(mask, rows, query, row));
    firstInOrder(own, { start: 0, end: rows }, k, order, counts).forEach((row, rank) => {
      indices[query * k + rank] = row;
      values[query * k + rank] = own[row]!;
    });
  }
  return { values, indices };
}

/** The winners have their own scores, in order, and none of some other rows beats the last. */
export function verifyNearest(
  { values, indices }: Answer,
  ...[vectors, queries, k, options]: NearestArgs
): void {
  const sign = isDistance(options.metric) ? -1 : 1;
  for (let query = 0; query < queries.rows; query++) {
    const scoreOf = scorerOf(query, vectors, queries, options);
    const winners = indices!.data.subarray(query * k, query * k + Math.min(k, vectors.rows));
    let last = sign * Infinity;
    (winners as Int32Array).forEach((row, rank) => {
      const found = values!.data[query * k + rank] as number;
      if (!(Math.abs(found - scoreOf(row)) <= slackOf(found)) || sign * found > sign * last) {
        throw wrongAnswer(`row ${row} has a wrong score or rank`);
      }
      last = found;
    });
    for (const row of someRows(vectors)) {
      if (sign * (scoreOf(row) - last) > slackOf(last) && !winners.includes(row as never)) {
        throw wrongAnswer(`row ${row} was left out`);
      }
    }
  }
}
