import { describe, expect, test } from 'vitest';

import { argmax, argsort, cumsum, sort, sortPairs, sum, topk } from '../../lib/index.js';
import { atEachPlace, expectCode, expectSameBits } from '../support/check.js';
import { mixedLengths, offsetsOf, patterned, randomBits, range } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import {
  DTYPES,
  referenceArgsort,
  referenceFilledTopk,
  referenceGather,
  referenceSort,
} from '../support/reference.js';

function expectRagged(data, dtype, offsets, options = {}, valueDtype = 'int16') {
  const ranges = range(offsets.length - 1).map((s) => [offsets[s], offsets[s + 1], 0]);
  const order = Int32Array.from(range(data.length));
  const sorted = data.slice();
  for (const [start, end] of ranges.filter(([first, last]) => first < last)) {
    const own = data.subarray(start, end);
    order.set(
      referenceArgsort(own, dtype, own.length, options).map((i) => i + start),
      start,
    );
    sorted.set(referenceSort(own, dtype, own.length, options), start);
  }
  const payload = randomBits(valueDtype, data.length, 7);
  const ranking = { largest: options.descending ?? false, nan: options.nan };
  const best = referenceFilledTopk(data, dtype, ranges, 3, ranking);

  atEachPlace({ data, dtype, flat: true, shift: 1 }, (place, x, layout, where, shape) => {
    const cut = { ...layout, offsets: place.put(offsets, 'int32', [offsets.length]) };
    const given = { ...cut, ...options };
    expectSameBits(place.get(place.run(() => argsort(x, given))), order, `argsort ${where}`);
    const copy = place.put(data.slice(), dtype, shape);
    place.run(() => sort(copy, { ...given, offsets, out: copy }));
    expectSameBits(place.get(copy), sorted, `sort in place ${where}`);
    const values = place.put(payload, valueDtype, shape);
    const pairs = place.run(() => sortPairs(x, values, { ...given, valueDtype }));
    expectSameBits(
      place.get(pairs.keys),
      referenceGather(data, 0, order, order.length),
      `keys ${where}`,
    );
    expectSameBits(
      place.get(pairs.values),
      referenceGather(payload, 0, order, order.length),
      `values ${where}`,
    );
    const found = place.run(() => topk(x, 3, { ...cut, ...ranking }));
    expectSameBits(place.get(found.indices), best.indices, `top-3 ${where}`);
    expectSameBits(place.get(found.values), best.values, `the values of top-3 ${where}`);
  });
}

test.for(DTYPES.map((dtype, i) => [dtype, i]))('segments of any length in %s', ([dtype, i]) => {
  const offsets = offsetsOf(mixedLengths(i, 1500), 5);
  const data = patterned(i % 2 ? 'random' : 'edges', dtype, offsets.at(-1) + 9, i);
  expectRagged(
    data,
    dtype,
    offsets,
    { descending: i % 3 === 0, nan: i % 4 < 2 ? 'last' : undefined },
    DTYPES.at(-1 - i),
  );
});

test.for(['uint8', 'float16', 'float32', 'int64'])('segments of %s that take a merge', (dtype) => {
  const offsets = offsetsOf([1409, 2816, 7, 2817, 0, 5632, 11_265, 896, 897, 1792, 1793], 2);
  expectRagged(patterned('clustered', dtype, offsets.at(-1) + 3), dtype, offsets);
});

// One pass merges 32 tiles. Runs that don't overlap are the hardest to divide.
test.for(['random', 'ascending'])('a segment that takes two merges: %s', (pattern, { skip }) => {
  const offsets = offsetsOf([3, 96_000, ...range(30)], 2);
  skip(tooLarge(offsets.at(-1)));
  const data = patterned(pattern, 'float32', offsets.at(-1));
  expectRagged(data, 'float32', offsets, { descending: true });
});

test.for([
  ['int8', 'random', [9000, 0, 1, 32_001]],
  ['float32', 'edges', [700, 2, 29_900]],
  ['float64', 'clustered', [20_000, 701]],
  ['int32', 'random', [3, 181_000, 0, 9000]],
])(
  'segments of %s that are long enough for a sample sort',
  ([dtype, pattern, lengths], { skip }) => {
    const offsets = offsetsOf(lengths, 2);
    skip(tooLarge(offsets.at(-1)));
    expectRagged(patterned(pattern, dtype, offsets.at(-1) + 3), dtype, offsets, { nan: 'last' });
  },
);

test('offsets [2, 2, 5, 5] over 7 elements', () => {
  const data = Float32Array.of(9, 8, 7, 6, 5, 4, 3);
  expect([...sort(data, { offsets: [2, 2, 5, 5] })]).toEqual([9, 8, 5, 6, 7, 4, 3]);
  expectRagged(data, 'float32', Int32Array.of(2, 2, 5, 5));
});

test('no segments, and no elements', () => {
  expectRagged(Float32Array.of(2, NaN, 1), 'float32', Int32Array.of(1));
  expectRagged(new Float32Array(0), 'float32', Int32Array.of(0, 0, 0));
});

test.skipIf(tooLarge(2 ** 20))('very many tiny segments beside a huge one', () => {
  const offsets = offsetsOf([...range(60_000).map((i) => i % 5), 300_000, 17, 70_000]);
  expectRagged(patterned('clustered', 'uint16', offsets.at(-1)), 'uint16', offsets);
});

test('bad offsets on the host are refused at once', () => {
  const x = new Float32Array(6);
  expectCode(() => sort(x, { offsets: [0, 7] }), 'ERR_OUT_OF_RANGE', /offsets\[1\] is 7/);
  expectCode(() => sum(x, { offsets: [3, 2] }), 'ERR_OUT_OF_RANGE', /2, after 3/);
  expectCode(() => argsort(x, { offsets: [-1, 2] }), 'ERR_OUT_OF_RANGE', /-1/);
  expectCode(() => sort(x, { offsets: [] }), 'ERR_INVALID_ARG_VALUE', /empty/);
  expectCode(() => sort(x, { offsets: [0, 6], shape: [2, 3] }), 'ERR_INVALID_ARG_VALUE', /flat/);
  expectCode(() => sort(x, { offsets: ['0'] }), 'ERR_INVALID_ARG_TYPE', /offsets\[0\]/);
});

describe.each(namedDevices)('on %s', (_, device) => {
  const hostile = [
    [0, 9001],
    [-4, 5],
    [8000, 10, 4000, 5],
    [2 ** 31 - 1, 0],
    randomBits('int32', 99).map((n) => n % 10_000),
  ];
  test.for(hostile.map((offsets) => [Int32Array.from(offsets)]))(
    'bad resident offsets %# fail the download',
    ([bad]) => {
      using x = device.alloc('float32', [9000]);
      using offsets = device.upload(bad);
      using best = topk(x, 2, { offsets });
      expectCode(() => best.values.downloadSync(), 'ERR_OUT_OF_RANGE', /offsets/);
      for (const operation of [sort, argsort, cumsum, sum, argmax]) {
        using result = operation(x, { offsets });
        expectCode(() => result.downloadSync(), 'ERR_OUT_OF_RANGE', /offsets/);
      }
    },
  );
});
