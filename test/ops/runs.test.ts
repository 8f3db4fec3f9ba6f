// groupBy, unique and rank. The references count with Maps, and share no step with the sorts.
import { describe, expect, test } from 'vitest';

import { groupBy, lexsort, rank, unique } from '../../lib/index.js';
import { atEachPlace, expectCode, expectSameBits } from '../support/check.js';
import { expectCounted } from '../support/counted.js';
import { mixedLengths, offsetsOf, patterned, randomBits, range } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import { DTYPES, numbersOf, referenceGather } from '../support/reference.js';

/** Each value's positions, by ascending value. A Map holds all NaNs equal, and both zeros. */
function positionsByValue(numbers, { descending, nan } = {}) {
  const groups = new Map();
  numbers.forEach((value, i) => groups.get(value)?.push(i) ?? groups.set(value, [i]));
  const values = [...groups.keys()].filter((value) => !Number.isNaN(value));
  values.sort((a, b) => (a < b === !descending ? -1 : 1));
  if (groups.has(NaN)) values[descending && nan !== 'last' ? 'unshift' : 'push'](NaN);
  return values.map((value) => groups.get(value));
}

const lengthsOf = (groups) => Int32Array.from(groups, (rows) => rows.length);
const firstsOf = (groups) => Int32Array.from(groups, (rows) => rows[0]);

function expectUnique(data, dtype) {
  const groups = positionsByValue(numbersOf(data, dtype));
  const values = referenceGather(data, data.length, firstsOf(groups), groups.length);
  const wanted = { values, counts: lengthsOf(groups), count: groups.length };
  const inverse = new Int32Array(data.length);
  groups.forEach((rows, group) => rows.forEach((row) => (inverse[row] = group)));
  atEachPlace({ data, dtype, flat: true, shift: 1 }, (place, x, layout) => {
    expectCounted(
      place,
      place.run(() => unique(x, layout)),
      wanted,
      data.length,
    );
    const size = x === data ? undefined : groups.length + 2;
    const full = place.run(() => unique(x, { ...layout, inverse: true, size }));
    expectCounted(place, full, { ...wanted, inverse }, size);
  });
}

function referenceRanks(numbers, cuts, options) {
  const ranks = new Int32Array(numbers.length);
  for (let i = 1; i < cuts.length; i++) {
    let before = 0;
    positionsByValue(numbers.subarray(cuts[i - 1], cuts[i]), options).forEach((rows, group) => {
      const shared = { min: before + 1, max: before + rows.length, dense: group + 1 };
      for (const row of rows) ranks[cuts[i - 1] + row] = (++before, shared[options.ties] ?? before);
    });
  }
  return ranks;
}

function expectRanks(input, options, tiesList = ['min', 'max', 'dense', 'ordinal']) {
  const { data, dtype, width = data.length } = input;
  const cuts = options.offsets ?? range(data.length / width + 1, 0, width);
  for (const ties of tiesList) {
    const wanted = referenceRanks(numbersOf(data, dtype), cuts, { ...options, ties });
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
    let groups = length > 0 ? [range(length)] : [];
    columns.forEach((column, i) => {
      const numbers = numbersOf(column, dtypes[i]);
      const order = { ...options, descending: options.descending?.[i] ?? options.descending };
      groups = groups.flatMap((rows) =>
        positionsByValue(
          rows.map((row) => numbers[row]),
          order,
        ).map((own) => own.map((at) => rows[at])),
      );
    });
    const counts = lengthsOf(groups);
    const order = Int32Array.from(groups.flat());
    const wanted = {
      order,
      offsets: offsetsOf(counts),
      first: firstsOf(groups),
      counts,
      count: groups.length,
    };
    expect(lexsort(columns, { ...options, dtype: dtypes })).toEqual(order);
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
