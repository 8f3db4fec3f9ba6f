import type { Table } from 'apache-arrow';

import {
  DEVICE,
  faster,
  FLIGHTS,
  ours,
  within,
  type Job,
  type Operation,
  type Script,
} from '../common/index.js';
import { FOUR_COLUMNS } from './four-columns.js';
import {
  adapter,
  arrow,
  columnsOf,
  fixedTable,
  flightsTable,
  orderOf,
  requireOrder,
  requireSorted,
  rowsOf,
  tableAround,
  TableInput,
  type Key,
} from './tables.js';

type Args = [table: TableInput, by: Key[], options: object];

const options = { device: DEVICE };
const BY: Key[] = ['name', { column: 'x', descending: true, nulls: 'first' }];
const ALL_COLUMNS = ['date', 'delay', 'distance', 'origin', 'destination'];
export const ON_FLIGHTS = {
  on: 'cpu',
  width: FLIGHTS,
  dtype: 'int64',
  data: 'flights',
} as const;

function flightsByOrigin(columns: string[], batchRows?: number): Job<Args> {
  return {
    ...ON_FLIGHTS,
    variant: `by origin and delay${batchRows ? `, in batches of ${batchRows}` : ''}`,
    args: async () => [await flightsTable(columns, batchRows), ['origin', 'delay'], options],
  };
}

async function distinctStrings(count: number): Promise<TableInput> {
  const { Table, Utf8, vectorFromArray } = await arrow();
  const strings = Array.from({ length: count }, () => Math.random().toString(36).slice(2));
  return new TableInput(new Table({ x: vectorFromArray(strings, new Utf8()) }));
}

const toSorted: Script = {
  name: 'toSorted',
  run: ({ columns }: TableInput) => (columns.x as string[]).toSorted(),
};

export const argsortTable: Operation<Args> = {
  call: async (table: Table, by: Key[], own: object) =>
    (await adapter()).argsortTable(table, by, own),
  onHost: true,
  async *examples() {
    yield [await fixedTable(6), BY, { ...options, signal: new AbortController().signal }];
  },
  reference: orderOf,
  async *checks() {
    yield { args: [await fixedTable(1001), BY, options] };
  },

  bench: {
    args: async (x) => [await tableAround(x), ['x'], options],
    verify: ({ result }, table, by) => requireOrder(result!.values as Int32Array, table, by),
    jobs: [
      {
        ...flightsByOrigin(['origin', 'delay']),
        targets: [faster(1.5, 'duckdb'), faster(1.5, 'polars')],
      },
      {
        on: 'cpu',
        width: 300_000,
        variant: 'distinct strings',
        args: async (x) => [await distinctStrings(x.length), ['x'], options],
        targets: [faster(3, toSorted)],
      },
    ],
  },
};

export const sortTable: Operation<Args> = {
  ...argsortTable,
  call: async (table: Table, by: Key[], own: object) => (await adapter()).sortTable(table, by, own),
  reference: (table, by) => rowsOf(table, orderOf(table, by)),
  read: columnsOf,

  bench: {
    ...argsortTable.bench,
    verify: (answer, table, by) => requireSorted(answer, table, by),
    jobs: [
      { ...flightsByOrigin(ALL_COLUMNS), targets: [faster(1.5, 'duckdb')] },
      {
        ...flightsByOrigin(ALL_COLUMNS, 1024),
        targets: [within(1.5, ours('one batch', flightsByOrigin(ALL_COLUMNS)))],
      },
      FOUR_COLUMNS,
    ],
  },
};

export const topkTable: Operation<[table: TableInput, k: number, by: Key[], options: object]> = {
  call: async (table: Table, k: number, by: Key[], own: object) =>
    (await adapter()).topkTable(table, k, by, own),
  onHost: true,
  async *examples() {
    yield [await fixedTable(6), 2, BY.slice(1), { ...options, groupBy: ['name'] }];
  },
  reference: (table, k, by) => rowsOf(table, orderOf(table, by).subarray(0, k)),
  read: columnsOf,
  async *checks() {
    yield { args: [await fixedTable(1001), 50, BY, options] };
  },

  bench: {
    k: 50,
    args: async (x, { k }) => [await tableAround(x), k!, ['x'], options],
    verify: (answer, table, k, by) => requireSorted(answer, table, by, k),
    jobs: [
      {
        ...ON_FLIGHTS,
        k: 100,
        variant: 'by delay and distance',
        args: async (_, { k }) => [
          await flightsTable(ALL_COLUMNS),
          k!,
          [{ column: 'delay', descending: true }, 'distance'],
          options,
        ],
        targets: [faster(2, 'duckdb')],
      },
    ],
  },
};
