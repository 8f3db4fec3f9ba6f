import { expect, test } from 'vitest';

import { searchsorted, toHalfBits } from '../../lib/index.js';
import { atEachPlace, everyPlace, expectCode, expectSameBits } from '../support/check.js';
import { patterned, randomBits } from '../support/data.js';
import { CLASSES, DTYPES, numbersOf, referenceSort } from '../support/reference.js';

function precedes(a, b, { descending, nan }) {
  if (!Number.isNaN(a) && !Number.isNaN(b)) return descending ? a > b : a < b;
  const nanFirst = descending && nan !== 'last';
  return Number.isNaN(a) !== Number.isNaN(b) && Number.isNaN(a) === Boolean(nanFirst);
}

function referencePosition(row, value, options) {
  let [low, high] = [0, row.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const goesBehind =
      options.side === 'right'
        ? !precedes(value, row[middle], options)
        : precedes(row[middle], value, options);
    [low, high] = goesBehind ? [middle + 1, high] : [low, middle];
  }
  return low;
}

/** The edge values come first. Each of the rest is in the row, or random. */
function mixed(dtype, length, seed) {
  const data = randomBits(dtype, length, seed);
  data.set(patterned('edges', dtype, Math.min(length >> 1, 60), seed));
  return data;
}

function expectPositions(dtype, rows, width, perRow, order = {}) {
  const data = referenceSort(mixed(dtype, rows * width, 1), dtype, width, order);
  const values = mixed(dtype, rows * perRow, 2);
  const own = data.subarray(0, values.length >> 1);
  values.set(own, values.length - own.length);
  const [sorted, sought] = [numbersOf(data, dtype), numbersOf(values, dtype)];
  for (const side of ['left', 'right']) {
    const options = { ...order, side };
    const wanted = new Int32Array(values.length).map((_, i) => {
      const start = Math.floor(i / perRow) * width;
      return referencePosition(sorted.subarray(start, start + width), sought[i], options);
    });
    atEachPlace({ data, dtype, width, flat: rows === 1, shift: 1 }, (place, x, layout, where) => {
      const given = place.put(values, dtype, [rows, perRow]);
      const positions = place.run(() => searchsorted(x, given, { ...layout, ...options }));
      expect(positions.shape).toEqual(given.shape);
      expectSameBits(place.get(positions), wanted, `the ${side} side ${where}`);
    });
  }
}

test.for(DTYPES)('%s, row by row and in each order', (dtype) => {
  expectPositions(dtype, 3, 130, 70);
  expectPositions(dtype, 1, 900, 50, { descending: true });
  expectPositions(dtype, 1, 100, 100, { descending: true, nan: 'last' });
});

// From 16,384 values on, a GPU searches a tree, which gains a level at each eightfold from 4,096 keys.
test.for([
  ['int8', 0],
  ['uint8', 1],
  ['float16', 4095],
  ['uint32', 4096],
  ['float32', 40_003],
  ['float64', 5003],
])('many %s values in one row of %i', ([dtype, width]) => expectPositions(dtype, 1, width, 16_500));

test.for([3, 5000, 40_003])('an unsorted row of %i gives positions within bounds', (width) => {
  atEachPlace({ data: randomBits('int32', width), dtype: 'int32', flat: true }, (place, x) => {
    for (const count of [100, 16_500]) {
      const positions = place.get(
        searchsorted(x, place.put(randomBits('int32', count, 2), 'int32', [count])),
      );
      expect(positions.filter((position) => position < 0 || position > width)).toHaveLength(0);
    }
  });
});

test.for(everyPlace())('different dtypes are compared exactly, on $name', (place) => {
  const put = ([dtype, ...list]) => place.put(CLASSES[dtype].from(list), dtype, [list.length]);
  for (const [sorted, values, wanted] of [
    [
      ['int16', 1, 2, 3],
      ['float64', 1.5, 2, 1e9, NaN],
      [1, 1, 3, 3],
    ],
    [['float32', 2 ** 24, 2 ** 24 + 2], ['int32', 2 ** 24 + 1], [1]],
    [
      ['uint32', 0, 2 ** 32 - 1],
      ['int8', -1, 1],
      [0, 1],
    ],
    [['int64', -1n, 2n ** 62n], ['uint32', 2 ** 32 - 1], [1]],
    [['uint64', 1n, 2n ** 63n], ['uint8', 200], [1]],
  ]) {
    const [x, y] = [put(sorted), put(values)];
    expect([...place.get(place.run(() => searchsorted(x, y)))]).toEqual(wanted);
  }
  const call = () => searchsorted(put(['int64', 1n]), put(['float64', 1]));
  expectCode(call, 'ERR_INVALID_ARG_TYPE', /no dtype holds both.*cast/);
  place.release();
});

test("a Uint16Array of values has the keys' half type, unless valueDtype says otherwise", () => {
  const sorted = toHalfBits(Float32Array.of(1, 2, 3), 'float16');
  const at = (valueDtype) =>
    searchsorted(sorted, Uint16Array.of(2), { dtype: 'float16', valueDtype })[0];
  expect([at('uint16'), at(undefined)]).toEqual([1, 0]);
});
