// Parquet's own types, metadata and pages, as other programs write and read them.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { footerIn, tailOf } from '../../../../lib/tables/files/parquet/thread/footer.js';
import { runModule } from '../../../support/child.js';
import { pythonIsMissing, scene } from './python.js';

describe.skipIf(pythonIsMissing)('types', () => {
  const int96 = (times, unit) => `
    times = pa.array(${times}, pa.timestamp('${unit}'))
    table = pa.table({'t': times, 'nested': pa.ListArray.from_arrays(range(len(times) + 1), times)})
    pq.write_table(table, 'in.parquet', use_deprecated_int96_timestamps=True, store_schema=False)`;

  test("Spark's INT96 stays as it is, and sorts by its time", async () => {
    const { sort, ask } = await scene(
      int96(
        '[dt.datetime(9999, 12, 31), None, dt.datetime(2024, 1, 1), dt.datetime(1, 1, 1, 1)]',
        'us',
      ),
    );
    const times = ['0001-01-01 01:00:00', '2024-01-01 00:00:00', '9999-12-31 00:00:00', null];
    const expected = times.map((time) => [time, [time]]);
    await sort('t');
    expect(await ask(`duckdb.sql("FROM 'out.parquet'").fetchall()`)).toEqual(expected);
    expect(await ask(`[c.physical_type for c in pq.ParquetFile('out.parquet').schema]`)).toEqual([
      'INT96',
      'INT96',
    ]);
    await sort('t', { out: 'out.arrow' });
    expect(
      await ask(`[list(row.values()) for row in read_table('out.arrow').to_pylist()]`),
    ).toEqual(expected);
  });

  test('INT96 keeps its nanoseconds in Arrow, or is refused', async () => {
    const { sort, ask } = await scene(int96('[2, 1]', 'ns'));
    await sort('t', { out: 'out.arrow' });
    expect(
      await ask(`t = read_table('out.arrow')['t']; [t.type, t.cast('int64').to_pylist()]`),
    ).toEqual(['timestamp[ns]', [1, 2]]);
    await ask(`os.rename('in.parquet', 'fine.parquet')`);
    await ask(int96('[dt.datetime(9999, 1, 1)]', 'us'));
    await expect(
      sort('t', { files: ['in.parquet', 'fine.parquet'], out: 'both.arrow' }),
    ).rejects.toThrow(/column 't' of .*fine.parquet: it needs nanoseconds/);
  });

  test('intervals sort by their length', async () => {
    const { sort, ask } = await scene(
      `duckdb.sql("SELECT unnest(['1 year', '1 month 2 days', '7 days']::INTERVAL[]) AS term").write_parquet('in.parquet')`,
    );
    await sort('term');
    expect(
      await ask(`duckdb.sql("SELECT list(term::VARCHAR) FROM 'out.parquet'").fetchone()[0]`),
    ).toEqual(['7 days', '1 month 2 days', '1 year']);
  });

  test("Polars' Int128 sorts by its value", async () => {
    const { sort, ask } = await scene(
      `pl.DataFrame({'n': pl.Series([2**127 - 1, -2**127, -1, 5], dtype=pl.Int128)}).write_parquet('in.parquet')`,
    );
    await sort('n');
    expect(
      await ask(`pl.read_parquet('out.parquet')['n'].to_list() == [-2**127, -1, 5, 2**127 - 1]`),
    ).toBe(true);
  });

  test('a zone outlasts a change of unit by its writer', async () => {
    const { sort, ask } = await scene(
      `pq.write_table(pa.table({'t': pa.array([1000], pa.timestamp('ns', 'Europe/Paris'))}), 'in.parquet', coerce_timestamps='us')`,
    );
    for (const out of ['out.parquet', 'out.arrow']) {
      await sort('t', { out });
      expect(await ask(`read_table('${out}')['t'].type`)).toBe('timestamp[us, tz=Europe/Paris]');
    }
  });

  test('an Enum keeps its order through one sort, for the next', async () => {
    const { sort, ask } = await scene(`
      p = pl.Series(['high', 'low', 'medium'], dtype=pl.Enum(['low', 'medium', 'high']))
      pl.DataFrame({'k': [1, 2, 3], 'p': p}).write_parquet('in.parquet')`);
    await sort('k', { out: 'first.parquet', rowGroupRows: 2 });
    await sort('p', { files: 'first.parquet' });
    expect(await ask(`pl.read_parquet('out.parquet')['p'].to_list()`)).toEqual([
      'low',
      'medium',
      'high',
    ]);
  });

  test("DuckDB's ENUM has no codes in Parquet, and the advice works", async () => {
    const write = (extra) =>
      `duckdb.sql("SELECT *${extra} FROM (SELECT unnest(['hi', 'lo'])::ENUM('lo', 'hi') AS p)").write_parquet('in.parquet')`;
    const { sort, ask } = await scene(write(''));
    await expect(sort({ column: 'p', dictionary: 'codes' })).rejects.toThrow('enum_code(p)');
    await ask(write(', enum_code(p) AS code'));
    await sort('code', { columns: ['p'] });
    expect(await ask(`read_table('out.parquet').to_pydict()`)).toEqual({ p: ['lo', 'hi'] });
  });

  // Each has the levels of `required group (LIST) { repeated group { required int64 } }`.
  test.for([
    ['a repeated field', (_, __, leaf) => [{ ...leaf, name: 'v', repetition: 2 }]],
    ['a list of two levels', (list, _, leaf) => [list, { ...leaf, repetition: 2 }]],
    ["Avro's list of records", (list, inner, leaf) => [list, { ...inner, name: 'array' }, leaf]],
    ['a repeated group', (_, inner, leaf) => [{ ...inner, name: 'v' }, leaf]],
    [
      'a map without values',
      (list, ...rest) => [{ ...list, converted: 1, logical: undefined }, ...rest],
    ],
  ])("an older writer's list stays as it is: %s", async ([, reshape]) => {
    const { sort, ask, folder } = await scene(`
      v = pa.field('v', pa.list_(pa.field('element', pa.int64(), False)), False)
      pq.write_table(pa.table([[3, 1, 2], [[1, 2], [], [3]]], pa.schema([('k', 'int64'), v])), 'in.parquet', store_schema=False)`);
    const path = join(folder, 'in.parquet');
    const bytes = readFileSync(path);
    const footer = footerIn(bytes);
    footer.elements.push(...reshape(...footer.elements.splice(2)));
    const pages = bytes.subarray(0, bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8));
    writeFileSync(path, Buffer.concat([pages, ...tailOf(footer)]));
    for (const out of ['out.parquet', 'out.arrow']) {
      await sort('k', { out });
      expect(await ask(`read_table('${out}').equals(read_table('in.parquet').sort_by('k'))`)).toBe(
        true,
      );
    }
    expect(
      await ask(`pq.ParquetFile('out.parquet').schema.equals(pq.ParquetFile('in.parquet').schema)`),
    ).toBe(true);
  });

  test('columns may share a name, or have none', async () => {
    const { sort, ask } = await scene(
      `pq.write_table(pa.table([range(200), range(200, 0, -1), ['x'] * 200], ['a', 'a', '']), 'in.parquet')`,
    );
    await sort(1, { limit: 2 });
    expect(
      await ask(
        `t = pq.ParquetFile('out.parquet').read(); [t.column_names, [c.to_pylist() for c in t.columns]]`,
      ),
    ).toEqual([
      ['a', 'a', ''],
      [
        [199, 198],
        [1, 2],
        ['x', 'x'],
      ],
    ]);
  });

  test('categories outlast a column of nulls, and may include a null', async () => {
    const { sort, ask } = await scene(`
      none = pa.DictionaryArray.from_arrays(pa.nulls(2, 'int8'), ['b', 'a'], ordered=True)
      pq.write_table(pa.table({'k': [2, 1], 'c': none}), 'in.parquet')
      write_arrow(pa.table({'k': [2, 1], 'c': pa.DictionaryArray.from_arrays([1, 2], ['b', None, 'a'])}), 'in.arrow')`);
    const seen = `c = read_table('out.parquet')['c'].chunk(0); [c.dictionary.to_pylist(), c.to_pylist()]`;
    await sort('k');
    expect(await ask(seen)).toEqual([
      ['b', 'a'],
      [null, null],
    ]);
    await sort('k', { files: 'in.arrow' });
    expect(await ask(seen)).toEqual([
      ['b', 'a'],
      ['a', null],
    ]);
  });

  test('a logical type from the future is carried, or refused', async () => {
    const { sort, ask, folder } = await scene(
      `pq.write_table(pa.table({'k': [2, 1], 'novel': pa.array([b'b' * 16, b'a' * 16], pa.uuid())}), 'in.parquet', store_schema=False)`,
    );
    // The name, then field 10 with the UUID's field 14, which becomes field 99.
    const [uuid, novel] = ['novel\x6c\xec\0\0', 'novel\x6c\x0c\xc6\x01\0\0'];
    const bytes = Buffer.from(
      readFileSync(join(folder, 'in.parquet'), 'latin1').replace(uuid, novel),
      'latin1',
    );
    bytes.writeUInt32LE(bytes.readUInt32LE(bytes.length - 8) + 2, bytes.length - 8);
    writeFileSync(join(folder, 'in.parquet'), bytes);
    await sort('k');
    expect(readFileSync(join(folder, 'out.parquet'), 'latin1')).toContain(novel);
    expect(
      await ask(`read_table('out.parquet')['novel'].to_pylist() == [b'a' * 16, b'b' * 16]`),
    ).toBe(true);
    expect(
      await ask(
        `duckdb.sql("SELECT stats_min_value FROM parquet_metadata('out.parquet')").fetchall()`,
      ),
    ).toEqual([['1'], [null]]);
    await expect(sort('novel')).rejects.toThrow(
      /'novel' of .*in.parquet: hipsort doesn't know its logical type/,
    );
    await expect(sort('k', { out: 'out.arrow' })).rejects.toThrow(
      /'novel' of .*in.parquet can't be written as Arrow/,
    );
  });
});

describe.skipIf(pythonIsMissing)('the footer', () => {
  test("that counts no rows gives way to its row groups'", async () => {
    const { sort, ask, folder } = await scene(
      `pq.write_table(pa.table({'k': [3, 1, 2]}), 'in.parquet', store_schema=False)`,
    );
    const path = join(folder, 'in.parquet');
    writeFileSync(
      path,
      readFileSync(path, 'latin1').replace('\x16\x06\x19\x1c', '\x16\0\x19\x1c'),
      'latin1',
    );
    expect(await ask(`pq.read_metadata('in.parquet').num_rows`)).toBe(0);
    await sort('k');
    expect(await ask(`read_table('out.parquet').to_pydict()`)).toEqual({ k: [1, 2, 3] });
  });

  test('of no rows is read by every program', async () => {
    const { sort, ask } = await scene(
      `pq.write_table(pa.table({'k': [3], 'v': [['a']]}), 'in.parquet')`,
    );
    await sort('k', { limit: 0 });
    expect(await ask(`[list(w.see('out.parquet'))[:2] for w in WRITERS.values()]`)).toEqual(
      Array.from({ length: 4 }, () => ['k', 'v']),
    );
  });

  test('has the codec of the input, row groups as asked, and their order', async () => {
    const { sort, ask } = await scene(`
      pq.write_table(pa.table({'s': [{'a': 1, 'b': i % 3} for i in range(25)], 'x': [NAN] + [1.0] * 24, 'n': range(25)}), 'in.parquet', compression='gzip')`);
    await sort([{ column: ['s', 'b'], descending: true, nulls: 'first' }, 'x', 2], {
      rowGroupRows: 10,
    });
    const groups = await ask(`
      m = pq.read_metadata('out.parquet')
      [[g.num_rows, g.column(0).compression, [list(c.to_dict().values()) for c in g.sorting_columns]] for g in map(m.row_group, range(m.num_row_groups))]`);
    const order = [
      [1, true, true],
      [2, false, false],
      [3, false, false],
    ];
    // Parquet can't say where NaN goes.
    expect(groups).toEqual([
      [10, 'GZIP', order],
      [10, 'GZIP', order],
      [5, 'GZIP', order.slice(0, 1)],
    ]);
  });

  test("has statistics in each type's own order", async () => {
    const { sort, ask } = await scene(`
      pq.write_table(pa.table({
        'k': [1, 2, 3], 'u': pa.array([2**32 - 1, 1, None], pa.uint32()), 'd': [Decimal('-1.5'), Decimal('2.5'), Decimal(0)],
        's': ['é', 'z', 'a'], 'x': [1.0, NAN, 2.0], 'c': pa.DictionaryArray.from_arrays([2, 1, None], ['a', 'm', 'n', 'z']),
      }), 'in.parquet')`);
    await sort('k');
    expect(
      await ask(`
      g = pq.read_metadata('out.parquet').row_group(0)
      [[s.min, s.max, s.null_count] for s in (g.column(i).statistics for i in range(1, 6))]`),
    ).toEqual([
      [1, 2 ** 32 - 1, 1],
      ['-1.5', '2.5', 0],
      ['a', 'é', 0],
      [null, null, 0],
      ['m', 'n', 1],
    ]);
    expect(await ask(`duckdb.sql("SELECT k FROM 'out.parquet' WHERE x > 5").fetchall()`)).toEqual([
      [2],
    ]);
  });
});

describe.skipIf(pythonIsMissing)('pages', () => {
  test.for(['parquet', 'arrow'])(
    'of %s that are too large are refused, with a limit that works',
    async (ending) => {
      const { sort } = await scene(`
      table = pa.table({'k': [1], 'v': [b'x' * 40_000_000]})
      pq.write_table(table, 'in.parquet', use_dictionary=False, compression='zstd')
      write_arrow(table, 'in.arrow', 'zstd')`);
      const options = { files: `in.${ending}`, out: 'out.arrow', compression: 'lz4' };
      const { code, message } = await sort('k', { ...options, memoryBytes: 2 ** 20 }).catch(
        (error) => error,
      );
      expect([code, message]).toEqual([
        'ERR_OUT_OF_MEMORY',
        expect.stringContaining(`in.${ending} is too large`),
      ]);
      const memoryBytes = /--memory (\d+)M/.exec(message)[1] * 2 ** 20;
      expect((await sort('k', { ...options, memoryBytes })).rows).toBe(1);
    },
  );

  test.for([
    'use_dictionary=True',
    "use_dictionary=False, column_encoding={'v': 'DELTA_BYTE_ARRAY'}",
  ])('that expand a thousandfold stay within the limit: %s', async (encoding) => {
    const { folder } = await scene(`
        v = pa.chunked_array([pa.array(['x' * 20_000] * 500)] * 50)
        pq.write_table(pa.table({'k': range(25_000), 'v': v}), 'in.parquet', ${encoding})`);
    const [input, out] = ['in', 'out'].map((name) =>
      JSON.stringify(join(folder, `${name}.parquet`)),
    );
    const { stdout, stderr } = runModule(`
        const { sortFiles } = await import('hipsort/arrow');
        let most = 0;
        const onProgress = () => (most = Math.max(most, process.memoryUsage.rss()));
        await sortFiles(${input}, ['v', 'k'], { out: ${out}, limit: 10, memoryBytes: 64e6, device: 'cpu', onProgress });
        console.log(most);`);
    expect([stderr, Number(stdout) > 0]).toEqual(['', true]);
    expect(Number(stdout)).toBeLessThan(364e6);
  });

  test('with a wrong checksum are refused', async () => {
    const { sort, folder } = await scene(`
      pq.write_table(pa.table({'k': range(1000)}), 'in.parquet', compression='none', use_dictionary=False, write_page_checksum=True)`);
    const path = join(folder, 'in.parquet');
    const bytes = readFileSync(path);
    bytes[4000] ^= 1;
    writeFileSync(path, bytes);
    await expect(sort('k')).rejects.toMatchObject({
      code: 'ERR_BAD_FILE',
      message: expect.stringMatching(/column 'k' of .*in.parquet: .*checksum/),
    });
    expect(readdirSync(folder)).toEqual(['in.parquet']);
  });

  test.for([
    "compression='zstd', write_page_checksum=True",
    "data_page_version='2.0', dictionary_pagesize_limit=200",
    "use_dictionary=False, column_encoding={'text': 'DELTA_BYTE_ARRAY', 'k': 'DELTA_BINARY_PACKED'}",
  ])('of a large row group are read in slices: %s', async (options) => {
    const { sort, ask } = await scene(`
      n = 6000
      table = pa.table({
        'k': np.random.default_rng(1).permutation(n),
        'text': [None if i % 9 == 0 else 'x' * (40_000 if i % 2000 < 150 else 5) + str(i % 50) for i in range(n)],
        'lists': [None if i % 7 == 0 else [{'a': i + j, 'b': [str(j)] * (j % 3)} for j in range(i % 13)] for i in range(n)],
        'kind': pa.array([str(i % 5) for i in range(n)]).dictionary_encode(),
      })
      pq.write_table(table, 'in.parquet', data_page_size=500, write_batch_size=50, ${options})`);
    for (const limit of [6000, 40]) {
      await sort('k', { limit, memoryBytes: 2 ** 25 });
      expect(
        await ask(
          `read_table('out.parquet').to_pylist() == table.sort_by('k')[:${limit}].to_pylist()`,
        ),
      ).toBe(true);
    }
  });
});
