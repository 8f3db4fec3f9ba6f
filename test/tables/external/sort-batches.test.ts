import { readdirSync } from 'node:fs';

import * as arrow from 'apache-arrow';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { sortBatches } from '../../../lib/tables/index.js';
import {
  batchOf,
  collect,
  newFolder,
  rowsOfBatches,
  sortedRows,
  tripBatches,
} from '../../support/batches.js';
import { runModule } from '../../support/child.js';
import { range } from '../../support/data.js';
import { randomTable } from '../../support/random-tables.js';
import { referenceRows, rowsOf } from '../../support/tables.js';

const byDelay = { column: 'delay', descending: true, nulls: 'first' };
const trips = tripBatches([700, 0, 1, 900, 3, 1300, 96]);
const numbers = (values) => arrow.tableFromArrays({ x: Int32Array.from(values) }).batches[0];

/** Sorts, and checks that the result can be written as one Arrow file, which takes one dictionary. */
async function sortAndWrite(batches, by, options) {
  const spillDirectory = newFolder();
  let spilledBytes = 0;
  const onProgress = (progress) => ({ spilledBytes } = progress);
  const sorted = await collect(
    sortBatches(batches, by, { spillDirectory, onProgress, ...options }),
  );
  expect(readdirSync(spillDirectory)).toEqual([]);
  const table = arrow.tableFromIPC(arrow.tableToIPC(new arrow.Table(sorted), 'file'));
  return { table, rows: rowsOfBatches(table.batches), spilledBytes };
}

describe('the order', () => {
  test.for([
    ['in memory', 2 ** 24, ['city', byDelay]],
    ['with one merge', 2 ** 18, ['kind', 'late']],
    ['with merges of merges', 2 ** 15, ['city', byDelay]],
  ])('is stable %s', async ([name, memoryBytes, by]) => {
    const { rows, spilledBytes } = await sortAndWrite(trips, by, { memoryBytes });
    expect(rows).toEqual(sortedRows(trips, by));
    expect(spilledBytes > 0).toBe(name !== 'in memory');
  });

  test.for([
    ['ascending', (row) => row],
    ['descending', (row) => -row],
    ['equal', () => 7],
    ['interleaved', (row) => row % 1000],
  ])('holds for %s keys', async ([, keyOf]) => {
    const row = Int32Array.from(range(20_000));
    const table = arrow.tableFromArrays({ row, key: row.map(keyOf) });
    const sorted = await sortAndWrite(table, 'key', { memoryBytes: 2 ** 17 });
    expect([...sorted.table.getChild('row')]).toEqual([...row].sort((a, b) => keyOf(a) - keyOf(b)));
  });

  test('holds where each row is larger than the memory', async () => {
    const few = tripBatches([9, 14]);
    expect((await sortAndWrite(few, 'city', { memoryBytes: 1 })).rows).toEqual(
      sortedRows(few, ['city']),
    );
  });

  test('of no rows is no rows', async () => {
    expect(await collect(sortBatches([], 'x'))).toEqual([]);
    const { table } = await sortAndWrite(tripBatches([0, 0]), 'city');
    expect([table.numRows, table.schema.names]).toEqual([0, trips[0].schema.names]);
  });
});

describe('columns', () => {
  const memoryBytes = 2 ** 15;
  const coded = (values, ordered) => [
    values,
    new arrow.Dictionary(new arrow.Utf8(), new arrow.Int8(), null, ordered),
  ];

  test('any schema comes through the spill files', async () => {
    const check = async (seed) => {
      const { table, keys, below } = randomTable(seed);
      const [by, rows] = [keys(3), rowsOf(table)];
      const sorted = await sortAndWrite(table, by, { memoryBytes: 1000 + below(20_000) });
      expect(rowsOf(sorted.table)).toEqual(referenceRows(table, by).map((row) => rows[row]));
    };
    const numRuns = Number(process.env.HIPSORT_TEST_SCHEMAS ?? 20);
    await fc.assert(fc.asyncProperty(fc.nat(), check), { numRuns, endOnFailure: true });
  });

  test('flat columns keep their nulls in blocks that share their memory', async () => {
    const flat = tripBatches([9001]).map((batch) => batch.selectAt([0, 1, 2, 3, 4]));
    const { rows } = await sortAndWrite(flat, [byDelay], { memoryBytes: 2 ** 18 });
    expect(rows).toEqual(sortedRows(flat, [byDelay]));
  });

  test('string views are spilled with only their own bytes', async () => {
    const texts = range(1500).map(
      (i) => `${(i * 7919) % 1500} is a string that is too long to be inline`,
    );
    const batch = batchOf({ text: [texts, new arrow.Utf8View()] });
    const { rows, spilledBytes } = await sortAndWrite([batch], 'text', { memoryBytes: 2 ** 17 });
    expect(rows.map(({ text }) => text)).toEqual(texts.toSorted());
    expect(spilledBytes).toBeLessThan(2 * batch.data.byteLength);
  });

  test('codes widen when the dictionaries outgrow them, also inside a list', async () => {
    const batches = range(12).map((batch) => {
      const [names, type] = coded(range(100).map((i) => `${i % 50} of ${batch}`));
      const list = new arrow.List(new arrow.Field('item', coded([])[1], true));
      return batchOf({ name: [names, type], names: [names.map((name) => [name, 'all']), list] });
    });
    const { table, rows } = await sortAndWrite(batches, 'name', { memoryBytes });
    expect(rows).toEqual(sortedRows(batches, ['name']));
    expect(table.schema.fields[0].type.indices.bitWidth).toBe(32);
  });

  test('an ordered dictionary sorts by its codes, unless the batches disagree on them', async () => {
    const levels = (...names) =>
      batchOf({
        level: coded(
          range(1500).map((i) => names[i % names.length]),
          true,
        ),
      });
    const { rows } = await sortAndWrite(
      [levels('low', 'mid'), levels('low', 'mid', 'high')],
      'level',
      { memoryBytes },
    );
    expect([0, 1249, 1250, 2499, 2500].map((row) => rows[row].level)).toEqual([
      'low',
      'low',
      'mid',
      'mid',
      'high',
    ]);
    const disagreeing = [levels('low', 'mid'), levels('mid', 'low')];
    await expect(sortAndWrite(disagreeing, 'level', { memoryBytes })).rejects.toThrow(/level/);
    const byValue = await sortAndWrite(
      disagreeing,
      { column: 'level', dictionary: 'values' },
      { memoryBytes },
    );
    expect(byValue.rows).toEqual(sortedRows(disagreeing, ['level']));
  });

  test('a key may be a position or a path', async () => {
    const type = new arrow.Struct([new arrow.Field('y', new arrow.Int32())]);
    const ys = range(3000).map((i) => (i * 7919) % 3000);
    const batch = batchOf({
      x: [ys.map((y) => -y), new arrow.Int32()],
      at: [ys.map((y) => ({ y })), type],
    });
    for (const by of [{ column: ['at', 'y'] }, { column: 0, descending: true }]) {
      const { rows } = await sortAndWrite([batch], by, { memoryBytes });
      expect(rows.map(({ at }) => at.y)).toEqual(range(3000));
    }
  });

  test('nulls in a later batch make the column nullable, and the metadata stays', async () => {
    const first = numbers(range(3000));
    const schema = new arrow.Schema(
      [first.schema.fields[0].clone({ nullable: false })],
      new Map([['from', 'here']]),
    );
    const batches = [
      new arrow.RecordBatch(schema, first.data),
      batchOf({ x: [[null], new arrow.Int32()] }),
    ];
    const { table, rows } = await sortAndWrite(batches, 'x', { memoryBytes });
    expect([rows.at(-1), table.schema.fields[0].nullable, table.schema.metadata]).toEqual([
      { x: null },
      true,
      schema.metadata,
    ]);
  });

  test('keys so long that those of the spilled blocks outgrow the memory are refused', async () => {
    const batch = batchOf({ page: [['x'.repeat(2 ** 22)], new arrow.Utf8()] });
    await expect(
      sortAndWrite(Array(20).fill(batch), 'page', { memoryBytes: 2 ** 22 }),
    ).rejects.toMatchObject({
      code: 'ERR_OUT_OF_MEMORY',
      message: expect.stringContaining('shorter keys'),
    });
  });

  test('dictionaries that outgrow the memory are refused by name', async () => {
    const batches = range(20).map((i) =>
      batchOf({ x: [[i], new arrow.Int32()], page: coded([`${i}`.repeat(2 ** 20)]) }),
    );
    await expect(sortAndWrite(batches, 'x', { memoryBytes: 2 ** 22 })).rejects.toMatchObject({
      code: 'ERR_OUT_OF_MEMORY',
      message: expect.stringContaining("'page'"),
    });
  });
});

test('the rows in memory stay within the limit, though the largest ones sort together', () => {
  const { stdout, stderr } = runModule(
    `import { sortBatches } from 'hipsort/arrow';
    import { makeData, RecordBatch, Binary, Int32 } from 'apache-arrow';
    const sizes = Int32Array.from({ length: 1000 }, (_, i) => (i % 100 ? 8 : 30_000));
    const valueOffsets = new Int32Array(1001);
    sizes.forEach((size, i) => (valueOffsets[i + 1] = valueOffsets[i] + size));
    const held = () => (gc(), gc(), process.memoryUsage().arrayBuffers);
    const before = held();
    let [most, rows, calls] = [0, 0, 0];
    function* batches() {
      for (let i = 0; i < 100; i++) {
        const data = new Uint8Array(valueOffsets[1000]);
        yield new RecordBatch({
          size: makeData({ type: new Int32(), data: sizes }),
          bytes: makeData({ type: new Binary(), length: 1000, valueOffsets, data }),
        });
      }
    }
    const onProgress = () => (most = calls++ % 5 ? most : Math.max(most, held() - before));
    for await (const batch of sortBatches(batches(), 'size', { memoryBytes: 2 ** 23, onProgress, device: 'cpu' }))
      rows += batch.numRows;
    console.log(rows, most > 2 ** 20, most < 2 ** 23 || most);`,
    { NODE_OPTIONS: '--expose-gc' },
  );
  expect({ stdout, stderr }).toEqual({ stdout: '100000 true true', stderr: '' });
});

test('progress counts each row twice', async () => {
  const seen = [];
  await collect(
    sortBatches(trips, 'row', {
      memoryBytes: 2 ** 18,
      onProgress: (progress) => seen.push(progress),
    }),
  );
  expect(seen[0]).toEqual({ done: 700, total: undefined, spilledBytes: 0 });
  expect(seen.at(-1)).toMatchObject({ done: 6000, total: 6000 });
  expect(seen.map(({ done }) => done)).toEqual(seen.map(({ done }) => done).sort((a, b) => a - b));
});

test.for([
  [7, 'x', {}, /batches must be an iterable/],
  [[numbers([1]), { x: 1 }], 'x', {}, /batch 1 must be a RecordBatch/],
  [
    [numbers([1]), trips[0]],
    'x',
    {},
    /schema of batch 1 differs.*column 1 is 'row' \(Int32\).*'x'/,
  ],
  [
    [numbers([1]), batchOf({ x: [[1], new arrow.Uint32()] })],
    'x',
    {},
    /'x' \(Uint32\).*'x' \(Int32\)/,
  ],
  [[numbers([1]), null], 'y', {}, /'y'/],
  [[], 'x', { memoryBytes: 0 }, /memoryBytes must be at least 1/],
  [[], 'x', { memoryBytes: '1G' }, /memoryBytes must be a number/],
  [[], 'x', { memory: 1 }, /unknown name 'memory'/],
])('bad arguments are refused: %#', async ([batches, by, options, message]) => {
  await expect(collect(sortBatches(batches, by, options))).rejects.toMatchObject({
    code: expect.stringMatching(/^ERR_/),
    message: expect.stringMatching(message),
  });
});
