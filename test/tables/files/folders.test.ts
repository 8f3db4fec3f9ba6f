import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import * as arrow from 'apache-arrow';
import { expect, test } from 'vitest';

import { sortFiles } from '../../../lib/tables/index.js';
import { batchOf, newFolder, readBatches, rowsOfBatches } from '../../support/batches.js';
import { runCommand } from '../../support/child.js';

/** Each file gets one row, whose `k` is its place in the list. */
function setUp(names) {
  const folder = newFolder();
  const at = (name) => join(folder, name);
  names.forEach((name, k) => {
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(
      at(name),
      arrow.tableToIPC(new arrow.Table(batchOf({ k: [[k], new arrow.Int32()] }))),
    );
  });
  const rowsIn = (name) => rowsOfBatches(readBatches(at(name)));
  async function sorted(paths, { by = 'k', out = 'out.arrow', ...options } = {}) {
    await sortFiles(paths.map(at), by, { out: at(out), ...options });
    return rowsIn(out);
  }
  return { at, sorted, rowsIn };
}

test('a folder is searched to any depth, without hidden names and the output', async () => {
  const { sorted } = setUp(['in/a', 'in/b/c/d', 'in/_tmp/x', 'in/b/.x', 'in/b/out.arrow']);
  expect(await sorted(['in'], { out: 'in/b/out.arrow' })).toEqual([{ k: 0 }, { k: 1 }]);
});

test.skipIf(process.platform === 'win32')(
  'a link to a folder is followed, but not in a circle',
  async () => {
    const { at, sorted } = setUp(['in/a', 'other/b']);
    symlinkSync(at('other'), at('in/link'));
    symlinkSync(at('in'), at('other/back'));
    expect(await sorted(['in'])).toEqual([{ k: 0 }, { k: 1 }]);
  },
);

test.for([
  ['Delta', ['t/day=1/a', 't/_delta_log/0.json'], 't/day=1'],
  ['Iceberg', ['t/data/a', 't/metadata/v1.metadata.json'], 't/data'],
])('a %s table is refused, from above and from within', async ([kind, names, inner]) => {
  const { sorted } = setUp(names);
  for (const folder of ['.', 't', inner])
    await expect(sorted([folder])).rejects.toThrow(`${kind} table`);
  expect(await sorted([names[0]])).toMatchObject([{ k: 0 }]);
});

test("partitions are those below a named folder, and those in a named file's path", async () => {
  const names = ['top=x/day=b/p', 'top=x/day=a/p'];
  const { sorted } = setUp(names);
  expect(await sorted(['top=x'], { by: 'day' })).toEqual([
    { k: 1, day: 'a' },
    { k: 0, day: 'b' },
  ]);
  expect(await sorted(names)).toEqual([
    { k: 0, top: 'x', day: 'b' },
    { k: 1, top: 'x', day: 'a' },
  ]);
  expect(await sorted(names, { partitions: false })).toEqual([{ k: 0 }, { k: 1 }]);
});

test.for([
  [
    ['-9223372036854775808', '__HIVE_DEFAULT_PARTITION__'],
    [-(2n ** 63n), null],
  ],
  [
    ['1', '9223372036854775808'],
    ['1', '9223372036854775808'],
  ],
  [
    ['7', '007'],
    ['7', '007'],
  ],
  [
    ['0', '-0'],
    ['0', '-0'],
  ],
  [
    ['a%2Fb+%C3%A9', '', '100%'],
    ['a/b+é', '', '100%'],
  ],
])('the partition values %j', async ([texts, values]) => {
  const { sorted } = setUp(texts.map((text) => `in/v=${text}/p`));
  expect((await sorted(['in'])).map(({ v }) => v)).toEqual(values);
});

test("a file's own column wins over a partition, and a missing partition is refused", async () => {
  const { sorted } = setUp(['in/k=9/p', 'odd/p', 'odd/day=1/p']);
  expect(await sorted(['in'])).toEqual([{ k: 0 }]);
  await expect(sorted(['odd'])).rejects.toThrow(/the column 'day' is missing/);
});

test('the command chooses columns, and turns partitions off', () => {
  const { at, rowsIn } = setUp(['in/a,b=y/p', 'in/a,b=x/p']);
  const sort = (...flags) =>
    runCommand(['sort', at('in'), '--by', 'k:desc', '--out', at('out.arrow'), '--quiet', ...flags]);
  expect(sort('--columns', String.raw`a\,b`).status).toBe(0);
  expect(rowsIn('out.arrow')).toEqual([{ 'a,b': 'x' }, { 'a,b': 'y' }]);
  expect(sort('--columns', String.raw`a\,b`, '--no-partitions').stderr).toMatch(
    /--columns has 'a,b', but .* has no column/,
  );
});
