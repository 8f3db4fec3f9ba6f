import * as arrow from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { argsortTable, sortTable, takeTable, topkTable } from '../../../lib/tables/index.js';
import { expectSameBits } from '../../support/check.js';
import { randomBits, randomWords, range } from '../../support/data.js';
import { namedDevices, tooLarge } from '../../support/devices.js';
import {
  columnOf,
  orderOf,
  referenceRows,
  referenceTopk,
  refusal,
  rowsOf,
  utf8,
  withRoomFor,
} from '../../support/tables.js';

const { makeData, makeVector, Table, vectorFromArray } = arrow;

describe('keys', () => {
  test('intervals compare by their length, with 30 days to a month', async () => {
    const hour = 3_600n * 10n ** 9n;
    const rows = [
      [1, 0, 0n],
      [0, 30, -hour],
      [0, 29, 24n * hour],
      [1, -31, 0n],
      [0, 0, -hour],
    ];
    const words = rows.flatMap(([months, days, time]) => [
      months,
      days,
      ...new Int32Array(BigInt64Array.of(time).buffer),
    ]);
    const span = makeData({ type: new arrow.IntervalMonthDayNano(), data: Int32Array.from(words) });
    expect(await orderOf(new Table({ span: makeVector(span) }), 'span')).toEqual([3, 4, 1, 0, 2]);
  });

  const people = new Table({
    home: vectorFromArray(
      [{ key: 'b', value: 1 }, null, { key: 'a', value: null }],
      new arrow.Struct([
        new arrow.Field('key', utf8),
        new arrow.Field('value', new arrow.Int8(), true),
      ]),
    ),
  });

  test("a struct's field is null wherever the struct is", async () => {
    expect(await orderOf(people, { column: ['home', 'key'] })).toEqual([2, 0, 1]);
    expect(await orderOf(people, { column: [0, 'value'], nulls: 'first' })).toEqual([1, 2, 0]);
  });

  test.for([
    ['home', 'ERR_INVALID_ARG_TYPE', /can't be a key.*a struct's fields/],
    [{ column: ['home', 'city'] }, 'ERR_INVALID_ARG_VALUE', /'home' has no field.*key, value/],
    [{ column: ['home', 'key', 'x'] }, 'ERR_INVALID_ARG_TYPE', /'home.key'.*no struct/],
    [{ column: [] }, 'ERR_INVALID_ARG_TYPE', /by.column must be/],
    [1, 'ERR_OUT_OF_RANGE', /position 1, but the table has 1 col/],
    [{ column: 0, nan: 'greatest' }, 'ERR_INVALID_ARG_VALUE', /by.nan must be 'first' or 'last'/],
    [{ column: [0, 0], dictionary: 'codes' }, 'ERR_INVALID_ARG_VALUE', /'home.key' has type Utf8/],
  ])('%j is refused', async ([key, code, message]) => {
    await expect(sortTable(people, key)).rejects.toMatchObject(refusal(code, message));
  });

  test('600 with nulls are too many, and 1,024 without are not', async () => {
    const wide = (count, values) =>
      new Table(Object.fromEntries(range(count).map((i) => [`c${i}`, values])));
    const nullable = vectorFromArray([1, null], new arrow.Int8());
    await expect(argsortTable(wide(600, nullable), range(600))).rejects.toMatchObject(
      refusal('ERR_OUT_OF_RANGE', /600 keys, of which 600 have nulls/),
    );
    const full = wide(1024, makeVector(BigInt64Array.of(2n ** 63n - 1n, -(2n ** 63n), 0n)));
    expect(await orderOf(full, range(1024))).toEqual([1, 2, 0]);
  });
});

test('nulls and NaN can both come first', async () => {
  const table = new Table({ x: vectorFromArray([3, 4, NaN, 1, 2, null], new arrow.Float64()) });
  const key = { column: 'x', nulls: 'first', nan: 'first' };
  expect(await orderOf(table, key)).toEqual([5, 2, 3, 4, 0, 1]);
  expect(await orderOf(table, { ...key, descending: true })).toEqual([5, 2, 1, 0, 4, 3]);
});

describe('long keys', () => {
  const next = randomWords(5);
  const length = 40_000;
  const name = () => {
    const word = next();
    const tail = (word >>> 8).toString(4).slice(0, 1 + (word % 13));
    return word % 50 === 0
      ? null
      : `${word % 499 === 1 ? 'ab'[word & 1] : 'a shared beginning '}${tail}`;
  };
  const whole = new Table({
    row: makeVector(Int32Array.from(range(length))),
    name: vectorFromArray(range(length).map(name), utf8),
    few: makeVector(new Int8Array(length).map(() => next() % 5)),
    wide: makeVector(new Float64Array(length).map(() => (next() % 9000) / 7 - 600)),
  });
  const cuts = [0, 1, 2, 3, 700, 20_000, 20_001, 39_000, length];
  const table = new Table(cuts.slice(1).flatMap((end, i) => whole.slice(cuts[i], end).batches));

  test('strings that fill several buckets', async () => {
    const by = [{ column: 'name', descending: true }];
    expect([...(await argsortTable(table, by))]).toEqual(referenceRows(whole, by));
  });

  test.for([
    [100, ['few', 'name', 'wide'], []],
    [15_000, [{ column: 'name', nulls: 'first' }], []],
    [3, [{ column: 'wide', descending: true }], ['few']],
    [2, ['name'], ['wide', 'few']],
  ])('the first %i by %j, in groups of %j', async ([k, by, groupBy]) => {
    const wanted = referenceTopk(whole, k, by, groupBy);
    expect(columnOf(await topkTable(table, k, by, { groupBy }), 'row')).toEqual(wanted);
  });
});

describe.each(namedDevices)('on %s', (_, device) => {
  test.skipIf(tooLarge(4e5))('keys that do not fit the device are cut to fit', async () => {
    const table = arrow.tableFromArrays({
      a: randomBits('int8', 2e5),
      b: randomBits('float64', 2e5),
    });
    const by = ['a', { column: 'b', descending: true }];
    const whole = await argsortTable(table, by, { device });
    const { liveBytes } = device.memory();
    await withRoomFor(device, 2 << 20, async () => {
      expectSameBits(await argsortTable(table, by, { device }), whole);
      expect(rowsOf(await topkTable(table, 9, by, { device }))).toEqual(
        rowsOf(await takeTable(table, whole.subarray(0, 9))),
      );
    });
    expect(device.memory().liveBytes).toBe(liveBytes);
  });
});
