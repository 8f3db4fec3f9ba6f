import type { Table } from 'apache-arrow';

import { DEVICE } from '../../inputs.js';
import type { OperationSpec } from '../../operation.js';
import {
  columnsOf,
  orderOf,
  requireOrder,
  rowsOf,
  type KeyOption,
  type TableInput,
} from '../../reference/tables.js';
import { fixedTable, requireSorted, tableAround, tablesModule } from './tables.js';

type Args = [table: TableInput, by: KeyOption[], options: object];

const options = { device: DEVICE };
const BY: KeyOption[] = ['name', { column: 'x', descending: true, nulls: 'first' }];

export const argsortTable: OperationSpec<Args> = {
  call: async (table: Table, by: KeyOption[], own: object) =>
    (await tablesModule()).argsortTable(table, by, own),
  onHost: true,
  reference: orderOf,
  async *checks() {
    yield { args: [await fixedTable(1001), BY, options] };
  },

  bench: {
    args: async (x) => [await tableAround(x), ['x'], options],
    verify: ({ result }, table, by) => requireOrder(result!.values as Int32Array, table, by),
  },
};

export const sortTable: OperationSpec<Args> = {
  ...argsortTable,
  call: async (table: Table, by: KeyOption[], own: object) =>
    (await tablesModule()).sortTable(table, by, own),
  reference: (table, by) => rowsOf(table, orderOf(table, by)),
  read: columnsOf,

  bench: {
    ...argsortTable.bench,
    verify: (answer, table, by) => requireSorted(answer, table, by),
  },
};

export const topkTable: OperationSpec<
  [table: TableInput, k: number, by: KeyOption[], options: object]
> = {
  call: async (table: Table, k: number, by: KeyOption[], own: object) =>
    (await tablesModule()).topkTable(table, k, by, own),
  onHost: true,
  reference: (table, k, by) => rowsOf(table, orderOf(table, by).subarray(0, k)),
  read: columnsOf,
  async *checks() {
    yield { args: [await fixedTable(1001), 50, BY, options] };
  },

  bench: {
    k: 50,
    args: async (x, { k }) => [await tableAround(x), k!, ['x'], options],
    verify: (answer, table, k, by) => requireSorted(answer, table, by, k),
  },
};
