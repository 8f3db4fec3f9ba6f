// argsort, sort and sortPairs on random inputs, and on those where other libraries have gone wrong.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { argsort, sort } from '../../lib/index.js';
import {
  everyPlace,
  expectArgsort,
  expectSameBits,
  expectSort,
  expectSortPairs,
} from '../support/check.js';
import { finiteFloats, randomBits } from '../support/data.js';
import { tooLarge } from '../support/devices.js';
import { cases, EDGE_SHAPES, inputOf, settings } from '../support/random-rows.js';
import { DTYPES } from '../support/reference.js';

test.for(DTYPES)('%s agrees with the reference', (dtype) => {
  const check = (given, valueDtype) => {
    const input = inputOf(dtype, given);
    const options = { descending: given.reversed, nan: given.nan };
    expectArgsort(input, options);
    expectSort(input, options);
    expectSortPairs(input, valueDtype, options);
  };
  fc.assert(fc.property(cases, fc.constantFrom(...DTYPES), check), settings);
});

test.for(EDGE_SHAPES)('%i × %i', ([rows, width], { skip }) => {
  skip(tooLarge(rows * width));
  const input = { data: finiteFloats(rows * width, width), dtype: 'float32', width };
  expectArgsort(input);
});

test.for([129, 500])('rows of %i that are in order, with ties, but for one', (width) => {
  const data = new Float32Array(40 * width).map((_, i) => (i % width) >> 2);
  data[22 * width - 1] = -1;
  const input = { data, dtype: 'float32', width };
  for (const descending of [false, true]) {
    expectArgsort(input, { descending });
    expectSortPairs(input, 'uint8', { descending });
  }
});

describe.each(everyPlace().map((place) => [place.name, place]))('on %s', (_, place) => {
  const put = (data, dtype = 'float32') => place.put(data, dtype, [data.length]);
  const order = (x, options) => [...place.get(argsort(x, options))];

  test('NaN of either sign is the greatest value, unless it is to come last', () => {
    const x = put(
      new Float32Array(Uint32Array.of(0xffc00000, 0x3f800000, 0x7fc00000, 0xff800000).buffer),
    );
    expect(order(x)).toEqual([3, 1, 0, 2]);
    expect(order(x, { descending: true })).toEqual([0, 2, 1, 3]);
    expect(order(x, { descending: true, nan: 'last' })).toEqual([1, 3, 0, 2]);
  });

  test('the zeros are equal, except to sort', () => {
    const x = put(Float32Array.of(0, -0, 0, -0));
    expect(order(x)).toEqual([0, 1, 2, 3]);
    expect(order(x, { descending: true })).toEqual([0, 1, 2, 3]);
    expect([...place.get(sort(x))]).toEqual([-0, -0, 0, 0]);
    expect([...place.get(sort(x, { descending: true }))]).toEqual([0, 0, -0, -0]);
  });

  test('int64 never passes through a double', () => {
    const data = BigInt64Array.of(2n ** 63n - 1n, -(2n ** 63n), 2n ** 53n + 1n, 2n ** 53n);
    expect(order(put(data, 'int64'))).toEqual([1, 3, 2, 0]);
  });

  test.for(['float32', 'float64', 'int16', 'uint64'])('sort of %s is TypedArray’s', (dtype) => {
    const data = randomBits(dtype, 5000);
    const sorted = data.toSorted();
    expect(place.get(sort(put(data, dtype)))).toEqual(sorted);
    expect(place.get(sort(put(data, dtype), { descending: true }))).toEqual(sorted.reverse());
  });

  test('an empty array', () => {
    expect(order(put(new Float32Array(0)))).toEqual([]);
  });
});

test.for(['float16', 'bfloat16'])('every %s bit pattern', (dtype) => {
  const input = { data: new Uint16Array(65_536).map((_, i) => i * 40_503), dtype };
  expectArgsort(input);
  expectSort(input, { descending: true });
});

describe('memory that is not aligned or not ordinary', () => {
  test.for([1, 2, 3])('rows of odd width that start %i elements in', (shift) => {
    const input = {
      data: finiteFloats(3 * 333 + shift).subarray(shift),
      dtype: 'float32',
      width: 333,
      shift,
    };
    expectSort(input);
    expectSortPairs(input, 'uint8');
  });

  test('a small Buffer, which is a window onto a shared pool', () => {
    const data = Buffer.from('hipsort');
    expect(data.buffer.byteLength).toBeGreaterThan(data.length);
    expect(Buffer.from(sort(data)).toString()).toBe('hioprst');
    expectArgsort({ data, dtype: 'uint8' });
  });

  test('a SharedArrayBuffer', () => {
    const data = new Float32Array(new SharedArrayBuffer(4 * 5000));
    data.set(finiteFloats(5000));
    expectSort({ data, dtype: 'float32' });
  });

  test('a Uint8ClampedArray', () => {
    expectSameBits(sort(Uint8ClampedArray.of(200, 3, 90)), Uint8Array.of(3, 90, 200));
  });
});
