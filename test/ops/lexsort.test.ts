import { expect, test } from 'vitest';

import { lexsort } from '../../lib/index.js';
import { referenceLexsort } from '../../lib/verify/reference/sort.js';
import { everyPlace, expectCode, expectSameBits } from '../support/check.js';
import { patterned } from '../support/data.js';
import { tooLarge } from '../support/devices.js';
import { DTYPES, inRows } from '../support/reference.js';

function expectLexsort(rows, width, columns) {
  const data = columns.map(([pattern, dtype], i) => patterned(pattern, dtype, rows * width, i));
  const [dtype, descending, nan] = [1, 2, 3].map((field) => columns.map((column) => column[field]));
  const tensors = data.map((column, i) => inRows(column, width, dtype[i]));
  const order = referenceLexsort(tensors, { descending, nan });
  for (const place of everyPlace(1)) {
    const arrays = data.map((column, i) => place.put(column, dtype[i], [rows, width]));
    const options = { ...place.options(dtype, [rows, width]), descending, nan };
    expectSameBits(place.get(place.run(() => lexsort(arrays, options))), order, `on ${place.name}`);
    place.release();
  }
}

test.for(DTYPES)('%s decides first, and last', (dtype) => {
  expectLexsort(1, 700, [
    ['edges', dtype, true, 'last'],
    ['few', 'uint8'],
  ]);
  expectLexsort(3, 90, [
    ['few', 'int16', true],
    ['edges', dtype],
  ]);
});

test('one column, and more than fit one key', () => {
  expectLexsort(2, 50, [['edges', 'float32', true]]);
  expectLexsort(
    5,
    400,
    DTYPES.map((dtype, i) => [i % 2 ? 'few' : 'equal', dtype, i % 3 === 0]),
  );
  expectLexsort(1, 2000, [
    ['edges', 'int64'],
    ['edges', 'float64', true],
    ['random', 'uint64'],
  ]);
});

test.skipIf(tooLarge(2 ** 20))('long columns', () => {
  expectLexsort(1, 300_001, [
    ['few', 'int32'],
    ['clustered', 'float64', true],
    ['random', 'int8'],
  ]);
});

test('one value serves every column', () => {
  const columns = [Int8Array.of(1, 1, 2), Float32Array.of(NaN, 5, 0)];
  expect([...lexsort(columns, { descending: true, nan: 'last' })]).toEqual([2, 1, 0]);
  expect(lexsort([new Int8Array(0), new Int8Array(0)])).toHaveLength(0);
});

test('bad columns are refused', () => {
  const x = new Int8Array(3);
  expectCode(() => lexsort(x), 'ERR_INVALID_ARG_TYPE', /columns/);
  expectCode(() => lexsort([]), 'ERR_INVALID_ARG_VALUE', /columns/);
  expectCode(() => lexsort([x, [1, 2, 3]]), 'ERR_INVALID_ARG_TYPE', /columns\[1\]/);
  expectCode(() => lexsort([x, x.subarray(1)]), 'ERR_INVALID_ARG_VALUE', /columns\[1\]/);
  expectCode(() => lexsort([x, x], { descending: [true] }), 'ERR_INVALID_ARG_VALUE', /2 columns/);
});
