import { freemem } from 'node:os';
import { describe, expect, test } from 'vitest';

import { nearest, scores } from '../../lib/index.js';
import { runNode } from '../support/child.js';
import { everyPlace, expectCode, expectSameBits } from '../support/check.js';
import { randomBits, range } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import { referenceArgsort } from '../support/reference.js';
import { isDistance, PAIRINGS, placed, randomSearch, referenceScores } from '../support/vectors.js';

/** The k best of each query's scores, among the rows that the mask has. */
function best(all, rows, n, k, metric, mask) {
  const descending = !isDistance(metric);
  const indices = new Int32Array(n * k).fill(-1);
  const values = new Float32Array(n * k).fill(descending ? -Infinity : Infinity);
  for (let query = 0; query < n && rows > 0; query++) {
    const own = all.subarray(query * rows, (query + 1) * rows);
    const first = mask ? (query * Math.ceil(rows / 32)) % mask.length : 0;
    referenceArgsort(own, 'float32', rows, { descending, nan: 'last' })
      .filter((row) => !mask || (mask[first + (row >> 5)] >>> (row & 31)) & 1)
      .subarray(0, k)
      .forEach((row, rank) => {
        indices[query * k + rank] = row;
        values[query * k + rank] = own[row];
      });
  }
  return { values, indices };
}

/** scores.test.ts holds the scores themselves against float64. */
function expectNearest(search, ks, mask) {
  const [rows, n] = [search.vectors.length / search.d, search.queries.length / search.d];
  for (const place of everyPlace()) {
    const { x, q, options } = placed(place, search);
    const all = place.get(place.run(() => scores(x, q, options)));
    const given = { ...options, mask: mask && place.put(mask, 'uint32', [mask.length]) };
    for (const k of ks) {
      const found = place.run(() => nearest(x, q, k, given));
      const wanted = best(all, rows, n, k, search.metric, mask);
      const what = `the ${k} nearest by ${search.metric} on ${place.name}`;
      expectSameBits(place.get(found.indices), wanted.indices, what);
      expect(place.get(found.values)).toEqual(wanted.values);
    }
    place.release();
  }
}

describe.each(PAIRINGS)('%s vectors and %s queries', (dtype, queryType, metrics) => {
  test.for(metrics)('%s is top-k of the scores, with ties to the lower row', (metric) => {
    for (const [d, n] of [
      [21, 1],
      [32, 10],
    ]) {
      const search = randomSearch(dtype, queryType, 100, d, n, metric);
      search.vectors.copyWithin(60 * d, 0);
      expectNearest(search, [10]);
      expectNearest(search, [60], randomBits('uint32', n * 4));
    }
  });
});

describe.each(['dot', 'l2'])('%s', (metric) => {
  const searchOf = (rows, n) => randomSearch('float32', 'float32', rows, 6, n, metric);

  test('any k, of any number of rows', () => {
    for (const rows of [0, 1, 70]) {
      expectNearest(searchOf(rows, 3), [0, 1, 70, 71]);
      expectNearest(searchOf(rows, 3), [0, 2, 71], randomBits('uint32', Math.ceil(rows / 32)));
    }
    expectNearest(searchOf(3000, 2), [2500]);
  });

  test('NaN ranks behind infinities, and a masked row is never returned', () => {
    const search = searchOf(40, 2);
    [NaN, Infinity, -Infinity].forEach((value, i) => {
      for (const row of [i, 10 + i, 33 + i]) search.vectors[row * 6] = value;
    });
    expectNearest(search, [40, 41]);
    expectNearest(search, [3, 34, 40], Uint32Array.of(0xfffffff0, 0xffffffff));
  });

  test('masks that are empty, sparse, shared, or one a query', () => {
    const [rows, n, words] = [1000, 11, 32];
    const sparse = (length) =>
      randomBits('uint32', length).map((word) => (word % 5 ? 0 : 1 << (word >>> 27)));
    for (const mask of [new Uint32Array(words), sparse(words), sparse(n * words)]) {
      expectNearest(searchOf(rows, n), [8], mask);
    }
  });
});

test('a mask of the wrong size or dtype is refused', () => {
  const call = (mask) => () =>
    nearest(new Float32Array(40), [[1], [2], [3]], 1, { shape: [40, 1], mask });
  expectCode(call(new Uint32Array(1)), 'ERR_INVALID_ARG_VALUE', /mask.* 2 words/);
  expectCode(call(new Uint8Array(8)), 'ERR_INVALID_ARG_TYPE', /mask/);
});

describe.each(namedDevices)('on %s', (_, device) => {
  test("a store's mask serves its first rows", () => {
    using store = device.upload(Float32Array.from(range(1024)), { shape: [1024, 1] });
    using first = store.slice(0, 100);
    const words = new Uint32Array(32).fill(0x55555555);
    using flat = device.upload(words);
    // Flat, it would have just the words for a mask of each of eight queries.
    using oneRow = device.upload(words.with(4, 0).with(7, 0), { shape: [1, 32] });
    for (const [mask, n] of [
      [words, 1],
      [flat, 3],
      [oneRow, 8],
    ]) {
      using found = nearest(
        first,
        range(n).map(() => [1]),
        2,
        { mask },
      );
      expect([...found.indices.downloadSync()]).toEqual(range(n).flatMap(() => [98, 96]));
    }
  });

  test.skipIf(tooLarge(1e7))('scratch stays bounded, however many queries there are', () => {
    const [rows, n, words] = [2 ** 20, 75, 2 ** 15];
    using x = device.upload(Float32Array.from(range(rows)), { shape: [rows, 1] });
    const queries = Float32Array.from(range(n, 100, 13_001));
    const mask = new Uint32Array(n * words).fill(-1);
    queries.forEach((row, query) => (mask[query * words + (row >> 5)] ^= 1 << (row & 31)));
    using resident = device.upload(mask);
    device.trim();
    using found = nearest(x, queries, 2, { metric: 'l2', mask: resident, queryCount: n });
    const wanted = [...queries].flatMap((row) => [row - 1, row + 1]);
    expect([...found.indices.downloadSync()]).toEqual(wanted);
    expect(device.memory().cachedBytes).toBeLessThan(80 << 20);
  });

  const memory = device.backend === 'cpu' ? freemem() : device.memoryBytes;

  test.skipIf(tooLarge(2 ** 31) || memory < 2 ** 32)('more than 2^31 elements', () => {
    const d = 1001;
    const rows = Math.ceil(2 ** 31 / d) + 100;
    const planted = [rows - 1, rows - 100, rows - 101, 5];
    const search = randomSearch('int8', 'int8', planted.length, d, 1, 'l2');
    planted.forEach((_row, rank) => {
      search.vectors.set(search.queries, rank * d);
      search.vectors.fill(0, rank * d, rank * d + 50 * rank);
    });
    using x = device.alloc('int8', [rows, d]);
    planted.forEach((row, i) => x.write(search.vectors.subarray(i * d, (i + 1) * d), row * d));
    using found = nearest(x, search.queries, 5, { metric: 'l2' });
    expect([...found.indices.downloadSync()]).toEqual([...planted, 0]);
    expect([...found.values.downloadSync().subarray(0, 4)]).toEqual([
      ...referenceScores(search).values,
    ]);
    x.dispose();
    device.trim();
  });
});

test.skipIf(tooLarge(1e6))('the rescoring example finds what exact search finds', () => {
  const { status, stdout, stderr } = runNode(['build/examples/rescoring.js']);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(stdout).toMatch(/synthetic/);
  expect(Number(/found (\d+)%/.exec(stdout)[1])).toBeGreaterThan(90);
});
