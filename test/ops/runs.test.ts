// groupBy, unique and rank.
import { describe, expect, test } from 'vitest';

import { groupBy, lexsort, rank, unique } from '../../lib/index.js';
import { Tensor } from '../../lib/verify/inputs.js';
import {
  referenceGroupBy,
  referenceRank,
  referenceUnique,
} from '../../lib/verify/reference/runs.js';
import { atEachPlace, expectCode, expectSameBits } from '../support/check.js';
import { expectCounted } from '../support/counted.js';
import { mixedLengths, offsetsOf, patterned, randomBits, range } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import { DTYPES, inRows, referenceGather } from '../support/reference.js';

function expectUnique(data, dtype) {
  const column = new Tensor(data, undefined, dtype);
  const { counts, count, inverse } = referenceUnique(column, { inverse: true });
  // Gathered, since each value must keep the bits of its first occurrence.
  const values = referenceGather(data, data.length, referenceGroupBy([column], {}).first, count);
  const wanted = { values, counts: Int32Array.from(counts), count };
  atEachPlace({ data, dtype, flat: true, shift: 1 }, (place, x, layout) => {
    expectCounted(
      place,
      place.run(() => unique(x, layout)),
      wanted,
      data.length,
    );
    const size = x === data ? undefined : count + 2;
    const full = place.run(() => unique(x, { ...layout, inverse: true, size }));
    expectCounted(place, full, { ...wanted, inverse }, size);
  });
}

function expectRanks(input, options, tiesList = ['min', 'max', 'dense', 'ordinal']) {
  const { data, dtype, width = data.length } = input;
  for (const ties of tiesList) {
    const wanted = referenceRank(inRows(data, width, dtype), { ...options, ties });
    atEachPlace(input, (place, x, layout, where) => {
      const ranks = place.run(() => rank(x, { ...layout, ...options, ties }));
      expectSameBits(place.get(ranks), wanted, `${ties} ranks ${where}`);
    });
  }
}

describe('unique', () => {
  test.for(DTYPES)('of %s keeps the bits of first occurrences', (dtype) => {
    for (const seed of [1, 2]) expectUnique(patterned('edges', dtype, 1100, seed), dtype);
    expectUnique(randomBits(dtype, 700), dtype);
  });

  test.for([0, 1, 32, 33])('of %i equal elements', (length) => {
    expectUnique(new Float32Array(length).fill(-0), 'float32');
  });

  test.skipIf(tooLarge(600_000))('across threads', () => {
    expectUnique(randomBits('int16', 600_000), 'int16');
  });
});

describe('groupBy', () => {
  test.for([
    [0, ['float32', 'int8'], {}],
    [1, ['int64'], {}],
    [3000, ['float16'], { descending: true }],
    [9000, ['uint8', 'float64', 'int32'], { descending: [true, true, false], nan: 'last' }],
  ])('of %i rows of %s', ([length, dtypes, options]) => {
    const columns = dtypes.map((dtype, i) => patterned('edges', dtype, length, i));
    const wanted = referenceGroupBy(
      columns.map((column, i) => new Tensor(column, undefined, dtypes[i])),
      options,
    );
    expect(lexsort(columns, { ...options, dtype: dtypes })).toEqual(wanted.order);
    atEachPlace({ data: columns[0], dtype: dtypes[0], flat: true }, (place) => {
      const placed = columns.map((column, i) => place.put(column, dtypes[i], [length]));
      expectCounted(
        place,
        place.run(() => groupBy(placed, { ...options, dtype: dtypes })),
        wanted,
        length,
      );
    });
  });

  test('and unique refuse rows', () => {
    const x = new Int8Array(6);
    expectCode(() => groupBy([x], { shape: [2, 3] }), 'ERR_INVALID_ARG_VALUE', /must be flat/);
    expectCode(() => unique(x, { shape: [2, 3] }), 'ERR_INVALID_ARG_VALUE', /must be flat/);
  });
});

describe('rank', () => {
  test('is as in SQL', () => {
    expect([...rank(Float32Array.of(7, 3, 7, 9))]).toEqual([2, 1, 2, 4]);
    expect(rank(new Float32Array(0))).toHaveLength(0);
  });

  test.for(DTYPES)('of %s rows', (dtype) => {
    const data = patterned('edges', dtype, 7 * 201);
    expectRanks({ data, dtype, width: 201 }, { descending: true, nan: 'last' }, ['min']);
  });

  test.for([1, 3, 1500])('where ties cross from one row of %i into the next', (width) => {
    const data = Int16Array.from(range(3000), (i) => Math.floor(i / 700));
    expectRanks({ data, dtype: 'int16', width }, {});
  });

  test.for(['edges', 'equal'])('of segments of %s values, with 0 outside them', (pattern) => {
    const offsets = offsetsOf(mixedLengths(1, 2000), 5);
    const data = patterned(pattern, 'float32', offsets.at(-1) + 7);
    expectRanks({ data, dtype: 'float32', flat: true }, { offsets, descending: true });
  });

  test.skipIf(tooLarge(300_000))('across threads', () => {
    expectRanks({ data: randomBits('int16', 300_000), dtype: 'int16', flat: true }, {}, ['max']);
  });

  test.for(namedDevices)('bad resident offsets fail the result, on %s', ([, device]) => {
    const x = device.upload(randomBits('float32', 5000));
    for (const bad of [
      [0, 4000, 9, 5000],
      [-7, 3],
      [0, 2 ** 30],
    ]) {
      using ranks = rank(x, { offsets: device.upload(Int32Array.from(bad)), ties: 'dense' });
      expectCode(() => ranks.downloadSync(), 'ERR_OUT_OF_RANGE', /offsets must ascend/);
    }
  });
});
