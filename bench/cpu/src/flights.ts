// Reads three million real flights for the benchmark's jobs.
import { fileURLToPath } from 'node:url';

import { tableFromIPC, type Table } from 'apache-arrow';
import pl from 'nodejs-polars';

export const FLIGHTS_FILE = fileURLToPath(
  new URL('../../../node_modules/vega-datasets/data/flights-3m.parquet', import.meta.url),
);

export function frameOf(columns: readonly string[]): pl.DataFrame {
  return pl
    .readParquet(FLIGHTS_FILE)
    .select(...columns)
    .rechunk();
}

export function table(columns: readonly string[]): Table {
  return tableFromIPC(frameOf(columns).writeIPC());
}

export function integers(column: string): BigInt64Array {
  return frameOf([column]).getColumn(column).cast(pl.Int64).toTypedArray() as BigInt64Array;
}
