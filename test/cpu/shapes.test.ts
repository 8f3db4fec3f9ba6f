// The CPU's loops change with the width of a row and with the values in it. These reach each of them.
import { afterEach, describe, expect, test } from 'vitest';

import {
  argmax,
  argmin,
  argsort,
  compare,
  cumsum,
  groupBy,
  lexsort,
  quantile,
  scores,
  setThreads,
  sort,
  sum,
  topk,
  unique,
} from '../../lib/index.js';
import { fixedMask, fixedNumbers } from '../../lib/verify/cases/fixed.js';
import { referenceCompare } from '../../lib/verify/reference/columns.js';
import { referenceQuantile } from '../../lib/verify/reference/quantile.js';
import {
  referenceArgmax,
  referenceCumsum,
  referenceSum,
} from '../../lib/verify/reference/reduce.js';
import { referenceLexsort } from '../../lib/verify/reference/sort.js';
import { expectCode, expectSameBits } from '../support/check.js';
import { offsetsOf, patterned, randomBits, range } from '../support/data.js';
import { inRows, referenceArgsort } from '../support/reference.js';

afterEach(() => setThreads(1));

describe.each(['float16', 'int32', 'float32', 'float64'])('narrow rows of %s', (dtype) => {
  const each = (check) => {
    for (const width of [...range(34, 1), 47, 48, 49, 65]) {
      const x = inRows(patterned('edges', dtype, 53 * width), width, dtype);
      check(x, { dtype, shape: x.shape });
    }
  };

  test('argmax and argmin', () =>
    each((x, layout) => {
      expectSameBits(argmin(x.data, layout), referenceArgmax(false, x, {}));
      expectSameBits(
        argmax(x.data, { ...layout, nan: 'last' }),
        referenceArgmax(true, x, { nan: 'last' }),
      );
    }));

  test('argmax of such segments', () => {
    const offsets = offsetsOf([0, ...range(35), 0, 65, 300, 2, 1, 0]);
    const x = inRows(patterned('few', dtype, offsets.at(-1)), offsets.at(-1), dtype);
    expectSameBits(argmax(x.data, { dtype, offsets }), referenceArgmax(true, x, { offsets }));
  });

  test.for(['>', '!='])('compare by %s', (op) =>
    each((x, layout) =>
      expectSameBits(compare(x.data, op, 0, layout), referenceCompare(x, op, 0, {})),
    ),
  );
});

describe.each(['int16', 'int32', 'float32', 'uint64', 'float64'])('wide rows of %s', (dtype) => {
  // Odd widths start the rows at every alignment.
  const each = (patterns, check) => {
    for (const width of [129, 257, 1001]) {
      for (const pattern of patterns) {
        const x = inRows(patterned(pattern, dtype, 35 * width), width, dtype);
        check(x, { dtype, shape: x.shape });
      }
    }
  };

  test('argmax and argmin', () =>
    each(['edges', 'few', 'random'], (x, layout) => {
      expectSameBits(argmin(x.data, layout), referenceArgmax(false, x, {}));
      expectSameBits(argmax(x.data, layout), referenceArgmax(true, x, {}));
    }));

  test('compare, joined with a mask', () =>
    each(['edges'], (x, layout) => {
      const or = fixedMask(x.rows, x.width);
      const found = compare(x.data, '<=', 1, { ...layout, or: or.data });
      expectSameBits(found, referenceCompare(x, '<=', 1, { or }));
    }));
});

// Rows are sorted only around the wanted places, unless they have a NaN.
test.for(['int32', 'int64', 'float32'])('quantiles of short rows of %s', (dtype) => {
  for (const width of [2, 9, 17, 40, 100, 131, 256, 500]) {
    const x = fixedNumbers(dtype, [37, width], 5000);
    for (const q of [[0], [0.13], [0.5], [0.77, 0.8], [1]])
      expect([...quantile(x.data, q, { shape: x.shape })]).toEqual(referenceQuantile(x, q, {}));
  }
});

// The leading columns are wide but tied, so that a batch of rows takes several rounds.
test.for([1, 2, 3, 16, 33, 512, 513])('lexsort of rows of %i', (width) => {
  const shape = [Math.ceil(5000 / width), width];
  const columns = [
    fixedNumbers('float64', shape, 3, 0.1),
    fixedNumbers('uint8', shape, 1),
    inRows(patterned('edges', 'int64', shape[0] * width), width),
    fixedNumbers('float32', shape, 4, 0.3),
  ];
  const descending = [false, true, true, false];
  const found = lexsort(
    columns.map(({ data }) => data),
    { shape, descending },
  );
  expectSameBits(found, referenceLexsort(columns, { descending }));
});

test.for(['dot', 'cosine', 'l2'])(
  'narrow vectors get the %s score that they get alone',
  (metric) => {
    for (const width of range(9, 1)) {
      const [x, query] = [[70, width], [width]].map(
        (own) => fixedNumbers('float32', own, 99, 0.1).data,
      );
      const alone = range(70).map(
        (row) =>
          scores(x.slice(row * width, (row + 1) * width), query, { shape: [1, width], metric })[0],
      );
      expectSameBits(scores(x, query, { shape: [70, width], metric }), Float32Array.from(alone));
    }
  },
);

test.for([...range(6, 1, 7), 32, 64, 100])('a mask of many rows of %i is made flat', (width) => {
  const [x, mask] = [inRows(randomBits('int16', 99 * width), width), fixedMask(99, width)];
  expectSameBits(sum(x.data, { shape: x.shape, mask: mask.data }), referenceSum(x, { mask }));
});

test.for([5, 101])('threads share such a mask within rows of %i', (width) => {
  setThreads(3);
  const rows = Math.ceil(800_000 / width);
  const [x, mask] = [new Int8Array(rows * width).fill(1), fixedMask(rows, width)];
  const words = mask.length / rows;
  const wanted = new Int32Array(rows);
  for (let i = 0; i < x.length; i++) {
    const [row, column] = [Math.floor(i / width), i % width];
    wanted[row] += (mask.data[row * words + (column >> 5)] >>> column) & 1;
  }
  expectSameBits(
    Int32Array.from(sum(x, { shape: [rows, width], mask: mask.data }), Number),
    wanted,
  );
});

describe.each(['int32', 'float64'])('argsort and groupBy of %s', (dtype) => {
  // Whole numbers are counted by their range, and tenths through a dictionary until it is full.
  test.for([
    [1024, 2],
    [1025, 8],
    [1026, 9],
    [1027, 64],
    [1500, 70],
    [5003, 128],
    [9001, 129],
    [9001, 600],
    [140_001, 3],
    [140_002, 4096],
    [140_003, 4097],
    [140_000, 65_537],
    [140_000, 139_000],
  ])('%i keys with %i values', ([length, values]) => {
    const { data } = fixedNumbers(dtype, [length], values, 0.1);
    // The second thread's half lacks values that the first has.
    for (let i = length >> 1; i < length; i++) if (data[i] === 0) data[i] = data[1];
    const wanted = referenceArgsort(data, dtype, length, { descending: true });
    const starts = range(length).filter((i) => data[wanted[i]] !== data[wanted[i - 1]]);
    for (const threads of [1, 2]) {
      setThreads(threads);
      expectSameBits(argsort(data, { descending: true }), wanted);
      expectSameBits(
        groupBy([data], { descending: true }).offsets,
        Int32Array.from([...starts, length]),
      );
    }
  });
});

describe.each([Float32Array, Float64Array])('unique of a long %o', (Class) => {
  // The two zeros are one value, and the last value comes only at the very end.
  test.for([2, 6, 24, 25, 26, 27])('with %i others', (others) => {
    const data = Class.from({ length: 270_001 }, (_, i) => ((i * 7919) % 10_007) % others);
    [data[0], data[5000], data[270_000]] = [-0, NaN, -0.5];
    const counts = new Map();
    for (const value of data.toSorted()) counts.set(value, (counts.get(value) ?? 0) + 1);
    for (const threads of [1, 2]) {
      setThreads(threads);
      const found = unique(data);
      expect([...found.values]).toEqual([...counts.keys()].with(1, -0));
      expect([...found.counts]).toEqual([...counts.values()]);
    }
  });
});

describe.each(['float32', 'float64'])('batched rows of %s', (dtype) => {
  const Class = dtype === 'float32' ? Float32Array : Float64Array;
  const fills = {
    rising: (column) => column / 7,
    'falling in steps': (column) => -Math.floor(column / 3) / 7,
    'of two values': (column, row) => ((column * column + row) % 3) % 2,
    'tied, with both zeros': (column, row) => Math.round(Math.sin(column * (row + 1)) * 3) / 7,
    'tied, and nearly tied': (column, row) =>
      column === 1 ? 1e30 : ((column * 5 + row) % 3) + (column % 11 === 10 ? 2 ** -22 : 0),
    'rising but for one': (column, row) => (row === 2 && column === 9 ? -1 : column),
  };

  test.for(Object.entries(fills))('%s', ([, fill]) => {
    for (const width of [12, 130, 300]) {
      const data = Class.from(range(20 * width), (i) => fill(i % width, Math.floor(i / width)));
      const [shape, rows] = [[20, width], range(20)];
      const rowOf = (all, row) => all.slice(row * width, (row + 1) * width);
      expect([...sort(data, { shape })]).toEqual(rows.flatMap((i) => [...rowOf(data, i).sort()]));
      const order = referenceArgsort(data, dtype, width, { descending: true });
      expectSameBits(argsort(data, { shape, descending: true }), order);
      for (const [k, sorted] of [
        [1, true],
        [5, true],
        [5, false],
      ]) {
        const best = rows.map((i) => rowOf(order, i).slice(0, k));
        expect([...topk(data, k, { shape, sorted }).indices]).toEqual(
          best.flatMap((own) => [...(sorted ? own : own.sort())]),
        );
      }
    }
  });
});

// The sample misleads in a few of so many rows.
test.for([
  ['float32', 'random'],
  ['float32', 'few'],
  ['int8', 'random'],
  ['float64', 'edges'],
])('one quantile of 200 %s rows of %s values', ([dtype, pattern]) => {
  const [x, mask] = [inRows(patterned(pattern, dtype, 200 * 601), 601, dtype), fixedMask(200, 601)];
  for (const [q, own] of [[0.5], [0.02, mask], [0.6, mask]]) {
    const found = quantile(x.data, q, { shape: x.shape, nan: 'omit', mask: own?.data });
    expect([...found]).toEqual(referenceQuantile(x, [q], { nan: 'omit', mask: own }));
  }
});

test('the median of a row that threads share', () => {
  setThreads(3);
  const data = randomBits('int32', 800_001);
  expect(quantile(data, 0.5)[0]).toBe(data.toSorted()[400_000]);
});

test.for([
  [BigInt64Array, 2n ** 63n - 1n, 1n],
  [BigInt64Array, -(2n ** 63n), -1n],
  [BigUint64Array, 2n ** 64n - 1n, 1n],
])('a long running sum reaches its limit, and no step passes it', ([Class, limit, step]) => {
  for (const at of [1, 8, 503, 1002]) {
    const data = new Class(1003);
    [data[0], data[at]] = [limit - step, step];
    expectSameBits(cumsum(data), referenceCumsum(inRows(data, 1003), {}));
    data[0] = limit;
    expectCode(() => cumsum(data), 'ERR_OUT_OF_RANGE', /does not fit/);
  }
});
