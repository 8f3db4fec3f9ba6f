// Tables against a comparator on their JavaScript values.
import { createRequire } from 'node:module';

import * as arrow from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { argsortTable, sortTable, topkTable } from '../../../lib/tables/index.js';
import { randomWords, range } from '../../support/data.js';
import { namedDevices } from '../../support/devices.js';
import { referenceRows, referenceTopk, rowsOf } from '../../support/tables.js';

const { Field, Table, vectorFromArray } = arrow;
const WORDS = [
  '',
  'a',
  'a\0',
  'ab',
  'Z',
  'é',
  '\uFF5E',
  '😀',
  'seven77',
  'seven778',
  'the same long prefix, a',
  'the same long prefix, b',
  'the same long prefix',
];
const bytes = (text) => new TextEncoder().encode(text);

/** [type, the values to pick from] */
const KEYS = {
  int8: [new arrow.Int8(), [-128, 0, 127]],
  uint32: [new arrow.Uint32(), [0, 5, 2 ** 32 - 1]],
  int64: [new arrow.Int64(), [-(2n ** 63n), 2n ** 53n, 2n ** 53n + 1n]],
  float16: [new arrow.Float16(), [-2, 0.5, Infinity, NaN]],
  float64: [new arrow.Float64(), [-Infinity, -0, 0, 1.5, NaN]],
  bool: [new arrow.Bool(), [true, false]],
  day: [new arrow.DateDay(), [new Date(-864e5), new Date(864e5)]],
  time: [new arrow.TimeMicrosecond(), [5n, 0n, 2n ** 33n]],
  timestamp: [new arrow.TimestampMillisecond(), [-1, 17e11, 0]],
  duration: [new arrow.DurationSecond(), [-1n, 3n]],
  short: [new arrow.Utf8(), WORDS.slice(0, 9)],
  utf8: [new arrow.Utf8(), WORDS],
  large: [new arrow.LargeUtf8(), WORDS],
  view: [new arrow.Utf8View(), WORDS],
  binary: [new arrow.Binary(), WORDS.map(bytes)],
  fixed: [new arrow.FixedSizeBinary(3), ['abc', 'abb', '\uFF5E'].map(bytes)],
  dictionary: [new arrow.Dictionary(new arrow.Utf8(), new arrow.Int8()), WORDS],
  codes: [new arrow.Dictionary(new arrow.Float64(), new arrow.Uint16()), [3, -1, 2]],
  nothing: [new arrow.Null(), [null]],
};
const item = (type) => new Field('item', type, true);
const OTHERS = {
  list: [new arrow.List(item(new arrow.Utf8())), [[], ['a', null], WORDS]],
  pair: [
    new arrow.FixedSizeList(2, item(new arrow.Int16())),
    [
      [1, 2],
      [3, null],
    ],
  ],
  struct: [
    new arrow.Struct([
      new Field('a', new arrow.Bool(), true),
      new Field('b', new arrow.Utf8(), true),
    ]),
    [
      { a: true, b: 'x' },
      { a: null, b: 'yy' },
    ],
  ],
};

/** Three chunks, each built apart and then sliced off its bitmap's byte boundary. */
function mixedTable() {
  const next = randomWords(3);
  const chunkOf = (length) => {
    const columns = Object.entries({ ...KEYS, ...OTHERS }).map(([name, [type, values]]) => {
      const picked = range(length).map(() => values[(next() >>> 8) % (values.length + 1)] ?? null);
      return [name, vectorFromArray(picked, type)];
    });
    return new Table(Object.fromEntries(columns)).slice(3, length - 2);
  };
  return chunkOf(70).concat(chunkOf(9), chunkOf(131));
}

const table = mixedTable();

describe.each(namedDevices)('on %s', (_, device) => {
  test.for(Object.keys(KEYS))('a key of %s', async (column) => {
    for (const by of [
      [column],
      [{ column, descending: true }, 'int8'],
      ['bool', { column, nulls: 'first' }],
    ]) {
      expect([...(await argsortTable(table, by, { device }))]).toEqual(referenceRows(table, by));
    }
  });

  test('every column comes along whole, and survives a round trip through IPC', async () => {
    const by = ['utf8', { column: 'float64', descending: true }];
    const sorted = await sortTable(table, by, { device });
    const rows = rowsOf(table);
    expect(rowsOf(sorted)).toEqual(referenceRows(table, by).map((row) => rows[row]));
    expect(rowsOf(arrow.tableFromIPC(arrow.tableToIPC(sorted)))).toEqual(rowsOf(sorted));
  });

  test.for([0, 1, 7, 1000])('the first %i of the table, and of each group', async (k) => {
    const by = [{ column: 'uint32', descending: true }];
    const rows = rowsOf(table);
    for (const groupBy of [[], ['float64', 'dictionary']]) {
      expect(rowsOf(await topkTable(table, k, by, { device, groupBy }))).toEqual(
        referenceTopk(table, k, by, groupBy).map((row) => rows[row]),
      );
    }
  });

  test('one key with no nulls, and more strings than are sorted on the spot', async () => {
    const next = randomWords(1);
    const names = range(6000).map(() => `a shared beginning ${next() % 4000}`);
    const plain = new Table({ name: vectorFromArray(names, new arrow.Utf8()) });
    const best = await topkTable(plain, 5, [{ column: 'name', descending: true }], { device });
    expect(best.getChild('name').toArray()).toEqual(names.sort().reverse().slice(0, 5));
  });
});

test.for([new arrow.Utf8(), new arrow.LargeUtf8(), new arrow.Utf8View()])(
  'a long sliced chunk of %s, whose nulls lie over strings that other rows hold',
  async (type) => {
    const next = randomWords(2);
    const names = range(70_000).map(() => (next() % 20_000).toString(3).repeat(2));
    const [chunk] = vectorFromArray(names, type).data;
    const nullBitmap = new Uint8Array(names.length / 8).fill(0b1111_0111);
    const buffers = Object.assign([], chunk.buffers, { [arrow.BufferType.VALIDITY]: nullBitmap });
    const masked = chunk.clone(type, 0, names.length, names.length / 8, buffers);
    const sliced = new Table({ name: arrow.makeVector(masked) }).slice(3);
    const keys = names.map((name, row) => (row % 8 === 3 ? 'null' : name)).slice(3);
    expect(await argsortTable(sliced, ['name'], { device: 'cpu' })).toEqual(
      Int32Array.from(range(keys.length).sort((i, j) => (keys[i] > keys[j]) - (keys[i] < keys[j]))),
    );
  },
);

test('decimals sort by value', async () => {
  const words = new Uint32Array(BigInt64Array.of(5n, 0n, -7n, -1n, 0n, 1n, -1n, 0n).buffer);
  const price = arrow.makeVector(
    arrow.makeData({ type: new arrow.Decimal(2, 38, 128), length: 4, data: words }),
  );
  expect([...(await argsortTable(new Table({ price }), ['price']))]).toEqual([1, 0, 3, 2]);
});

test('unions and maps come along', async () => {
  const fields = [
    new Field('n', new arrow.Float64(), true),
    new Field('s', new arrow.Utf8(), true),
  ];
  const columns = [arrow.DenseUnion, arrow.SparseUnion].map((Union) => {
    const builder = arrow.makeBuilder({
      type: new Union([0, 1], fields),
      valueToChildTypeId: (_, value) => (typeof value === 'string' ? 1 : 0),
    });
    for (const value of [1, 'two', 3, 'four']) builder.append(value);
    return builder.finish().toVector();
  });
  const entry = new Field(
    'entries',
    new arrow.Struct([
      new Field('key', new arrow.Utf8()),
      new Field('value', new arrow.Int8(), true),
    ]),
  );
  const map = vectorFromArray(
    range(4).map((i) => new Map([[`k${i}`, i]])),
    new arrow.Map_(entry),
  );
  const odd = new Table({
    key: arrow.makeVector(Int8Array.of(4, 3, 2, 1)),
    dense: columns[0],
    sparse: columns[1],
    map,
  });
  expect(rowsOf(await sortTable(odd, ['key']))).toEqual(rowsOf(odd).reverse());
});

test("codes widen when the chunks' dictionaries together outgrow them", async () => {
  const type = new arrow.Dictionary(new arrow.Utf8(), new arrow.Int8());
  const [a, b] = [0, 100].map(
    (first) => new Table({ word: vectorFromArray(range(100, first).map(String), type) }),
  );
  const sorted = await sortTable(a.concat(b), ['word']);
  expect([...sorted.getChild('word')]).toEqual(range(200).map(String).sort());
});

test.for([
  [new arrow.Utf8(), ['SFO', 'ATL', null], ['LAX', 'ATL'], ['SFO', 'ATL', 'LAX']],
  [new arrow.Float64(), [2.5, 0], [-0, 2.5, null], [2.5, 0, -0]],
])(
  'dictionaries of %s become one, with each value once',
  async ([values, first, second, entries]) => {
    const type = new arrow.Dictionary(values, new arrow.Int8());
    const both = [...first, ...second];
    const [a, b] = [first, second].map((words, i) => {
      const key = Int32Array.from(words, (_, row) => -i * first.length - row);
      const dictionary = vectorFromArray(
        words.filter((word) => word !== null),
        values,
      );
      const data = Int8Array.from(words, (word, row) => (word === null ? 99 : row));
      const nullBitmap = arrow.util.packBools(words.map((word) => word !== null));
      const word = arrow.makeVector(arrow.makeData({ type, data, nullBitmap, dictionary }));
      return new Table({ key: arrow.makeVector(key), word });
    });
    const column = (await sortTable(a.concat(b), 'key')).getChild('word');
    expect([...column]).toEqual(both.reverse());
    expect(column.data[0].dictionary.data).toHaveLength(1);
    expect([...column.data[0].dictionary]).toEqual(entries);
  },
);

test("a table from require('apache-arrow') is sorted into one that it can write", async () => {
  const required = createRequire(import.meta.url)('apache-arrow');
  const [a, b] = [['b', 'c'], ['a']].map((word) => required.tableFromArrays({ word }));
  const sorted = await sortTable(a.concat(b), 'word');
  expect(sorted.constructor).toBe(required.Table);
  expect(sorted.constructor).not.toBe(Table);
  const written = required.tableFromIPC(required.tableToIPC(sorted));
  expect([...written.getChild('word')]).toEqual(['a', 'b', 'c']);
});

test('an empty table stays empty', async () => {
  expect((await sortTable(table.slice(0, 0), ['utf8'])).numRows).toBe(0);
});

test.for([
  [['list'], 'ERR_INVALID_ARG_TYPE', /'list' has type List/],
  [['missing'], 'ERR_INVALID_ARG_VALUE', /no column.*int8, uint32/],
  [[], 'ERR_INVALID_ARG_VALUE', /by is empty/],
  [[{ column: 'bool', desc: true }], 'ERR_INVALID_ARG_VALUE', /desc/],
  [[{ column: 'bool', nulls: 'end' }], 'ERR_INVALID_ARG_VALUE', /nulls/],
  [undefined, 'ERR_INVALID_ARG_TYPE', /by must be a column's name.*got undefined/],
  [[['bool', 'descending']], 'ERR_INVALID_ARG_TYPE', /by\[0\] must be a column's name/],
])('by %j is refused', async ([by, code, message]) => {
  await expect(sortTable(table, by)).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});

test('a signal, a bad k and a bad table reject', async () => {
  await expect(sortTable(table, ['bool'], { signal: AbortSignal.abort() })).rejects.toThrow(
    /abort/,
  );
  await expect(topkTable(table, -1, ['bool'])).rejects.toThrow(/k must be/);
  await expect(argsortTable([], ['bool'])).rejects.toThrow(/table must be/);
});
