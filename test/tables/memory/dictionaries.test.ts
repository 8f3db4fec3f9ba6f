import * as arrow from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { sortTable, takeTable, topkTable } from '../../../lib/tables/index.js';
import { range } from '../../support/data.js';
import {
  item,
  orderOf,
  referenceRows,
  refusal,
  rowsOf,
  throughIPC,
  utf8,
} from '../../support/tables.js';

const { makeData, makeVector, Table, vectorFromArray } = arrow;

describe('dictionaries', () => {
  const ordered = new arrow.Dictionary(utf8, new arrow.Int8(), 900, true);
  const levels = (entries, codes, type = ordered) => {
    const dictionary = vectorFromArray(entries, utf8);
    return new Table({
      level: makeVector(makeData({ type, data: Int8Array.from(codes), dictionary })),
    });
  };
  const sorted = async (table, key) => [...(await sortTable(table, key)).getChild('level')];
  const three = levels(['low', 'medium', 'high'], [2, 0, 1]);

  test('an ordered one sorts by its codes, unless the key asks for its values', async () => {
    expect(await sorted(three, 'level')).toEqual(['low', 'medium', 'high']);
    const byValues = { column: 'level', dictionary: 'values' };
    expect(await sorted(three, byValues)).toEqual(['high', 'low', 'medium']);
    const best = await topkTable(three, 1, { column: 'level', descending: true });
    expect(rowsOf(best)).toEqual([['high']]);
  });

  test('any other sorts by its values, unless the key asks for its codes', async () => {
    const plain = levels(['b', 'a'], [1, 0], new arrow.Dictionary(utf8, new arrow.Int8()));
    expect(await sorted(plain, 'level')).toEqual(['a', 'b']);
    expect(await sorted(plain, { column: 'level', dictionary: 'codes' })).toEqual(['b', 'a']);
  });

  test('chunks sort by their codes if each has the start of the longest', async () => {
    const table = levels(['low', 'medium'], [1, 0]).concat(three);
    for (const result of [
      await sortTable(table, 'level'),
      await topkTable(table.batches, 5, 'level'),
    ]) {
      const column = result.getChild('level');
      expect([...column]).toEqual(['low', 'low', 'medium', 'medium', 'high']);
      expect([...column.data[0].dictionary]).toEqual(['low', 'medium', 'high']);
      expect(column.type.isOrdered).toBe(true);
    }
  });

  test('other chunks have no common order, nor has what merges them', async () => {
    const table = levels(['medium', 'low'], [1, 0]).concat(three);
    await expect(sortTable(table, 'level')).rejects.toMatchObject(
      refusal(
        'ERR_INVALID_ARG_VALUE',
        /'level' can't be sorted by its codes.*dictionary: 'values'/,
      ),
    );
    const column = (await sortTable(table, { column: 'level', dictionary: 'values' })).getChildAt(
      0,
    );
    expect([...column]).toEqual(['high', 'low', 'low', 'medium', 'medium']);
    expect(column.type.isOrdered).toBe(false);
  });

  test('two columns that share one can be written', async () => {
    const [from] = three.getChild('level').data;
    const to = from.clone(ordered, 0, 3, 0, [undefined, Int8Array.of(0, 0, 2)]);
    const table = new Table({ from: makeVector(from), to: makeVector(to) });
    expect(rowsOf(throughIPC(await sortTable(table, 'from')))).toEqual([
      ['low', 'low'],
      ['medium', 'high'],
      ['high', 'low'],
    ]);
  });

  test('codes of 64 bits, which Arrow itself cannot look up, are merged', async () => {
    const type = new arrow.Dictionary(utf8, new arrow.Int64());
    const [a, b] = [
      ['z', 'x'],
      ['y', 'z'],
    ].map((words) => {
      const dictionary = vectorFromArray(words, utf8);
      return new Table({
        word: makeVector(makeData({ type, data: BigInt64Array.of(0n, 1n), dictionary })),
      });
    });
    const [{ values, dictionary }] = (await sortTable(a.concat(b), 'word')).getChild('word').data;
    expect([...values, ...dictionary]).toEqual([1n, 2n, 0n, 0n, 'z', 'x', 'y']);
  });

  test('the codes of a nested one widen too', async () => {
    const type = new arrow.List(item(new arrow.Dictionary(utf8, new arrow.Int8())));
    const lists = [range(100).map(String), range(100, 100).map(String)];
    const [a, b] = lists.map((list) => new Table({ words: vectorFromArray([list], type) }));
    expect(rowsOf(throughIPC(await takeTable(a.concat(b), [1, 0])))).toEqual([
      [lists[1]],
      [lists[0]],
    ]);
  });
});

test.for([
  [utf8, ['b', null, '', 'b', 'unused', 'a', 'unused too', 'nor this', 'z']],
  [new arrow.Float64(), [2, null, NaN, 2, 7, -1, 8, 9, 0]],
])('a few rows of a longer dictionary of %s sort as their values do', async ([type, entries]) => {
  const codes = [3, null, 2, 5, 1, 0, 8];
  const { values, nullBitmap } = vectorFromArray(codes, new arrow.Int8()).data[0];
  const dictionary = vectorFromArray(entries, type);
  const coded = new arrow.Dictionary(type, new arrow.Int8());
  const x = makeVector(
    makeData({ type: coded, length: codes.length, data: values, nullBitmap, dictionary }),
  );
  const plain = new Table({
    x: vectorFromArray(
      codes.map((code) => entries[code] ?? null),
      type,
    ),
  });
  for (const order of [{}, { descending: true, nulls: 'first' }, { nan: 'first' }]) {
    const by = [{ column: 'x', ...order }];
    expect(await orderOf(new Table({ x }), by)).toEqual(referenceRows(plain, by));
  }
});

test('long dictionaries that overlap are merged with each value once', async () => {
  const words = (first) => Array.from({ length: 30_000 }, (_, i) => `word ${first + i}`);
  const type = new arrow.Dictionary(utf8, new arrow.Int32());
  const chunks = [0, 20_000].map((first) =>
    makeData({
      type,
      data: Int32Array.of(29_999, 0),
      dictionary: vectorFromArray(words(first), utf8),
    }),
  );
  const x = (await sortTable(new Table({ x: new arrow.Vector(chunks) }), 'x')).getChild('x');
  expect([...x]).toEqual(['word 0', 'word 20000', 'word 29999', 'word 49999']);
  expect([...x.data[0].dictionary]).toEqual([...new Set([...words(0), ...words(20_000)])]);
});
