// Vectors for tests, and their scores in float64.
import { toHalfBits } from '../../lib/index.js';
import { finiteFloats, randomBits } from './data.js';
import { numbersOf } from './reference.js';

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

const BIT_COUNTS = Array.from({ length: 256 }, (_, byte) => byte.toString(2).split('1').length - 1);

const TERMS = {
  dot: (a, b) => a * b,
  cosine: (a, b) => a * b,
  l2: (a, b) => (a - b) ** 2,
  hamming: (a, b) => BIT_COUNTS[a ^ b],
};

/** `sizes` are the sums of the terms' magnitudes, which rounding errors follow. */
export function referenceScores({ vectors, dtype, queries, queryType, d, metric }) {
  const [x, q] = [numbersOf(vectors, dtype), numbersOf(queries, queryType)].map((numbers) =>
    Float64Array.from(numbers),
  );
  const [rows, term] = [x.length / d, TERMS[metric]];
  const values = new Float64Array((rows * q.length) / d);
  const sizes = values.slice();
  for (let at = 0; at < values.length; at++) {
    const [row, query] = [(at % rows) * d, Math.floor(at / rows) * d];
    let [sum, size, xx, qq] = [0, 0, 0, 0];
    for (let i = 0; i < d; i++) {
      const a = x[row + i];
      const b = q[query + i];
      sum += term(a, b);
      size += Math.abs(term(a, b));
      xx += a * a;
      qq += b * b;
    }
    const isZero = metric === 'cosine' && (xx === 0 || qq === 0);
    const lengths = metric === 'cosine' ? Math.sqrt(xx * qq) : 1;
    values[at] = isZero ? 0 : sum / lengths;
    sizes[at] = isZero ? 0 : size / lengths;
  }
  return { values, sizes };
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
