// Every call on tables of random schemas: the right rows, in a table that Arrow can write.
import fc from 'fast-check';
import { expect, test } from 'vitest';

import { sortTable, takeTable, topkTable } from '../../../lib/tables/index.js';
import { range } from '../../support/data.js';
import { underSlowTool } from '../../support/devices.js';
import { randomTable } from '../../support/random-tables.js';
import { referenceRows, referenceTopk, rowsOf, throughIPC } from '../../support/tables.js';

const numRuns = Number(process.env.HIPSORT_TEST_SCHEMAS ?? (underSlowTool ? 20 : 100));

test('any schema comes through every call, and can be written afterwards', async () => {
  const check = async (seed) => {
    const { table, keys, below } = randomTable(seed);
    const rows = rowsOf(table);
    const expectRows = (result, wanted) => {
      const picked = wanted.map((row) => rows[row]);
      expect(rowsOf(result)).toEqual(picked);
      const read = throughIPC(result, below(2) ? 'stream' : 'file');
      expect(rowsOf(read)).toEqual(picked);
      expect(String(read.schema)).toBe(String(table.schema));
    };
    const [by, groupBy, k] = [keys(3), keys(2), below(6)];
    const indices = range(table.numRows && below(30)).map(() => below(table.numRows));

    expectRows(await sortTable(table, by), referenceRows(table, by));
    expectRows(await takeTable(table, indices), indices);
    expectRows(await topkTable(table, k, by), referenceTopk(table, k, by));
    const ofGroups = referenceTopk(table, k, by, groupBy);
    expectRows(await topkTable(table, k, by, { groupBy }), ofGroups);
    const batches = table.batches.length > 0 ? table.batches : [table];
    expectRows(await topkTable(batches, k, by, { groupBy }), ofGroups);
  };
  await fc.assert(fc.asyncProperty(fc.nat(), check), { numRuns, endOnFailure: true });
});
