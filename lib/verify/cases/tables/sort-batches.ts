import { tmpdir } from 'node:os';

import type { RecordBatch, Table } from 'apache-arrow';

import { DEVICE, faster, ours, within, type Operation } from '../common/index.js';
import { ON_FLIGHTS, sortTable } from './sort-table.js';
import {
  adapter,
  arrow,
  columnsOf,
  fixedTable,
  flightsTable,
  requireSorted,
  tableAround,
  type Key,
  type TableInput,
} from './tables.js';

type Args = [batches: TableInput, by: Key[], options: object];

const COLUMNS = ['date', 'delay', 'distance', 'origin', 'destination'];
const BY: Key[] = ['name', { column: 'x', descending: true }];

/** With a tenth of the table's size as the limit. */
function spilling(input: TableInput, by: Key[]): Args {
  const bytes = input.table.data.reduce((sum, { byteLength }) => sum + byteLength, 0);
  return [input, by, { device: DEVICE, memoryBytes: Math.ceil(bytes / 10) }];
}

const inMemory = ours('sortTable', {
  op: 'sortTable',
  args: async () => [await flightsTable(COLUMNS), ['origin', 'delay'], { device: DEVICE }],
});

export const sortBatches: Operation<Args> = {
  async call(batches: Table, by: Key[], options: object) {
    const sorted: RecordBatch[] = [];
    for await (const batch of (await adapter()).sortBatches(batches, by, options))
      sorted.push(batch);
    return new (await arrow()).Table(sorted);
  },
  onHost: true,
  async *examples() {
    const { signal } = new AbortController();
    yield [
      await fixedTable(6),
      BY,
      { device: DEVICE, memoryBytes: 2 ** 20, spillDirectory: tmpdir(), onProgress() {}, signal },
    ];
  },
  reference: (batches, by, options) => sortTable.reference(batches, by, options),
  read: columnsOf,
  // Within the default limit, since the doctor must work where it can write no file.
  async *checks() {
    yield { args: [await fixedTable(1001), BY, { device: DEVICE }] };
  },

  bench: {
    args: async (x) => spilling(await tableAround(x), ['x']),
    verify: (answer, table, by) => requireSorted(answer, table, by),
    jobs: [
      {
        ...ON_FLIGHTS,
        variant: 'by origin and delay, a tenth in memory',
        args: async () => spilling(await flightsTable(COLUMNS), ['origin', 'delay']),
        targets: [within(3, inMemory), faster(1, 'duckdb')],
      },
    ],
  },
};
