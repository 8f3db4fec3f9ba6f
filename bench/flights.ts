// Real data for the suite: three million flights, which a module of bench/cpu reads.
import { pathToFileURL } from 'node:url';

import type { Table } from 'apache-arrow';

import type { Case } from '../lib/cli/bench/report.js';
import { inPackage } from '../lib/runtime/package-path.js';
import { arrow } from '../lib/verify/cases/tables/tables.js';
import { Tensor } from '../lib/verify/inputs.js';
import { Unavailable } from '../lib/verify/operation.js';
import { TableInput } from '../lib/verify/reference/tables.js';

export const FLIGHTS = 3_000_000;

/** A job on the flights' delays. */
export const ON_DELAYS = {
  on: 'cpu',
  width: FLIGHTS,
  dtype: 'int64',
  data: 'flights delay',
} as const;

interface Reader {
  /** These columns, of date, delay, distance, origin and destination, in one batch. */
  table(columns: readonly string[]): Table;
  integers(column: string): BigInt64Array;
}

async function reader(): Promise<Reader> {
  try {
    return (await import(pathToFileURL(inPackage('bench/cpu/dist/flights.js')).href)) as Reader;
  } catch (error) {
    throw new Unavailable('the flights need bench/cpu to be installed and built', { cause: error });
  }
}

export function isFlights({ data }: Case): boolean {
  return /^flights( \w+)?$/.test(data);
}

export async function flightsColumn({ data, rows, width }: Case): Promise<Tensor> {
  const [, column = 'delay'] = data.split(' ');
  return new Tensor((await reader()).integers(column), [rows, width]);
}

/** The flights, in batches of `batchRows` if that is given. */
export async function flightsTable(
  columns: readonly string[],
  batchRows?: number,
): Promise<TableInput> {
  const whole = (await reader()).table(columns);
  if (!batchRows) return new TableInput(whole);
  const slices = Array.from({ length: Math.ceil(whole.numRows / batchRows) }, (_, i) =>
    whole.slice(i * batchRows, (i + 1) * batchRows),
  );
  return new TableInput(new (await arrow()).Table(slices.flatMap(({ batches }) => batches)));
}
