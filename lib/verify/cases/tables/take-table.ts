import type { Table } from 'apache-arrow';

import type { Tensor } from '../../inputs.js';
import type { OperationSpec } from '../../operation.js';
import { columnsOf, rowsOf, type TableInput } from '../../reference/tables.js';
import { fixedNumbers } from '../fixed.js';
import { fixedTable, tableAround, tablesModule } from './tables.js';

/** A bare typed array, so that the floor doesn't take the indices for the input. */
export function shuffledRows({ length }: Pick<Tensor, 'length'>): Int32Array {
  return fixedNumbers('int32', [length], length).data as Int32Array;
}

export const takeTable: OperationSpec<[table: TableInput, indices: Int32Array, options: object]> = {
  call: async (table: Table, indices: Int32Array, options: object) =>
    (await tablesModule()).takeTable(table, indices, options),
  onHost: true,
  reference: rowsOf,
  read: columnsOf,
  async *checks(onGpu) {
    if (!onGpu) yield { args: [await fixedTable(1001), shuffledRows({ length: 1001 }), {}] };
  },

  bench: {
    args: async (x) => [await tableAround(x), shuffledRows(x), {}],
  },
};
