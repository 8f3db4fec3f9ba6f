import { spilling } from '../../lib/verify/cases/tables/sort-batches.js';
import { arrow } from '../../lib/verify/cases/tables/tables.js';
import { shuffledRows } from '../../lib/verify/cases/tables/take-table.js';
import { DEVICE, type Tensor } from '../../lib/verify/inputs.js';
import type { Arguments } from '../../lib/verify/operation.js';
import { generate } from '../../lib/verify/patterns.js';
import { positions } from '../../lib/verify/reference/order.js';
import { TableInput } from '../../lib/verify/reference/tables.js';
import { flightsTable, ON_DELAYS } from '../flights.js';
import type { Job, Jobs, Script } from '../job.js';
import { faster } from '../targets.js';

const options = { device: DEVICE };
const ALL_COLUMNS = ['date', 'delay', 'distance', 'origin', 'destination'];
const BY_ORIGIN = ['origin', 'delay'];
const ON_FLIGHTS = { ...ON_DELAYS, data: 'flights' } as const;

function flightsByOrigin(columns: string[], batchRows?: number): Job {
  return {
    ...ON_FLIGHTS,
    variant: `by origin and delay${batchRows ? `, in batches of ${batchRows}` : ''}`,
    args: async () => [await flightsTable(columns, batchRows), BY_ORIGIN, options],
  };
}

async function distinctStrings({ length }: Tensor): Promise<Arguments> {
  const { Table, Utf8, vectorFromArray } = await arrow();
  const strings = Array.from({ length }, () => Math.random().toString(36).slice(2));
  return [new TableInput(new Table({ x: vectorFromArray(strings, new Utf8()) })), ['x'], options];
}

/** The order takes a GPU next to no time, so moving the columns is most of this job. */
async function fourColumns({ values, length }: Tensor): Promise<Arguments> {
  const table = (await arrow()).tableFromArrays({
    x: values,
    row: positions(length),
    price: generate('normal', 'float64', 1, length),
    time: generate('normal', 'int64', 1, length),
  });
  return [new TableInput(table), ['x'], options];
}

const toSorted: Script = {
  name: 'toSorted',
  run: ({ columns }: TableInput) => (columns.x as string[]).toSorted(),
};

export const TABLE_JOBS: Jobs = {
  argsortTable: [
    { ...flightsByOrigin(BY_ORIGIN), peers: ['duckdb', 'polars'] },
    {
      on: 'cpu',
      width: 300_000,
      variant: 'distinct strings',
      args: distinctStrings,
      peers: [toSorted],
    },
  ],
  sortTable: [
    { ...flightsByOrigin(ALL_COLUMNS), targets: [faster(1.5, 'duckdb')] },
    flightsByOrigin(ALL_COLUMNS, 1024),
    { width: 2 ** 24, variant: 'four numeric columns', args: fourColumns },
  ],
  topkTable: [
    {
      ...ON_FLIGHTS,
      k: 100,
      variant: 'by delay and distance',
      args: async (_, { k }) => [
        await flightsTable(ALL_COLUMNS),
        k,
        [{ column: 'delay', descending: true }, 'distance'],
        options,
      ],
      peers: ['duckdb'],
    },
  ],
  takeTable: [
    {
      ...ON_FLIGHTS,
      variant: 'at random',
      args: async (x) => [await flightsTable(['delay', 'origin']), shuffledRows(x), {}],
    },
  ],
  sortBatches: [
    {
      ...ON_FLIGHTS,
      variant: 'by origin and delay, a tenth in memory',
      args: async () => spilling(await flightsTable(ALL_COLUMNS), BY_ORIGIN),
      peers: ['duckdb'],
    },
  ],
  uploadColumn: [{ width: 2 ** 22 }],
};
