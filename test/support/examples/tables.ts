import { tmpdir } from 'node:os';

import { fixedTable } from '../../../lib/verify/cases/tables/tables.js';
import { ColumnInput } from '../../../lib/verify/cases/tables/upload-column.js';
import { DEVICE as device } from '../../../lib/verify/inputs.js';

const BY = ['name', { column: 'x', descending: true, nulls: 'first' }];
const { signal } = new AbortController();
const sorting = async () => [[await fixedTable(6), BY, { device, signal }]];

export const TABLE_EXAMPLES = {
  argsortTable: sorting,
  sortBatches: async () => [
    [
      await fixedTable(6),
      BY,
      { device, memoryBytes: 2 ** 20, spillDirectory: tmpdir(), onProgress() {}, signal },
    ],
  ],
  sortTable: sorting,
  takeTable: async () => [[await fixedTable(6), Int32Array.of(5, 0, 5), { signal }]],
  topkTable: async () => [[await fixedTable(6), 2, BY.slice(1), { device, groupBy: ['name'] }]],
  uploadColumn: async () => [[new ColumnInput(await fixedTable(6), 'name'), { device }]],
};
