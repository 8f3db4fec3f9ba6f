// topk on random inputs, and on those where other libraries have gone wrong.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { topk } from '../../lib/index.js';
import { everyPlace, expectTopk } from '../support/check.js';
import { finiteFloats, randomBits, range } from '../support/data.js';
import { tooLarge } from '../support/devices.js';
import { cases, EDGE_SHAPES, inputOf, settings } from '../support/random-rows.js';
import { DTYPES } from '../support/reference.js';

test.for(DTYPES)('%s agrees with the reference', (dtype) => {
  const check = (given, anyK, smallK, sorted) => {
    const width = given.shape[1];
    const ks = [anyK % (width + 1), Math.min(smallK, width)];
    expectTopk(inputOf(dtype, given), ks, { largest: given.reversed, nan: given.nan, sorted });
  };
  fc.assert(fc.property(cases, fc.nat(), fc.nat(70), fc.boolean(), check), settings);
});

test.for(EDGE_SHAPES)('%i × %i', ([rows, width], { skip }) => {
  skip(tooLarge(rows * width));
  const input = { data: finiteFloats(rows * width, width), dtype: 'float32', width };
  expectTopk(input, [1, Math.min(width, 4), Math.min(width, 50)]);
});

test.for([1, 3])('any k, in %i rows', (rows) => {
  const input = { data: finiteFloats(rows * 20_011), dtype: 'float32', width: 20_011 };
  expectTopk(input, [0, 1, 1025, 9999, 20_011]);
  expectTopk(input, [1, 1025, 9999, 20_011], { sorted: false, largest: false });
});

describe.each(everyPlace().map((place) => [place.name, place]))('on %s', (_, place) => {
  const put = (data, dtype = 'float32') => place.put(data, dtype, [data.length]);
  const best = (x, k, options) => [...place.get(topk(x, k, options).indices)];

  test('NaN of either sign is the greatest value, unless it is to come last', () => {
    const x = put(
      new Float32Array(Uint32Array.of(0xffc00000, 0x3f800000, 0x7fc00000, 0xff800000).buffer),
    );
    expect(best(x, 2)).toEqual([0, 2]);
    expect(best(x, 2, { nan: 'last' })).toEqual([1, 3]);
  });

  test('ties go to the lower index', () => {
    expect(best(put(Float32Array.of(5, 7, 7, 5, 7)), 4)).toEqual([1, 2, 4, 0]);
  });

  test('values that all share a histogram bin', () => {
    const x = put(Float32Array.from(range(20_000, 1, 2 ** -23)));
    expect(best(x, 2048)).toEqual(range(2048, 19_999, -1));
  });

  test('a row of equal values', () => {
    expect(best(put(new Float32Array(151_936).fill(2.5)), 50)).toEqual(range(50));
  });

  test('three finite values among −Infinity', () => {
    const data = new Float32Array(151_936).fill(-Infinity);
    Object.assign(data, { 2: 1, 70_000: 3, 151_935: 2 });
    expect(best(put(data), 50)).toEqual([70_000, 151_935, 2, 0, 1, ...range(45, 3)]);
  });

  test('empty arrays and k = 0', () => {
    expect(best(put(new Float32Array(0)), 0)).toEqual([]);
    expect(best(put(Float32Array.of(1, 2)), 0)).toEqual([]);
    const noRows = place.put(new Float32Array(0), 'float32', [0, 9]);
    expect(best(noRows, 4, place.options('float32', [0, 9]))).toEqual([]);
  });
});

test.for(['float16', 'bfloat16'])('every %s bit pattern', (dtype) => {
  const input = { data: new Uint16Array(65_536).map((_, i) => i * 40_503), dtype };
  expectTopk(input, [50, 3000], { nan: 'last' });
});

test.for([true, false])('a row that changes its kind halfway, with largest: %s', (largest) => {
  const side = largest ? 1 : -1;
  const row = (valueAt) => ({ data: finiteFloats(40_000).map(valueAt), dtype: 'float32' });
  // Only ten keys lie on the wanted side of zero, so the rest of the best lie just off it.
  const fewOnSide = (value, i) => (i < 1280 && i % 128 === 64 ? side : -side) * Math.abs(value);
  expectTopk(row(fewOnSide), [50], { largest });
  const lateNan = (value, i) => (i === 30_000 ? NaN : value);
  for (const nan of ['greatest', 'last']) expectTopk(row(lateNan), [50], { largest, nan });
});

describe('memory that is not aligned or not ordinary', () => {
  test.for([1, 2, 3])('rows of odd width that start %i elements in', (shift) => {
    for (const dtype of ['uint8', 'float16', 'float32', 'int64']) {
      const data = randomBits(dtype, 3 * 20_001 + shift).subarray(shift);
      expectTopk({ data, dtype, width: 20_001, shift }, [7, 300], { nan: 'last' });
    }
  });

  test('a SharedArrayBuffer', () => {
    const data = new Float32Array(new SharedArrayBuffer(4 * 5000));
    data.set(finiteFloats(5000));
    expectTopk({ data, dtype: 'float32' }, [50]);
  });
});

test('width leaves out the padding of a vocabulary', () => {
  const data = finiteFloats(2 * 32_768);
  for (const start of [32_001, 32_768 + 32_001]) data.fill(Infinity, start, start + 767);
  expectTopk({ data, dtype: 'float32', width: 32_768 }, [1, 50, 2000, 32_001], { width: 32_001 });
  expectTopk({ data, dtype: 'float32', width: 64 }, [3, 40], { width: 41 });
});
