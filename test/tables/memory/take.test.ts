// takeTable, uploadColumn and topkTable of an iterable, and columns long enough for many blocks.
import * as arrow from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { argsortTable, takeTable, topkTable, uploadColumn } from '../../../lib/tables/index.js';
import { argsort } from '../../../lib/index.js';
import { randomWords, range } from '../../support/data.js';
import { namedDevices } from '../../support/devices.js';
import { randomTable } from '../../support/random-tables.js';
import { referenceRows, referenceTopk, rowsOf, throughIPC } from '../../support/tables.js';

const { makeVector, Table, tableFromArrays, vectorFromArray } = arrow;
const utf8 = new arrow.Utf8();
const columnOf = (table, name) => [...table.getChild(name)];

describe('takeTable', () => {
  const table = tableFromArrays({ x: Int8Array.of(10, 11) }).concat(
    tableFromArrays({ x: Int8Array.of(12) }),
  );

  test('takes any kind of indices', async () => {
    const rows = [2, 0, 2];
    const all = [
      rows,
      ...[Int32Array, Uint32Array, Float64Array].map((Class) => Class.from(rows)),
      ...[BigInt64Array, BigUint64Array].map((Class) => Class.from(rows, BigInt)),
    ];
    for (const indices of all)
      expect(columnOf(await takeTable(table, indices), 'x')).toEqual([12, 10, 12]);
    for (const [, device] of namedDevices) {
      using resident = device.upload(all[1]);
      expect(columnOf(await takeTable(table, resident), 'x')).toEqual([12, 10, 12]);
    }
  });

  test.for([
    [[0, 3], 'ERR_OUT_OF_RANGE', /indices\[1\] is 3, .* a table of 3/],
    [Int32Array.of(-1), 'ERR_OUT_OF_RANGE', /indices\[0\] is -1,/],
    [[0.5], 'ERR_OUT_OF_RANGE', /is 0.5,/],
    [[NaN], 'ERR_OUT_OF_RANGE', /indices\[0\]/],
    [BigInt64Array.of(2n ** 32n), 'ERR_OUT_OF_RANGE', /is 4294967296,/],
    [['0'], 'ERR_INVALID_ARG_TYPE', /indices\[0\]/],
    [new Float32Array(1), 'ERR_INVALID_ARG_TYPE', /but are float32/],
    [undefined, 'ERR_INVALID_ARG_TYPE', /indices must be/],
  ])('refuses %o', async ([indices, code, message]) => {
    await expect(takeTable(table, indices)).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
  });

  test('copies long string views, unless many share their bytes', async () => {
    const texts = range(3).map((i) => `more than twelve bytes ${i}`);
    const views = new Table({ text: vectorFromArray(texts, new arrow.Utf8View()) });
    const [given] = views.getChild('text').data[0].variadicBuffers;
    const [few, many] = [await takeTable(views, [2]), await takeTable(views, Array(1000).fill(1))];
    expect(few.getChild('text').data[0].variadicBuffers).toEqual([
      new TextEncoder().encode(texts[2]),
    ]);
    expect(many.getChild('text').data[0].variadicBuffers[0]).toEqual(given);
    expect(columnOf(throughIPC(many), 'text')).toEqual(Array(1000).fill(texts[1]));
  });

  test('refuses a column that one chunk cannot hold', async () => {
    const long = new Table({ text: vectorFromArray(['x'.repeat(1 << 20)], utf8) });
    await expect(takeTable(long, new Int32Array(2048))).rejects.toMatchObject({
      code: 'ERR_OUT_OF_RANGE',
      message: expect.stringMatching(/'text' may hold 2\^31 - 1 .* would have 2147483648/),
    });
  });

  test.for(range(12))('fills many blocks of random schema %i', async (seed) => {
    const { table: small, below } = randomTable(seed + 100);
    const indices = Int32Array.from(range(small.numRows && 40_000), () => below(small.numRows));
    const long = await takeTable(small, indices);
    const probes = range(Math.floor(long.numRows / 97), 0, 97).concat(
      long.numRows ? range(8, 16_380) : [],
    );
    const rows = rowsOf(small);
    expect(rowsOf(await takeTable(long, probes))).toEqual(probes.map((i) => rows[indices[i]]));
  });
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

describe('topkTable of an iterable', () => {
  const type = new arrow.Dictionary(utf8, new arrow.Int8());
  const batchOf = (i) =>
    new Table({
      score: makeVector(Int32Array.of(i % 7, (i * 31) % 1000)),
      id: vectorFromArray([`${i}a`, `${i}b`], type),
      group: makeVector(Int8Array.of(i % 3, 3)),
    }).batches[0];

  test('gives what the whole table would, and keeps only the entries that it uses', async () => {
    const batches = range(2500).map(batchOf);
    async function* source() {
      yield* batches;
    }
    const by = [{ column: 'score', descending: true }];
    const best = await topkTable(source(), 50, by, { groupBy: 'group' });
    const whole = new Table(batches);
    const rows = rowsOf(whole);
    expect(rowsOf(throughIPC(best))).toEqual(
      referenceTopk(whole, 50, by, ['group']).map((row) => rows[row]),
    );
    expect(best.getChild('id').data[0].dictionary).toHaveLength(200);
  });

  test('lets go of the batches that it has read', async () => {
    const seen = [];
    async function* source() {
      for (const i of range(12)) {
        const x = new Int32Array(150_000).fill(-i);
        seen.push(new WeakRef(x.buffer));
        yield tableFromArrays({ x });
      }
      await new Promise(setImmediate);
      globalThis.gc();
      seen.push(seen.filter((buffer) => buffer.deref()).length);
    }
    expect(columnOf(await topkTable(source(), 2, 'x'), 'x')).toEqual([-11, -11]);
    expect(seen.at(-1)).toBeLessThanOrEqual(5);
  });

  test('takes a reader, and nothing at all', async () => {
    const reader = arrow.RecordBatchReader.from(arrow.tableToIPC(new Table(range(3).map(batchOf))));
    expect(columnOf(await topkTable(reader, 3, 'score'), 'id')).toEqual(['0a', '0b', '1a']);
    expect((await topkTable([], 3, 'score')).numRows).toBe(0);
  });

  test('names a batch whose schema differs, and closes the source', async () => {
    let closed = false;
    function* source() {
      try {
        yield* [batchOf(0), batchOf(1), tableFromArrays({ score: Float64Array.of(1) })];
      } finally {
        closed = true;
      }
    }
    await expect(topkTable(source(), 1, 'score')).rejects.toThrow(
      "batch 2 has 'score' of type Float64 as column 0, where the first has 'score' of type Int32",
    );
    expect(closed).toBe(true);
  });

  test('an abort ends the wait for a source that stalls', async () => {
    const stop = new AbortController();
    async function* source() {
      yield batchOf(0);
      await new Promise(() => stop.abort());
    }
    await expect(topkTable(source(), 1, 'score', { signal: stop.signal })).rejects.toThrow(/abort/);
  });
});

describe.each(namedDevices)('uploadColumn on %s', (_, device) => {
  const chunked = (values, type) =>
    vectorFromArray([values[0], ...values.slice(0, 2)], type)
      .slice(1)
      .concat(vectorFromArray(values.slice(2), type));

  test.for([
    [new arrow.Int16(), [5, null, -7, 2], 'int16', [5, 0, -7, 2]],
    [new arrow.Float16(), [1, null, 2, -2], 'float16', [0x3c00, 0, 0x4000, 0xc000]],
    [new arrow.TimestampMillisecond(), [9, null, 3, 4], 'int64', [9n, 0n, 3n, 4n]],
    [new arrow.Bool(), [true, null, false, true], 'uint8', [1, 0, 0, 1]],
  ])('joins the chunks of %s', async ([type, given, dtype, values]) => {
    using column = await uploadColumn(chunked(given, type), { device });
    expect([column.values.dtype, ...column.values.downloadSync()]).toEqual([dtype, ...values]);
    expect(column.mask.downloadSync()).toEqual(Uint32Array.of(0b1101));
    expect(column.dictionary).toBeUndefined();
  });

  const words = ['pear', null, 'apple', 'pear', 'fig'];
  test.for([
    [utf8, words],
    [new arrow.Utf8View(), words],
    [new arrow.Dictionary(utf8, new arrow.Int8()), words],
    [new arrow.Dictionary(new arrow.Float32(), new arrow.Int8()), [7, null, -1, 7, 2]],
  ])('gives codes that sort as a key of %s does', async ([type, given]) => {
    using column = await uploadColumn(chunked(given, type), { device });
    expect(column.values.downloadSync()).toEqual(Int32Array.of(2, 3, 0, 2, 1));
    expect([...column.dictionary]).toEqual([given[2], given[4], given[0]]);
    expect(column.mask.downloadSync()).toEqual(Uint32Array.of(0b11101));
    using order = argsort(column.values);
    expect([...order.downloadSync()]).toEqual([2, 4, 0, 3, 1]);
  });

  test("keeps an ordered dictionary's codes, and frees what it made", async () => {
    const { liveBytes } = device.memory();
    const type = new arrow.Dictionary(utf8, new arrow.Int8(), 901, true);
    const column = await uploadColumn(vectorFromArray(['low', 'high', 'low'], type), { device });
    expect([...column.values.downloadSync(), ...column.dictionary]).toEqual([
      0,
      1,
      0,
      'low',
      'high',
    ]);
    expect(column.mask).toBeUndefined();
    column.dispose();
    expect(device.memory().liveBytes).toBe(liveBytes);
  });

  test('takes an empty column, and refuses what has no dtype', async () => {
    using empty = await uploadColumn(vectorFromArray([], utf8), { device });
    expect([empty.values.length, empty.dictionary.length]).toEqual([0, 0]);
    await expect(uploadColumn(vectorFromArray([[1]]), { device })).rejects.toThrow(
      /type List.*no dtype/,
    );
    await expect(uploadColumn(new Int32Array(1), { device })).rejects.toThrow(
      /vector must be a Vector/,
    );
  });
});
