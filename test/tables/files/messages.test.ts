import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import * as arrow from 'apache-arrow';
import { expect, test } from 'vitest';

import { inFlags } from '../../../lib/cli/sort/messages.js';
import { keysFrom } from '../../../lib/cli/sort/flags.js';
import { sortFiles, sortTable, uploadColumn } from '../../../lib/tables/index.js';
import { newFolder } from '../../support/batches.js';

test.for([
  ['km/h', {}, /^--by has 'km', but .*write 'km\\\/h'$/],
  ['k/h', {}, /^--by leads into column 'k'.*write 'k\\\/h'$/],
  ['k,st.a', {}, /^--by has 'st.a', but .*write st\/a$/],
  ['st', {}, /can't be a key.* as in address\/city$/],
  ['k:codes', {}, /^--by has :codes, but column 'k'/],
  ['k', { rowGroupRows: 5 }, /^--row-group-rows needs Parquet/],
  ['k', { parts: 2 }, /^--parts needs --redis$/],
  ['k', { redis: 'env', spillDirectory: '.' }, /^with --redis, .* own --spill-dir$/],
])(
  'the command words the error of --by %s and %j in its own terms',
  async ([flag, options, message]) => {
    const folder = newFolder();
    const [path, out] = [join(folder, 'in.arrow'), join(folder, 'out.arrow')];
    writeFileSync(path, arrow.tableToIPC(arrow.tableFromJSON([{ k: 1, 'km/h': 2, st: { a: 3 } }])));
    const by = keysFrom([flag]);
    const error = await sortFiles(path, by, { out, ...options }).catch((own) => inFlags(own, by));
    expect(error.message).toMatch(message);
  },
);

test('a table without columns is called that', async () => {
  await expect(sortTable(new arrow.Table(), 'k')).rejects.toThrow(/it has no columns$/);
});

test('a decimal is shown with its precision and scale', async () => {
  const vector = arrow.vectorFromArray([null], new arrow.Decimal(2, 4, 128));
  await expect(uploadColumn(vector)).rejects.toThrow('type decimal(4, 2),');
});
