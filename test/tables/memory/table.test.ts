// Tables that are odd or corrupt, or that come from elsewhere.
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';

import * as arrow from 'apache-arrow';
import { describe, expect, test } from 'vitest';

import { argsortTable, sortTable, takeTable, topkTable } from '../../../lib/tables/index.js';
import { root } from '../../support/child.js';
import { range } from '../../support/data.js';
import { item, refusal, rowsOf, throughIPC, utf8 } from '../../support/tables.js';

const { Field, makeData, makeVector, Table, vectorFromArray } = arrow;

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
