import { describe, expect, test } from 'vitest';

import {
  argmax,
  argmin,
  argsort,
  cast,
  cumsum,
  gather,
  mean,
  setThreads,
  sort,
  sortPairs,
  sum,
  topk,
} from '../../lib/index.js';
import { everyPlace, expectCode, expectSameBits } from '../support/check.js';
import { randomBits, range } from '../support/data.js';
import { tooLarge } from '../support/devices.js';

const product = (sizes) => sizes.reduce((a, b) => a * b, 1);

/** Calls `ofLine` for each line along the axis, and lays its results out along that axis. */
function alongAxis(arrays, shape, axis, ofLine) {
  const [outer, inner] = [product(shape.slice(0, axis)), product(shape.slice(axis + 1))];
  let result;
  for (const line of range(outer * inner)) {
    const at = (i, size) => (Math.floor(line / inner) * size + i) * inner + (line % inner);
    const own = ofLine(
      ...arrays.map((data) =>
        data.constructor.from(range(shape[axis]), (i) => data[at(i, shape[axis])]),
      ),
    );
    result ??= new own.constructor(outer * inner * own.length);
    own.forEach((value, i) => (result[at(i, own.length)] = value));
  }
  return result;
}

const CALLS = {
  sort: (x, _, options) => sort(x, options),
  argsort: (x, _, options) => argsort(x, options),
  'sortPairs keys': (x, other, options) => sortPairs(x, other, options).keys,
  'sortPairs values': (x, other, options) => sortPairs(x, other, options).values,
  'topk values': (x, _, options) => topk(x, 2, options).values,
  'topk indices': (x, _, options) => topk(x, 2, options).indices,
  cumsum: (x, _, options) => cumsum(x, options),
  sum: (x, _, options) => sum(x, options),
  mean: (x, _, options) => mean(x, options),
  argmax: (x, _, options) => argmax(x, options),
  argmin: (x, _, options) => argmin(x, options),
};

test.for([
  ['uint8', [37, 5], 0],
  ['int16', [2, 41, 35], 1],
  ['int32', [2, 9, 3, 2], -3],
  ['int8', [5, 1, 1], 0],
  ['int16', [4, 6], -1],
])('%s %j along axis %i gives what each line gives alone', ([dtype, shape, axis]) => {
  const data = randomBits(dtype, product(shape), 1);
  const other = randomBits('int64', data.length, 2);
  for (const place of everyPlace()) {
    const [x, y] = [place.put(data, dtype, shape), place.put(other, 'int64', shape)];
    for (const [name, call] of Object.entries(CALLS)) {
      const found = place.run(() => call(x, y, { ...place.options(dtype, shape), axis }));
      const wanted = alongAxis([data, other], shape, (axis + shape.length) % shape.length, call);
      expectSameBits(place.get(found), wanted, `${name} on ${place.name}`);
    }
    place.release();
  }
});

describe('sums and means along an axis', () => {
  const SHAPES = [
    [1, 1, 2],
    [1, 3, 2100],
    [3, 17, 5],
    [2, 5, 4201],
    [2, 2, 140_001],
    [1, 6000, 3],
    [1, 2500, 130],
    [2, 70_001, 2],
  ].filter((shape) => !tooLarge(product(shape)));

  /** Plain sums of whole numbers, which every order of additions gives exactly. */
  function columnSums(values, [batches, rows, columns]) {
    const sums = new Float64Array(batches * columns);
    values.forEach((value, i) => {
      sums[Math.floor(i / rows / columns) * columns + (i % columns)] += value;
    });
    return [...sums];
  }

  test.for(['uint8', 'int16', 'int32', 'int64', 'float16', 'float32', 'float64'])(
    'of %s',
    (dtype) => {
      for (const shape of SHAPES) {
        const values = randomBits(dtype === 'uint8' ? dtype : 'int8', product(shape), 3);
        const [data, wanted] = [cast(values, dtype), columnSums(values, shape)];
        const round = /^float(16|32)$/.test(dtype) ? Math.fround : Number;
        for (const place of everyPlace()) {
          const x = place.put(data, dtype, shape);
          const options = { ...place.options(dtype, shape), axis: 1 };
          const found = (call) => Array.from(place.get(place.run(() => call(x, options))), Number);
          expect(found(sum)).toEqual(wanted);
          expect(found(mean)).toEqual(wanted.map((total) => round(total / shape[1])));
          place.release();
        }
      }
    },
  );

  test('a 64-bit sum may leave its range on the way, but not end outside it', () => {
    const most = 2n ** 63n - 1n;
    const options = { shape: [3, 2], axis: 0 };
    expect([...sum(BigInt64Array.of(most, 1n, most, 2n, -most, 3n), options)]).toEqual([most, 6n]);
    const call = () => sum(BigInt64Array.of(1n, most, 2n, 1n, 3n, 0n), options);
    expectCode(call, 'ERR_OUT_OF_RANGE', /a sum does not fit int64/);
  });

  test('floats have the same bits for any number of threads', () => {
    const x = Float64Array.from(randomBits('int8', 3 * 2 ** 18, 4), (n) => Math.exp(n / 4));
    const sums = [1, 3, 2].map((threads) => {
      setThreads(threads);
      return String(sum(x, { shape: [2 ** 18, 3], axis: 0 }));
    });
    expect(new Set(sums).size).toBe(1);
  });
});

test('results have the axis in its place, and sort may write over its input', () => {
  for (const place of everyPlace().slice(1)) {
    const x = place.put(Int32Array.of(5, 1, 3, 2, 4, 0), 'int32', [3, 2, 1]);
    expect(topk(x, 1, { axis: 0 }).values.shape).toEqual([1, 2, 1]);
    expect(sum(x, { axis: 1 }).shape).toEqual([3, 1]);
    expect([...place.get(sort(x, { axis: 0, out: x }))]).toEqual([3, 0, 4, 1, 5, 2]);
    place.release();
  }
});

test('gather along axis 0 undoes argsort along it', () => {
  const data = randomBits('int16', 42, 5);
  const layout = { shape: [7, 3, 2], axis: 0 };
  const order = argsort(data, layout);
  for (const place of everyPlace()) {
    const x = place.put(data, 'int16', layout.shape);
    for (const indices of [order, place.put(order, 'int32', layout.shape)]) {
      const found = place.run(() =>
        gather(x, indices, { ...place.options('int16', layout.shape), axis: 0 }),
      );
      expectSameBits(place.get(found), sort(data, layout), place.name);
    }
    place.release();
  }
});

test('an empty axis, and one that the array lacks', () => {
  expect([...sum(new Float32Array(0), { shape: [0, 3], axis: 0 })]).toEqual([0, 0, 0]);
  for (const axis of [2, -3, 0.5, NaN]) {
    const call = () => sort(new Float32Array(6), { shape: [2, 3], axis });
    expectCode(call, 'ERR_OUT_OF_RANGE', /axis must be an integer from -2 to 1/);
  }
});

test('argmax and argmin take nan', () => {
  for (const place of everyPlace()) {
    const x = place.put(Float32Array.of(1, NaN, 3, NaN, NaN, NaN), 'float32', [2, 3]);
    const run = (call, nan) => [
      ...place.get(place.run(() => call(x, { ...place.options('float32', [2, 3]), nan }))),
    ];
    expect(run(argmax)).toEqual([1, 0]);
    expect(run(argmax, 'last')).toEqual([2, 0]);
    expect(run(argmin, 'last')).toEqual([0, 0]);
    place.release();
  }
});
