import { describe, expect, test } from 'vitest';

import { argmax, argmin, cumsum, mean, setThreads, sum, toHalfBits } from '../../lib/index.js';
import { referenceCumsum, referenceMean, referenceSum } from '../../lib/verify/reference/reduce.js';
import { atEachPlace, everyPlace, expectSameBits } from '../support/check.js';
import {
  finiteFloats,
  mixedLengths,
  offsetsOf,
  patterned,
  randomBits,
  range,
} from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import { CLASSES, DTYPES, inRows, referenceArgsort } from '../support/reference.js';

/** Floats are small multiples of 1/8, so that every order of additions gives the same sum. */
function summable(dtype, length) {
  if (dtype.endsWith('int64')) return randomBits(dtype, length).map((n) => n >> 20n);
  if (!dtype.includes('float')) return randomBits(dtype, length);
  const eighths = Float32Array.from(randomBits('int8', length), (n) => n / 8);
  return dtype.endsWith('16') ? toHalfBits(eighths, dtype) : CLASSES[dtype].from(eighths);
}

/** `cuts` is a width, or offsets. */
function expectFolds(dtype, length, cuts, exclusive = false, terms = summable(dtype, length)) {
  const flat = typeof cuts !== 'number';
  const bounds = flat ? cuts : range(length / cuts + 1, 0, cuts);
  const ranges = range(bounds.length - 1).map((s) => [bounds[s], bounds[s + 1]]);
  const atEach = (data, check) =>
    atEachPlace(
      { data, dtype, width: flat ? length : cuts, flat, shift: 3 },
      (place, x, layout, where) => {
        const offsets = flat ? place.put(cuts, 'int32', [cuts.length]) : undefined;
        check(
          (operation, more) =>
            place.get(place.run(() => operation(x, { ...layout, offsets, ...more }))),
          where,
        );
      },
    );

  const given = [
    inRows(terms, flat ? length : cuts, dtype),
    { offsets: flat ? cuts : undefined, exclusive },
  ];
  const [running, totals] = [referenceCumsum(...given), referenceSum(...given)];
  const means = (totals instanceof Float32Array ? Float32Array : Float64Array).from(
    referenceMean(...given),
  );
  atEach(terms, (run, where) => {
    expectSameBits(run(cumsum, { exclusive }), running, `cumsum ${where}`);
    expectSameBits(run(sum), totals, `sum ${where}`);
    const found = run(mean);
    expect(found.constructor).toBe(means.constructor);
    const wrong = means.findIndex((value, s) => !Object.is(found[s], value));
    expect(wrong, `the first wrong mean ${where}`).toBe(-1);
  });

  const keys = patterned(exclusive ? 'edges' : 'random', dtype, length);
  const [least, greatest] = [false, true].map((descending) =>
    Int32Array.from(ranges, ([start, end]) =>
      start === end
        ? -1
        : (flat ? start : 0) +
          referenceArgsort(keys.subarray(start, end), dtype, end - start, { descending })[0],
    ),
  );
  atEach(keys, (run, where) => {
    expectSameBits(run(argmin), least, `argmin ${where}`);
    expectSameBits(run(argmax), greatest, `argmax ${where}`);
  });
}

test.for(DTYPES.map((dtype, i) => [dtype, i]))(
  'segments of any length, and narrow rows, in %s',
  ([dtype, i]) => {
    const offsets = offsetsOf(mixedLengths(i), 7 * (i % 3));
    expectFolds(dtype, offsets.at(-1) + (i % 4), offsets, i % 2 === 0);
    expectFolds(dtype, 37 * (5 + 9 * i), 5 + 9 * i, i % 2 === 1);
  },
);

// With so many, a GPU shares the elements evenly among its blocks, and not by segment.
test.for(['int8', 'float32'])('long segments of %s before many empty ones', (dtype) => {
  const offsets = [0, 9000, 9001, ...Array<number>(20_000).fill(20_000)];
  expectFolds(dtype, 20_003, Int32Array.from(offsets), true);
});

test.for([
  [1, 1],
  [5000, 1],
  [700, 7],
  [33, 256],
  [5, 1500],
  [3, 2500],
  [3, 3840],
  [2, 3841],
  [3, 8193],
  [1, 100_001],
  [3, 300_007],
  [70_000, 33],
])('%i rows of %i', ([rows, width], { skip }) => {
  skip(tooLarge(rows * width));
  expectFolds('float32', rows * width, width);
  if (rows * width < 200_000) expectFolds('int8', rows * width, width, true);
});

test.for(['float16', 'int32', 'float64', 'int64'])('rows of %s that load vectors', (dtype) => {
  expectFolds(dtype, 5 * 301, 301);
  expectFolds(dtype, 16_411, 16_411);
});

// These fill a small GPU, and then each team takes several.
test.for([
  ['float32', 3],
  ['int64', 2],
  ['float64', 7],
  ['float16', 19],
])('many rows of %s, each of %i', ([dtype, width]) => {
  expectFolds(dtype, 8201 * width, width);
});

test('what lies outside the segments may be longer than they are', () => {
  expectFolds('int32', 20_000, Int32Array.of(9000, 9001, 9500));
  expectFolds('float32', 10, Int32Array.of(4));
});

test.skipIf(tooLarge(375_960))('cumsum of 375,960 ones', () => {
  const data = new Float32Array(375_960).fill(1);
  atEachPlace({ data, dtype: 'float32' }, (place, x, layout) => {
    expectSameBits(
      place.get(place.run(() => cumsum(x, layout))),
      data.map((_, i) => i + 1),
    );
  });
});

test.for(everyPlace().map((place) => [place.name, place]))(
  'empty rows, NaN and infinities on %s',
  ([, place]) => {
    const run = (operation, data, shape) => {
      const x = place.put(Float32Array.from(data), 'float32', shape);
      return [...place.get(place.run(() => operation(x, place.options('float32', shape))))];
    };
    expect([sum, mean, argmax, cumsum].map((operation) => run(operation, [], [2, 0]))).toEqual([
      [0, 0],
      [NaN, NaN],
      [-1, -1],
      [],
    ]);
    const odd = [1, NaN, Infinity, Infinity, 1, 2, 1, 2, 3];
    expect(run(sum, odd, [3, 3])).toEqual([NaN, Infinity, 6]);
    expect(run(cumsum, odd, [3, 3])).toEqual([1, NaN, NaN, Infinity, Infinity, Infinity, 1, 3, 6]);
    place.release();
  },
);

describe.each(['int64', 'uint64'])('the range of %s', (dtype) => {
  const [least, most] = dtype === 'int64' ? [-(2n ** 63n), 2n ** 63n - 1n] : [0n, 2n ** 64n - 1n];
  const orRefused = (...sums) =>
    sums.every((total) => total >= least && total <= most) ? sums[0] : 'ERR_OUT_OF_RANGE';
  const cases = [
    [most - 1n, 1n, 0n],
    [most, 0n, 1n],
    [most, 1n, least],
    [most / 2n + 1n, most / 2n + 1n, 0n],
    [least, least, least],
    [least, least / 2n ** 63n, most],
    [most, most, most],
  ];

  // The wider rows put the terms at the ends of the blocks that threads share.
  test.for([
    [0, 1, 2],
    [5, 8191, 8192],
    [3839, 3840, 20_000],
  ])('holds at %i, %i and %i', (at) => {
    for (const terms of cases) {
      const data = new CLASSES[dtype](at[2] + 1);
      terms.forEach((term, i) => (data[at[i]] = term));
      const [two, three] = [terms[0] + terms[1], terms[0] + terms[1] + terms[2]];
      atEachPlace({ data, dtype }, (place, x, layout) => {
        const last = (operation, more) => {
          try {
            return place.get(place.run(() => operation(x, { ...layout, ...more }))).at(-1);
          } catch (error) {
            return error.code;
          }
        };
        expect(last(sum)).toBe(orRefused(three));
        expect(last(cumsum)).toBe(orRefused(three, two));
        expect(last(cumsum, { exclusive: true })).toBe(orRefused(two));
        expect(last(mean)).toBe(Number(three) / data.length);
      });
    }
  });

  test('each segment starts anew, and what is outside them is not added', () => {
    expectFolds(dtype, 6, Int32Array.of(2, 3, 4), false, new CLASSES[dtype](6).fill(most));
    expectFolds(dtype, 3, 1, false, new CLASSES[dtype](3).fill(most));
  });
});

describe.each(namedDevices)('on %s', (_, device) => {
  test('a float sum has the same bits on every run, and drops the last axis', () => {
    const data = Float64Array.from(finiteFloats(tooLarge(2 ** 21) ? 2 ** 15 : 2 ** 21), Math.exp);
    using x = device.upload(data, { shape: [2, 1, data.length / 2] });
    const sums = [1, 2, 3, 2].map((threads) => {
      setThreads(threads);
      using total = sum(x);
      expect(total.shape).toEqual([2, 1]);
      return total.downloadSync();
    });
    expect(new Set(sums.map(String)).size).toBe(1);
    expect((sums[0][0] + sums[0][1]) / data.reduce((a, b) => a + b)).toBeCloseTo(1, 10);
  });
});
