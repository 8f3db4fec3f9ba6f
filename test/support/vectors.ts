// Vectors for tests, and their scores in float64.
import { toHalfBits } from '../../lib/index.js';
import { scorerOf } from '../../lib/verify/reference/scores.js';
import { finiteFloats, randomBits, range } from './data.js';
import { inRows, numbersOf } from './reference.js';

/** Each pair of the vectors' and the queries' dtypes, with its metrics. */
export const PAIRINGS = [
  ...['float32', 'float16', 'bfloat16', 'int8'].flatMap((dtype) =>
    [...new Set([dtype, 'float32'])].map((queries) => [dtype, queries, ['dot', 'cosine', 'l2']]),
  ),
  ['uint8', 'uint8', ['hamming']],
];

export const isDistance = (metric) => metric === 'l2' || metric === 'hamming';

export function encoded(floats, dtype) {
  return dtype === 'float32' ? floats : toHalfBits(floats, dtype);
}

export function randomVectors(dtype, length, seed = 1) {
  if (dtype.endsWith('int8')) return randomBits(dtype, length, seed);
  return encoded(finiteFloats(length, seed), dtype);
}

function allScores(x, q, metric) {
  const scorers = range(q.rows).map((query) => scorerOf(query, x, q, { metric }));
  return new Float64Array(q.rows * x.rows).map((_, at) =>
    scorers[Math.floor(at / x.rows)](at % x.rows),
  );
}

/** `sizes` are the sums of the terms' magnitudes, which rounding errors follow. */
export function referenceScores({ vectors, dtype, queries, queryType, d, metric }) {
  const sides = [numbersOf(vectors, dtype), numbersOf(queries, queryType)].map((numbers) =>
    Float64Array.from(numbers),
  );
  const values = allScores(...sides.map((side) => inRows(side, d)), metric);
  if (isDistance(metric)) return { values, sizes: values };
  return {
    values,
    sizes: allScores(...sides.map((side) => inRows(side.map(Math.abs), d)), metric),
  };
}

/** Puts a search's arrays at `place`, and gives the first arguments and the options. */
export function placed(place, { vectors, dtype, queries, queryType, d, metric }) {
  const shape = [vectors.length / d, d];
  return {
    x: place.put(vectors, dtype, shape),
    q: place.put(queries, queryType, [queries.length / d, d]),
    options: { ...place.options(dtype, shape), metric, queryCount: queries.length / d },
  };
}

export function randomSearch(dtype, queryType, rows, d, n, metric) {
  const vectors = randomVectors(dtype, rows * d, d);
  return { vectors, dtype, queries: randomVectors(queryType, n * d, 7), queryType, d, metric };
}
