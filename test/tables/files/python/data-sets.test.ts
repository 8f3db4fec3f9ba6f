// Data sets as people keep them: in partitioned folders, from several writers, and with metadata about rows.
import { describe, expect, test } from 'vitest';

import { pythonIsMissing, scene } from './python.js';

describe.skipIf(pythonIsMissing)("pandas' index", () => {
  const labels = `f = pd.read_parquet('out.parquet'); [f.index.name, f.index.tolist(), f.to_dict('list')]`;

  test('as a range stays with its rows', async () => {
    const { sort, ask } = await scene(
      `pd.DataFrame({'amount': [30, 10, 20]}, pd.RangeIndex(101, 104, name='id')).to_parquet('in.parquet')`,
    );
    await sort('amount');
    expect(await ask(labels)).toEqual(['id', [102, 103, 101], { amount: [10, 20, 30] }]);
    await sort({ column: 'id', descending: true }, { columns: ['amount'] });
    expect(await ask(labels)).toEqual([null, [0, 1, 2], { amount: [20, 10, 30] }]);
  });

  test('may be the default in one file, a range in the next, and stored in the last', async () => {
    const { sort, ask } = await scene(`
      frame = pd.DataFrame({'k': range(9, 0, -1)})
      os.mkdir('in')
      for i, part in enumerate([frame[:2], frame[2:5:2], frame.loc[[5, 6, 8]]]): part.to_parquet(f'in/{i}.parquet')`);
    await sort('k', { files: 'in' });
    expect(await ask(labels)).toEqual([null, [8, 6, 5, 4, 2, 1, 0], { k: [1, 3, 4, 5, 7, 8, 9] }]);
    await sort('k', { files: 'in/0.parquet' });
    expect(await ask(`pq.read_schema('out.parquet').names`)).toEqual(['k']);
  });

  test.for([
    ["pd.RangeIndex(4, name='id')", "'id'", [3, 2, 1, 0]],
    ['pd.RangeIndex(5, 9)', 'that starts at 5', [8, 7, 6, 5]],
  ])('is refused if %s spans partitions, with ways out', async ([range, shown, index]) => {
    const { sort, ask } = await scene(`
      frame = pd.DataFrame({'p': [1, 2, 1, 2], 'k': [4, 3, 2, 1]}, ${range})
      frame.to_parquet('in', partition_cols=['p'])
      frame.to_parquet('stored', partition_cols=['p'], index=True)
      frame.reset_index(drop=True).to_parquet('default', partition_cols=['p'])`);
    await expect(sort('k', { files: 'in' })).rejects.toThrow(
      new RegExp(`index ${shown} of .*p=1.*index=True.*--columns`),
    );
    await sort('k', { files: 'stored' });
    expect((await ask(labels))[1]).toEqual(index);
    for (const options of [{ files: 'in', columns: ['k'] }, { files: 'default' }])
      expect((await sort('k', options)).rows).toBe(4);
  });

  test('stays with the few rows of a limit, also beyond 2^53', async () => {
    const { sort, ask } = await scene(
      `pd.DataFrame({'k': range(0, -500, -1)}, pd.RangeIndex(2**60, 2**60 + 500)).to_parquet('in.parquet', row_group_size=99)`,
    );
    await sort('k', { limit: 2 });
    expect(await ask(`(pd.read_parquet('out.parquet').index - 2**60).tolist()`)).toEqual([
      499, 498,
    ]);
  });
});

describe.skipIf(pythonIsMissing)("a partition column of pandas'", () => {
  test.for([
    ["pd.array([True, False], 'boolean')", 'text', ['true', 'false']],
    ["pd.array([10.5, 9.5], 'Float64')", 'text', ['10.5', '9.5'], 'numbers'],
    ['[10.5, 9.5]', 'text', ['10.5', '9.5'], 'numbers'],
    ['[10.0, 9.0]', 'int64', [10, 9]],
    ["['10', '9']", 'int64', [10, 9]],
    ["['10', None]", 'Int64', [10, null]],
    ["pd.Categorical(['b', 'a'])", 'text', ['b', 'a']],
    ["pd.Categorical(['hi', 'lo'], ['lo', 'hi'], True)", 'text', ['hi', 'lo'], 'ordered'],
    ['pd.Categorical([1, 2], [2, 1], True)', 'int64', [1, 2], 'ordered'],
  ])('%s is described as it is, and never sorts wrongly', async ([column, dtype, values, lost]) => {
    const { sort, ask } = await scene(
      `pd.DataFrame({'k': [1, 2], 'p': ${column}}).to_parquet('in', partition_cols=['p'])`,
    );
    await sort('k', { files: 'in' });
    expect(
      await ask(`
        p = pd.read_parquet('out.parquet').p
        ['text' if pd.api.types.is_string_dtype(p) else str(p.dtype), json.loads(p.to_json(orient='values'))]`),
    ).toEqual([dtype, values]);
    const outcome = await sort('p', { files: 'in' }).then(() => 'sorted', String);
    expect(outcome).toMatch(lost ? new RegExp(`'p' of .*pandas had ${lost}`) : /^sorted$/);
  });
});

describe.skipIf(pythonIsMissing)('several files', () => {
  test('from different writers are joined by name', async () => {
    const { sort, ask } = await scene(`
      os.mkdir('in')
      pd.DataFrame({'k': [5], 'v': [None], 'list': [None]}).to_parquet('in/0.parquet')
      pd.DataFrame({'k': [4], 'v': ['pandas'], 'list': [[{'a': 1, 'b': 'x'}]]}).to_parquet('in/1.parquet')
      duckdb.sql("SELECT 'duck' AS v, [{'b': 'y', 'a': 2::BIGINT}] AS list, 3::BIGINT AS k").write_parquet('in/2.parquet')
      pl.DataFrame({'list': [[{'a': 3, 'b': None}]], 'k': [2], 'v': ['a view of over twelve bytes']}).write_parquet('in/3.parquet')
      pl.read_parquet('in/3.parquet').with_columns(k=pl.col('k') - 1).write_ipc('view.arrow')`);
    const rows = [
      { k: 1, v: 'a view of over twelve bytes', list: [{ a: 3, b: null }] },
      { k: 2, v: 'a view of over twelve bytes', list: [{ a: 3, b: null }] },
      { k: 3, v: 'duck', list: [{ a: 2, b: 'y' }] },
      { k: 4, v: 'pandas', list: [{ a: 1, b: 'x' }] },
      { k: 5, v: null, list: null },
    ];
    for (const out of ['out.parquet', 'out.arrow']) {
      for (const files of [['in'], ['in', 'view.arrow']]) {
        await sort('k', { files, out });
        expect(await ask(`read_table('${out}').to_pylist()`)).toEqual(rows.slice(2 - files.length));
        expect(
          await ask(
            `WRITERS['Polars'].see('${out}')['v'][1] == WRITERS['DuckDB'].see('${out}')['v'][1]`,
          ),
        ).toBe(true);
      }
    }
  });

  test.for([
    [
      'pa.array([1], pa.int32())',
      'pa.array([1])',
      /'v' is Int64 in .*1.parquet, but Int32 in .*0.parquet/,
    ],
    [
      'pa.array([1], pa.decimal128(4, 2))',
      'pa.array([1], pa.decimal128(5, 0))',
      /decimal\(5, 0\) in .*, but decimal\(4, 2\) in/,
    ],
    [
      "pa.array([b'a' * 16], pa.uuid())",
      "pa.array([b'a' * 16], pa.binary(16))",
      /but FixedSizeBinary\[16\] \(arrow.uuid\)/,
    ],
    [
      "pa.array([1], pa.timestamp('us', 'UTC'))",
      "pa.array([1], pa.timestamp('us'))",
      /'v' is Timestamp/,
    ],
    ...[`pa.DictionaryArray.from_arrays([0], ['a', 'b'], ordered=True)`].map((first) => [
      first,
      first.replace("'a', 'b'", "'b', 'a'"),
      /'v' of .*has ordered categories/,
    ]),
  ])('are refused if a column is %s and %s', async ([first, second, message]) => {
    const { sort } = await scene(
      `for i, v in enumerate([${first}, ${second}]): pq.write_table(pa.table({'k': [i], 'v': v}), f'{i}.parquet')`,
    );
    const files = ['0.parquet', '1.parquet'];
    await expect(sort('k', { files })).rejects.toThrow(message);
    expect((await sort('k', { files, columns: ['k'] })).rows).toBe(2);
  });

  test('are not held up by those without rows', async () => {
    const { sort, ask } = await scene(`
      os.mkdir('in')
      for i, part in enumerate([{}, {'k': [], 'v': []}, {'k': [2, 1], 'v': ['b', 'a']}]):
          pd.DataFrame(part).to_parquet(f'in/{i}.parquet')`);
    const columns = `read_table('out.parquet').to_pydict()`;
    await sort('k', { files: 'in' });
    expect(await ask(columns)).toEqual({ k: [1, 2], v: ['a', 'b'] });
    await sort('k', { files: ['in/0.parquet', 'in/1.parquet'] });
    expect(await ask(columns)).toEqual({ k: [], v: [] });
    await expect(
      sort('k', { files: ['in/0.parquet', 'in/2.parquet'], out: 'in/0.parquet' }),
    ).rejects.toThrow(/it is the input/);
  });

  test('get codes that are wide enough for all their categories', async () => {
    const { sort, ask } = await scene(`
      for i in range(2): pd.DataFrame({'c': pd.Categorical([f'{i}-{j:03}' for j in range(100)])}).to_parquet(f'{i}.parquet')`);
    for (const out of ['out.parquet', 'out.arrow']) {
      await sort('c', { files: ['1.parquet', '0.parquet'], out });
      expect(
        await ask(
          `c = read_table('${out}').to_pandas()['c']; [len(c.cat.categories), c[0], c[199]]`,
        ),
      ).toEqual([200, '0-000', '1-099']);
    }
  });

  test("in pyarrow's partitions give what pyarrow reads there", async () => {
    const { sort, ask } = await scene(`
      table = pa.table({'k': [3, 2, 1], 'year': [2024, -5, None], 'place': ['a/b =é', '007', None]})
      pq.write_to_dataset(table, 'in', partition_cols=['year', 'place'])`);
    await sort('k', { files: 'in' });
    expect(await ask(`read_table('out.parquet').equals(table.sort_by('k'))`)).toBe(true);
  });

  test("lose GeoParquet's box where it is no longer true, and must share their coordinates", async () => {
    const { sort, ask } = await scene(`
      for i, shape in enumerate(['POINT(1 1)', 'LINESTRING(50 50, 60 60)']):
          duckdb.sql(f"SELECT {i} AS k, '{shape}'::GEOMETRY AS g").write_parquet(f'{i}.parquet')
      other = pq.read_table('1.parquet')
      geo = json.loads(pq.read_metadata('1.parquet').metadata[b'geo'])
      geo['columns']['g']['crs'] = {'id': {'authority': 'EPSG', 'code': 3857}}
      pq.write_table(other.replace_schema_metadata({'geo': json.dumps(geo)}), '2.parquet')`);
    const geo = `json.loads(pq.read_metadata('out.parquet').metadata[b'geo'])['columns']['g']`;
    await sort('k', { files: '0.parquet' });
    expect(await ask(geo)).toEqual({
      encoding: 'WKB',
      geometry_types: ['Point'],
      bbox: [1, 1, 1, 1],
    });
    await sort('k', { files: ['0.parquet', '1.parquet'] });
    expect(await ask(geo)).toEqual({ encoding: 'WKB', geometry_types: ['Point', 'LineString'] });
    await expect(sort('k', { files: ['0.parquet', '2.parquet'] })).rejects.toThrow(
      /coordinate system .* 'g'/,
    );
  });

  test("keep Spark's own schema true", async () => {
    const key = 'org.apache.spark.sql.parquet.row.metadata';
    const { sort, ask } = await scene(`
      fields = [{'name': n, 'type': 'long', 'nullable': True, 'metadata': {'comment': n}} for n in 'kv']
      os.makedirs('in/day=1')
      table = pa.table({'k': [1], 'v': [2]}, metadata={'${key}': json.dumps({'type': 'struct', 'fields': fields})})
      pq.write_table(table, 'in/day=1/0.parquet')`);
    await sort('k', { files: 'in', columns: ['day', 'v'] });
    expect(
      await ask(`json.loads(pq.read_metadata('out.parquet').metadata[b'${key}'])['fields']`),
    ).toEqual([
      { name: 'day', type: 'long', nullable: true, metadata: {} },
      { name: 'v', type: 'long', nullable: true, metadata: { comment: 'v' } },
    ]);
  });
});
