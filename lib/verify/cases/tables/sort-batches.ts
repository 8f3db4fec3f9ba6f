import type { RecordBatch, Table } from 'apache-arrow';

import { DEVICE } from '../../inputs.js';
import type { OperationSpec } from '../../operation.js';
import { columnsOf, type KeyOption, type TableInput } from '../../reference/tables.js';
import { sortTable } from './sort-table.js';
import { arrow, fixedTable, requireSorted, tableAround, tablesModule } from './tables.js';

type Args = [batches: TableInput, by: KeyOption[], options: object];

const BY: KeyOption[] = ['name', { column: 'x', descending: true }];

/** With a tenth of the table's size as the limit. */
export function spilling(input: TableInput, by: KeyOption[]): Args {
  const bytes = input.table.data.reduce((sum, { byteLength }) => sum + byteLength, 0);
  return [input, by, { device: DEVICE, memoryBytes: Math.ceil(bytes / 10) }];
}

export const sortBatches: OperationSpec<Args> = {
  async call(batches: Table, by: KeyOption[], options: object) {
    const sorted: RecordBatch[] = [];
    for await (const batch of (await tablesModule()).sortBatches(batches, by, options))
      sorted.push(batch);
    return new (await arrow()).Table(sorted);
  },
  onHost: true,
  reference: (batches, by, options) => sortTable.reference(batches, by, options),
  read: columnsOf,
  // Within the default limit, since the doctor must work where it can write no file.
  async *checks() {
    yield { args: [await fixedTable(1001), BY, { device: DEVICE }] };
  },

  bench: {
    args: async (x) => spilling(await tableAround(x), ['x']),
    verify: (answer, table, by) => requireSorted(answer, table, by),
  },
};
