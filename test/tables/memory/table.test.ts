// Tables that are odd, corrupt or large, and calls that are cut short.
import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

import * as arrow from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { argsortTable, sortTable, takeTable, topkTable } from '../../../lib/tables/index.js';
import { expectSameBits } from '../../support/check.js';
import { root, runModule } from '../../support/child.js';
import { randomBits, range } from '../../support/data.js';
import { namedDevices, tooLarge } from '../../support/devices.js';
import { rowsOf, throughIPC, withRoomFor } from '../../support/tables.js';

const { Field, makeData, makeVector, Table, vectorFromArray } = arrow;
const utf8 = new arrow.Utf8();
const item = (type) => new Field('item', type, true);
const orderOf = async (...given) => [...(await argsortTable(...given))];
const refusal = (code, message) => ({ code, message: expect.stringMatching(message) });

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

test('columns of one name come along, and are keys by position only', async () => {
  const children = [makeVector(Int32Array.of(2, 1)), vectorFromArray(['a', 'b'], utf8)].map(
    ({ data }) => data[0],
  );
  const schema = new arrow.Schema(children.map(({ type }) => new Field('v', type)));
  const data = makeData({ type: new arrow.Struct(schema.fields), length: 2, children });
  const batch = Object.assign(new arrow.RecordBatch(schema, data), { schema });
  for (const table of [new Table(batch), throughIPC(new Table(batch))]) {
    const sorted = await sortTable(table, { column: 0 });
    expect(sorted.schema.fields.map(String)).toEqual(['v: Int32', 'v: Utf8']);
    expect(rowsOf(throughIPC(sorted))).toEqual([
      [1, 'b'],
      [2, 'a'],
    ]);
    await expect(sortTable(table, 'v')).rejects.toMatchObject(
      refusal('ERR_INVALID_ARG_VALUE', /ambiguous; give a position/),
    );
  }
});

const pair = [new Field('key', utf8), new Field('value', new arrow.Int8(), true)];
const entries = new Field('entries', new arrow.Struct(pair));

test.for([
  new arrow.List(item(utf8)),
  new arrow.Struct(pair),
  new arrow.Map_(entries),
  new arrow.DenseUnion([0, 1], pair),
  new arrow.SparseUnion([0, 1], pair),
])('a table with no batches and a column of %s can be written and read', async (type) => {
  const schema = new arrow.Schema([new Field('n', new arrow.Int32()), new Field('x', type, true)]);
  // Reading such a table gives it a batch whose columns lack their children.
  for (const table of [new Table(schema), throughIPC(new Table(schema))]) {
    const results = [sortTable(table, 'n'), topkTable(table, 3, 'n'), takeTable(table, [])];
    for (const result of await Promise.all(results)) {
      const read = throughIPC(result);
      expect([read.numRows, String(read.schema)]).toEqual([0, String(schema)]);
    }
  }
});

describe('corrupt columns are named', () => {
  const swapped = new Int32Array(Buffer.from(Int32Array.from(range(18)).buffer).swap32().buffer);
  const falling = Int32Array.from(range(18), (i) => (i % 2) * 17);
  const strings = vectorFromArray(range(17).map(String), utf8).data[0];
  const values = vectorFromArray(range(17), new arrow.Int8()).data[0];
  const pairs = makeData({ type: entries.type, length: 17, children: [strings, values] });
  const expectNamed = (promise) =>
    expect(promise).rejects.toMatchObject(
      refusal('ERR_INVALID_ARG_VALUE', /^column 'bad' .*corrupt/),
    );
  const tableOf = (props) =>
    new Table({ n: makeVector(values), bad: makeVector(makeData({ length: 17, ...props })) });

  test.for([
    ['big-endian', swapped],
    ['falling', falling],
  ])('%s offsets', async ([, valueOffsets]) => {
    const text = tableOf({ type: utf8, valueOffsets, data: strings.values });
    await expectNamed(argsortTable(text, 'bad'));
    await expectNamed(topkTable(text, 1, 'bad'));
    await expectNamed(sortTable(text, 'n'));
    await expectNamed(
      sortTable(tableOf({ type: new arrow.List(item(utf8)), valueOffsets, child: strings }), 'n'),
    );
    await expectNamed(
      sortTable(tableOf({ type: new arrow.Map_(entries), valueOffsets, child: pairs }), 'n'),
    );
  });

  test('views, codes, type ids and values that are missing', async () => {
    const views = new Uint8Array(17 * 16).fill(1);
    await expectNamed(
      sortTable(tableOf({ type: new arrow.Utf8View(), views, variadicBuffers: [views] }), 'n'),
    );
    const type = new arrow.Dictionary(utf8, new arrow.Int32());
    await expectNamed(
      sortTable(tableOf({ type, data: swapped, dictionary: makeVector(strings) }), 'bad'),
    );
    const union = { type: new arrow.DenseUnion([0, 1], pair), children: [strings, values] };
    const typeIds = new Int8Array(17);
    await expectNamed(sortTable(tableOf({ ...union, typeIds, valueOffsets: swapped }), 'n'));
    await expectNamed(
      sortTable(tableOf({ ...union, typeIds: typeIds.fill(9), valueOffsets: falling }), 'n'),
    );
    await expectNamed(
      sortTable(tableOf({ type: new arrow.Int32(), data: new Int32Array(3) }), 'n'),
    );
  });
});

test('nulls and NaN can both come first', async () => {
  const table = new Table({ x: vectorFromArray([3, 4, NaN, 1, 2, null], new arrow.Float64()) });
  const key = { column: 'x', nulls: 'first', nan: 'first' };
  expect(await orderOf(table, key)).toEqual([5, 2, 3, 4, 0, 1]);
  expect(await orderOf(table, { ...key, descending: true })).toEqual([5, 2, 1, 0, 4, 3]);
});

describe('other kinds of table', () => {
  test('a record batch gives a table', async () => {
    const [batch] = arrow.tableFromArrays({ x: Int8Array.of(3, 1, 2) }).batches;
    expect(rowsOf(throughIPC(await sortTable(batch, 'x')))).toEqual([[1], [2], [3]]);
    expect(rowsOf(await topkTable(batch, 1, 'x'))).toEqual([[1]]);
  });

  test('one from a second copy of Arrow gives one that this copy can write', async () => {
    const folder = mkdtempSync(join(root, 'build', 'arrow-'));
    try {
      const filter = (path) => !/\.(map|ts|mjs)$|\/(src|bin)$/.test(path);
      cpSync(join(root, 'node_modules/apache-arrow'), folder, { recursive: true, filter });
      const second = createRequire(import.meta.url)(join(folder, 'Arrow.node.js'));
      const type = new second.Dictionary(new second.Utf8(), new second.Int8());
      const [a, b] = [100, 0].map(
        (first) =>
          new second.Table({ x: second.vectorFromArray(range(100, first).map(String), type) }),
      );
      const sorted = await sortTable(a.concat(b), 'x');
      expect(sorted.constructor).toBe(second.Table);
      const read = second.tableFromIPC(second.tableToIPC(sorted));
      expect([...read.getChild('x')]).toEqual(range(200).map(String).sort());
    } finally {
      rmSync(folder, { recursive: true });
    }
  });

  test.for([
    [
      'flechette',
      {
        schema: { fields: [] },
        children: [],
        *[Symbol.iterator]() {
          yield { x: 1 };
        },
      },
    ],
    ['parquet-wasm', { schema: {}, numBatches: 1, recordBatches: () => [] }],
  ])('one shaped like that of %s is sent through IPC', async ([, table]) => {
    const wanted = refusal('ERR_INVALID_ARG_TYPE', /go through IPC.*tableFromIPC/);
    await expect(sortTable(table, 'x')).rejects.toMatchObject(wanted);
    await expect(topkTable(table, 1, 'x')).rejects.toMatchObject(wanted);
  });
});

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
    home: vectorFromArray([{ key: 'b', value: 1 }, null, { key: 'a', value: null }], entries.type),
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

/** It starts with the thread's CPU time, which other processes can't stretch as they do the clock's. */
const SCHEDULER_STATS = '/proc/thread-self/schedstat';

describe.skipIf(tooLarge(2e7))('large columns', () => {
  const prelude = `
    import { readFileSync } from 'node:fs';
    import * as arrow from 'apache-arrow';
    import { argsortTable, sortTable, takeTable } from 'hipsort/arrow';
    const threadMs = () => Number(readFileSync('${SCHEDULER_STATS}', 'utf8').split(' ')[0]) / 1e6;
    const scrambled = (length) => new Int32Array(length).map((_, i) => Math.imul(i, 0x9e3779b1));
    const tableOf = (props) => {
      const x = arrow.makeVector(arrow.makeData(props));
      return new arrow.Table({ key: arrow.makeVector(scrambled(x.length)), x });
    };
    const embeddings = (rows) => {
      const child = arrow.makeVector(new Float32Array(768 * rows).fill(1)).data[0];
      return tableOf({ type: new arrow.FixedSizeList(768, new arrow.Field('item', child.type)), child });
    };
    const strings = (rows, size) => {
      const valueOffsets = new BigInt64Array(rows + 1).map((_, i) => BigInt(i * size));
      const data = new Uint8Array(rows * size).fill(97);
      for (let i = 1; i <= rows; i++) data[i * size - 1] = 97 + (i % 23);
      return tableOf({ type: new arrow.LargeUtf8(), valueOffsets, data });
    };`;
  const run = (source, env) => {
    const { status, stdout, stderr } = runModule(prelude + source, env);
    expect([status, stderr]).toEqual([0, '']);
    return JSON.parse(stdout);
  };

  test.runIf(existsSync(SCHEDULER_STATS))(
    'they are moved and ranked off the event loop, in about one copy',
    () => {
      const results = run(`
      const results = [];
      const sortOnce = async (table, key) => {
        let [last, longest, turns] = [threadMs(), 0, 0];
        const tick = () => {
          const now = threadMs();
          [last, longest, turns] = [now, Math.max(longest, now - last), turns + 1];
        };
        const timer = setInterval(tick, 1);
        await sortTable(table, key, { device: 'cpu' });
        tick();
        clearInterval(timer);
        return { longest, turns };
      };
      await sortTable(strings(1e5, 4), 'x', { device: 'cpu' });
      const cases = [[() => embeddings(1e5), 'key'], [() => strings(5e6, 6), 'key'], [() => strings(2e4, 4000), 'x']];
      for (const [make, key] of cases) {
        const table = make();
        const before = process.memoryUsage.rss();
        let result = await sortOnce(table, key);
        const copies = (1024 * process.resourceUsage().maxRSS - before) / table.data[0].byteLength;
        // A garbage collection or a slow page fault may land in one run, but not in all.
        for (let again = 0; again < 4 && result.longest >= 20; again++) result = await sortOnce(table, key);
        results.push({ ...result, copies });
      }
      console.log(JSON.stringify(results));`);
      expect(results[0].copies).toBeLessThan(1.2);
      for (const { longest, turns } of results) {
        expect(longest).toBeLessThan(20);
        expect(turns).toBeGreaterThan(3);
      }
    },
  );

  test('an abort rejects before the next turn of the event loop, and ends the copy', () => {
    const { rejected, copied } = run(
      `
      const table = embeddings(1e5);
      const order = await argsortTable(table, 'key', { device: 'cpu' });
      const before = process.memoryUsage.rss();
      const stop = new AbortController();
      let rejected;
      takeTable(table, order, { signal: stop.signal }).catch((error) => (rejected = error.name));
      while (process.memoryUsage.rss() < before + 2e7) await new Promise(setImmediate);
      stop.abort();
      await new Promise(setImmediate);
      const seen = rejected;
      process.on('exit', () => console.log(JSON.stringify({ rejected: seen, copied: 1024 * process.resourceUsage().maxRSS - before })));`,
      { HIPSORT_THREADS: '1' },
    );
    expect(rejected).toBe('AbortError');
    expect(copied).toBeLessThan(2.5e8);
  });

  test('memory that is transferred and collected under a job is still read', () => {
    const wrong = run(
      `
      import { setFlagsFromString } from 'node:v8';
      import { runInNewContext } from 'node:vm';
      setFlagsFromString('--expose-gc');
      const collect = runInNewContext('gc');
      const table = embeddings(1e5);
      const { buffer } = table.getChild('x').data[0].children[0].values;
      const before = process.memoryUsage.rss();
      const taken = takeTable(table, new Int32Array(1e5).map((_, i) => i));
      while (process.memoryUsage.rss() < before + 2e7) await new Promise(setImmediate);
      structuredClone(buffer, { transfer: [buffer] });
      collect();
      collect();
      console.log((await taken).getChild('x').data[0].children[0].values.includes(0));`,
      { HIPSORT_THREADS: '1' },
    );
    expect(wrong).toBe(false);
  });

  test('a worker can be terminated in the middle of a job', () => {
    const source = `${prelude}
      import { parentPort } from 'node:worker_threads';
      const table = embeddings(2e4);
      for (;;) parentPort.postMessage((await sortTable(table, 'key', { device: 'cpu' })).numRows);`;
    const rows = run(`
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      const worker = new Worker(${JSON.stringify(source)}, { eval: true });
      const [rows] = await once(worker, 'message');
      await new Promise((resolve) => setTimeout(resolve, 8));
      await worker.terminate();
      console.log(rows);`);
    expect(rows).toBe(2e4);
  });
});
