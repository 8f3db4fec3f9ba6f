import type { Table } from 'apache-arrow';

import { fixedNumbers, type Operation, type Tensor } from '../common/index.js';
import { ON_FLIGHTS } from './sort-table.js';
import {
  adapter,
  columnsOf,
  fixedTable,
  flightsTable,
  rowsOf,
  tableAround,
  type TableInput,
} from './tables.js';

/** A bare typed array, so that the floor doesn't take the indices for the input. */
function someRows({ length }: Pick<Tensor, 'length'>): Int32Array {
  return fixedNumbers('int32', [length], length).data as Int32Array;
}

export const takeTable: Operation<[table: TableInput, indices: Int32Array, options: object]> = {
  call: async (table: Table, indices: Int32Array, options: object) =>
    (await adapter()).takeTable(table, indices, options),
  onHost: true,
  async *examples() {
    yield [await fixedTable(6), Int32Array.of(5, 0, 5), { signal: new AbortController().signal }];
  },
  reference: rowsOf,
  read: columnsOf,
  async *checks(onGpu) {
    if (!onGpu) yield { args: [await fixedTable(1001), someRows({ length: 1001 }), {}] };
  },

  bench: {
    args: async (x) => [await tableAround(x), someRows(x), {}],
    jobs: [
      {
        ...ON_FLIGHTS,
        variant: 'at random',
        args: async (x) => [await flightsTable(['delay', 'origin']), someRows(x), {}],
      },
    ],
  },
};
