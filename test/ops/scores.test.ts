import { describe, expect, test } from 'vitest';

import { fromHalfBits, sample, scores } from '../../lib/index.js';
import { everyPlace, expectCode, expectSameBits, placeOn } from '../support/check.js';
import { finiteFloats, randomBits, range } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import { drawChecker, referenceLogprobs } from '../support/sampling.js';
import { encoded, PAIRINGS, placed, randomSearch, referenceScores } from '../support/vectors.js';

function scoresAt(place, search) {
  const { x, q, options } = placed(place, search);
  const result = place.get(place.run(() => scores(x, q, options)));
  place.release();
  return result;
}

/** Sums of integers must be exact, and rounded once. */
function expectScores(search, places = everyPlace()) {
  const { values, sizes } = referenceScores(search);
  const isExact = search.queryType.endsWith('int8') && search.metric !== 'cosine';
  for (const place of places) {
    const found = scoresAt(place, search);
    expect(found.length).toBe(values.length);
    const wrong = found.findIndex(
      (score, i) =>
        !Object.is(score, Math.fround(values[i])) &&
        (isExact || !(Math.abs(score - values[i]) <= 2e-6 * sizes[i] && sizes[i] < Infinity)),
    );
    const where = `${search.metric} on ${place.name}, d = ${search.d}, at ${wrong}`;
    expect(wrong, `${where}: ${found[wrong]}, not ${values[wrong]}`).toBe(-1);
  }
}

describe.each(PAIRINGS)('%s vectors and %s queries', (dtype, queryType, metrics) => {
  test.for(metrics)('%s agrees with float64', (metric) => {
    // Rows, dimensions, queries, and the arrays' shift off their alignment.
    for (const [rows, d, n, shift] of [
      [1, 1, 1, 0],
      [70, 3, 2, 1],
      [33, 64, 1, 0],
      [33, 64, 5, 3],
      [67, 144, 9, 0],
      [9, 131, 1, 1],
      [3, 4200 + 17, 2, 0],
      [1030, 80, 1, 0],
    ]) {
      expectScores(randomSearch(dtype, queryType, rows, d, n, metric), everyPlace(shift));
    }
  });

  test.for(metrics)('%s depends on no position, alignment or other query', (metric) => {
    for (const [rows, d] of [
      [37, 112],
      [37, 7],
      [5, 29],
      [2, 1500],
      [2, 5121],
    ]) {
      const n = d < 1000 ? 11 : 2;
      const search = randomSearch(dtype, queryType, rows, d, n, metric);
      for (const row of range(rows)) search.vectors.copyWithin(row * d, 0, d);
      const last = { ...search, queries: search.queries.slice((n - 1) * d) };
      const shifted = everyPlace(1);
      everyPlace().forEach((place, i) => {
        const alone = scoresAt(place, last);
        expect(new Set(alone).size).toBe(1);
        expectSameBits(scoresAt(shifted[i], search).subarray((n - 1) * rows), alone, place.name);
      });
    }
  });
});

describe.each(['float32', 'float16', 'bfloat16'])('%s', (dtype) => {
  const searchOf = (vectors, queries, d, metric) => ({
    vectors: encoded(Float32Array.from(vectors), dtype),
    queries: Float32Array.from(queries),
    queryType: 'float32',
    dtype,
    d,
    metric,
  });

  test.for(['dot', 'cosine', 'l2'])(
    '%s keeps zeros, NaN and infinities to their own rows',
    (metric) => {
      const vectors = [
        [1, 2, 3],
        [NaN, 1, 1],
        [0, 0, 0],
        [1, 1, Infinity],
        [-0, 2 ** -24, 0],
        [4, 5, 6],
      ];
      const queries = [
        [1, -1, 2],
        [0, 0, 0],
        [1, NaN, 1],
        [3, 2, 1],
        [1, 1, -Infinity],
      ];
      expectScores(searchOf(vectors.flat(), queries.flat(), 3, metric));
    },
  );

  test('l2 loses nothing far from the origin', () => {
    const query = range(50).map((i) => 2 ** 15 + (i === 7 ? 2 ** -8 : 0));
    for (const place of everyPlace()) {
      const found = scoresAt(place, searchOf(Array(50).fill(2 ** 15), query, 50, 'l2'));
      expect([...found]).toEqual([2 ** -16]);
    }
  });
});

test.for([
  [1101, 99],
  [33_001, 20],
  [35_001, 37],
  [12_001, 250],
])('one query of %i vectors of %i, which fill the device', ([rows, d], { skip }) => {
  skip(tooLarge(rows * d));
  expectScores(randomSearch('float32', 'float32', rows, d, 1, 'dot'));
});

test.for(['float16', 'bfloat16'])('every %s is widened exactly', (dtype) => {
  const vectors = Uint16Array.from(range(1 << 16)).filter(
    (bits) => !tooLarge(1e6) || bits % 61 === 0,
  );
  const search = { vectors, dtype, queries: Float32Array.of(1), queryType: 'float32', d: 1 };
  const wanted = fromHalfBits(vectors, dtype);
  for (const place of everyPlace()) {
    const found = scoresAt(place, search);
    expect(found.findIndex((score, i) => !Object.is(score, wanted[i] + 0))).toBe(-1);
  }
});

test.for(['float32', 'bfloat16'])('a cosine of %s is right at any length', (dtype) => {
  const d = 37;
  const scaled = (seed) =>
    [-140, -100, -75, -45, -40, 0, 55, 62, 100, 120].flatMap((power, i) =>
      [...randomBits('int8', d, seed + i)].map((value) => value * 2 ** power),
    );
  const vectors = encoded(Float32Array.from(scaled(1)), dtype);
  const search = { vectors, dtype, queryType: 'float32', d, metric: 'cosine' };
  const queries = Float32Array.from(scaled(50));
  expectScores({ ...search, queries });
  expectScores({ ...search, queries: queries.subarray(5 * d, 6 * d) });
});

test('a cosine stays within -1 and 1', () => {
  const vectors = Float32Array.from(range(200, 1).flatMap((n) => [n, n]));
  const queries = Float32Array.of(3, 3, -7, -7);
  const search = {
    vectors,
    dtype: 'float32',
    queries,
    queryType: 'float32',
    d: 2,
    metric: 'cosine',
  };
  for (const place of everyPlace()) {
    const found = scoresAt(place, search);
    expect([Math.min(...found), Math.max(...found), found[2]]).toEqual([-1, 1, 1]);
  }
});

test.for(['dot', 'l2'])('%s of int8 stays exact past 2^31', (metric) => {
  const d = 140_001;
  const vectors = new Int8Array(d).fill(-128);
  const queries = new Int8Array(d).fill(metric === 'dot' ? -128 : 127).fill(1, 0, 1);
  expectScores({ vectors, dtype: 'int8', queries, queryType: 'int8', d, metric });
});

test('many rows, and many queries', () => {
  expectScores(randomSearch('int8', 'int8', tooLarge(1e6) ? 5000 : 70_001, 5, 9, 'dot'));
  if (!tooLarge(1e6)) expectScores(randomSearch('int8', 'int8', 5, 3, 70_001, 'l2'));
});

describe.each(namedDevices)('on %s', (_, device) => {
  test('queries may stay on the host, and give the result its shape', () => {
    using x = device.upload(Float32Array.of(1, 2, 3, 4, 5, 6), { shape: [3, 2] });
    const queries = Float32Array.of(1, 0, 0, 1);
    using both = scores(x, queries, { queryCount: 2 });
    using one = scores(x, queries.subarray(2));
    using none = scores(x, queries.subarray(4));
    queries.fill(0);
    expect([both.shape, one.shape, none.shape]).toEqual([[2, 3], [3], [0, 3]]);
    expect([...both.downloadSync(), ...one.downloadSync()]).toEqual([1, 3, 5, 2, 4, 6, 2, 4, 6]);
  });

  test('queries may be plain arrays, or come in a list', () => {
    using x = device.upload(Float32Array.of(1, 2, 3, 4, 5, 6), { shape: [3, 2] });
    for (const [queries, shape, wanted] of [
      [[1, 0.5], [3], [2, 5, 8]],
      [Float64Array.of(1, 0.5), [3], [2, 5, 8]],
      [[[0, 1]], [1, 3], [2, 4, 6]],
      [
        [Float32Array.of(9, 1, 0).subarray(1), [0, 1]],
        [2, 3],
        [1, 3, 5, 2, 4, 6],
      ],
      [[], [0, 3], []],
    ]) {
      using found = scores(x, queries);
      expect([found.shape, [...found.downloadSync()]]).toEqual([shape, wanted]);
    }
    using bits = device.upload(Uint8Array.of(0b111, 255), { shape: [1, 2] });
    using distances = scores(bits, [[1, 255], Buffer.of(7, 0)], { metric: 'hamming' });
    expect([...distances.downloadSync()]).toEqual([2, 8]);
  });

  test('sample draws from a hidden state, as from float64 logits', () => {
    const [vocab, d] = [3001, 48];
    const search = randomSearch('bfloat16', 'float32', vocab, d, 1, 'dot');
    search.queries = finiteFloats(d, 3).map((value) => value / 8);
    const logits = referenceScores(search).values;
    const logprobs = referenceLogprobs(logits);
    const place = placeOn(device);
    const { x } = placed(place, search);
    using resident = scores(x, search.queries);
    const tokens = range(20).map((seed) => {
      const options = { topK: 50, topP: 0.9, seed };
      using draw = sample(resident, { ...options, logprobs: true });
      const [token] = draw.tokens.downloadSync();
      drawChecker(logits, options)(token, seed, 0);
      expect(draw.logprobs.downloadSync()[0]).toBeCloseTo(logprobs[token], 4);
      return token;
    });
    expect(new Set(tokens).size).toBeGreaterThan(3);
    place.release();
  });

  test('resident arrays of the wrong shape or dtype are refused', () => {
    using x = device.alloc('float16', [3, 2]);
    using wide = device.alloc('float16', [3]);
    using other = device.alloc('bfloat16', [2]);
    expectCode(() => scores(x, wide), 'ERR_INVALID_ARG_VALUE', /\[3\].*\[2\] or \[n, 2\]/);
    expectCode(() => scores(wide, wide), 'ERR_INVALID_ARG_VALUE', /\[rows, d\].*reshape/);
    expectCode(() => scores(x, other), 'ERR_INVALID_ARG_TYPE', /float16, but is bfloat16/);
    const onHost = () => scores(new Float32Array(2), other, { shape: [1, 2] });
    expectCode(onHost, 'ERR_INVALID_ARG_VALUE', /queries is a DeviceArray/);
  });
});

test('typed arrays of the wrong shape or dtype are refused', () => {
  const [floats, bytes, halves] = [Float32Array, Uint8Array, Uint16Array].map(
    (Class) => new Class(6),
  );
  const shape = [2, 3];
  for (const [code, message, ...args] of [
    ['VALUE', /\[rows, d\].*`shape`/, floats, floats],
    ['VALUE', /4 elements, but a vector has 3$/, floats, floats.subarray(2), { shape }],
    ['VALUE', /6 elements, but a vector has 3.*queryCount/, floats, floats, { shape }],
    ['VALUE', /6 elements for 3 queries/, floats, floats, { shape, queryCount: 3 }],
    ['VALUE', /6 elements for 1 queries/, floats, [floats], { shape }],
    ['VALUE', /queryCount is 2.*holds 1/, floats, [[1, 2, 3]], { shape, queryCount: 2 }],
    [
      'VALUE',
      /queries\[1\].* 4 elements.* 2$/,
      floats,
      [
        [1, 2],
        [3, 4, 5, 6],
      ],
      { shape },
    ],
    ['VALUE', /at least one/, floats.subarray(6), floats, { shape: [2, 0] }],
    ['VALUE', /metric/, floats, floats, { shape, metric: 'euclid' }],
    ['TYPE', /hamming/, bytes, bytes, { shape }],
    ['TYPE', /vectors must be uint8/, floats, floats, { shape, metric: 'hamming' }],
    ['TYPE', /queries must be uint8/, bytes, [floats.subarray(3)], { shape, metric: 'hamming' }],
    ['TYPE', /half type/, halves, halves, { shape }],
    ['TYPE', /but is int32/, floats, new Int32Array(3), { shape }],
    ['TYPE', /queries\[1\] must be a number/, floats, [1, '2', 3], { shape }],
    ['TYPE', /queries must be a typed array/, floats, 'abc', { shape }],
  ]) {
    expectCode(() => scores(...args), `ERR_INVALID_ARG_${code}`, message);
  }
});

test.skipIf(!globalThis.Float16Array)('a Float16Array is never taken for bfloat16', () => {
  const halves = globalThis.Float16Array.of(1, 2);
  expect([...scores(halves, halves, { shape: [1, 2] })]).toEqual([5]);
  const mixed = () => scores(new Uint16Array(2), halves, { shape: [1, 2], dtype: 'bfloat16' });
  expectCode(mixed, 'ERR_INVALID_ARG_TYPE', /bfloat16, but is float16/);
});
