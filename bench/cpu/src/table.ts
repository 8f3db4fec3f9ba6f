import assert from 'node:assert/strict';

import { tableFromIPC } from 'apache-arrow';

import { argsortTable } from '../../../dist/adapters/arrow/index.js';
import { setThreads } from '../../../dist/index.js';
import type { Bench } from './bench.js';
import { FLIGHTS } from './data.js';
import { measure } from './measure.js';

/** Each has the table in its own format already, and keeps its result in that. */
export async function table(bench: Bench): Promise<void> {
  const { default: pl } = await import('nodejs-polars');
  const frame = pl.readParquet(FLIGHTS).select('origin', 'delay').rechunk();
  const flights = tableFromIPC(frame.writeIPC());
  const ours = (): Promise<Int32Array> =>
    argsortTable(flights, ['origin', 'delay'], { device: 'cpu' });

  const instance = await (await import('@duckdb/node-api')).DuckDBInstance.create();
  const connection = await instance.connect();
  await connection.run('CREATE TABLE t AS SELECT origin, delay FROM read_parquet($1)', [FLIGHTS]);
  const query = 'SELECT rowid FROM t ORDER BY origin, delay';
  // Millions of BigInts, kept alive, would slow every garbage collection that follows.
  const stable = await connection
    .run(`${query}, rowid`)
    .then((result) => result.getColumns())
    .then(([rows]) => Int32Array.from(rows!, Number));
  assert(
    (await ours()).every((row, i) => row === stable[i]),
    'hipsort gave a wrong order',
  );

  setThreads(bench.threads);
  const us = await measure(ours);
  const peers = {
    duckdb: await measure(async () => (await connection.run(query)).closeSync()),
    polars: await measure(() =>
      frame.lazy().withRowIndex('i').sort(['origin', 'delay']).select('i').collectSync(),
    ),
  };
  instance.closeSync();
  const size = { rows: 1, width: flights.numRows, k: flights.numRows, threads: bench.threads };
  bench.add(
    { op: 'argsortTable', dtype: 'rows', data: 'flights by origin, delay', ...size, us, peers },
    { duckdb: 1.5, polars: 1.5 },
  );
}
