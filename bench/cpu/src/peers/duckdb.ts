import duckdb, {
  BIGINT,
  DOUBLE,
  DuckDBDataChunk,
  DuckDBInstance,
  FLOAT,
  type DuckDBConnection,
} from '@duckdb/node-api';

import { runWithin, SPILL_FOLDER } from '../duckdb-limit.js';
import { FLIGHTS_FILE } from '../flights.js';
import {
  plainColumn,
  type KeyOption,
  type TableInput,
  type Calls,
  type Column,
  type Contender,
  type Setting,
  type Tensor,
} from '../harness.js';

const CHUNK_ROWS = 2048;

export const version = duckdb.version();

/** Makes the table `t`. */
type Load = (connection: DuckDBConnection) => Promise<unknown>;

/** `t` has the one column `x`. */
function loadColumn(x: Column): Load {
  const type = x instanceof BigInt64Array ? BIGINT : x instanceof Float32Array ? FLOAT : DOUBLE;
  return async (connection) => {
    await connection.run(`CREATE TABLE t (x ${type.toString()})`);
    const appender = await connection.createAppender('t');
    for (let first = 0; first < x.length; first += CHUNK_ROWS) {
      const chunk = DuckDBDataChunk.create([type]);
      chunk.setColumns([[...x.subarray(first, first + CHUNK_ROWS)]]);
      appender.appendDataChunk(chunk);
    }
    appender.closeSync();
  };
}

/** The timed result stays in DuckDB's own format. `check` says what its first column is, or gives the result. */
async function query(
  load: Load,
  sql: string,
  { threads }: Setting,
  check: 'indices' | 'result' | ((connection: DuckDBConnection) => unknown),
): Promise<Contender> {
  const instance = await DuckDBInstance.create(undefined, {
    threads: String(threads),
    ...SPILL_FOLDER,
  });
  const connection = await instance.connect();
  await load(connection);
  return {
    run: async () => (await connection.run(sql)).closeSync(),
    ...(typeof check === 'function'
      ? { result: () => check(connection) }
      : { [check]: async () => (await (await connection.run(sql)).getColumns())[0] }),
    dispose() {
      connection.closeSync();
      instance.closeSync();
    },
  };
}

function onColumn(
  x: Tensor,
  options: object,
  sql: string,
  setting: Setting,
): Promise<Contender> | undefined {
  const column = plainColumn(x, options);
  return (
    column && query(loadColumn(column), sql, setting, sql.includes('rowid') ? 'indices' : 'result')
  );
}

/** Only the flights are a table that it can load. */
async function onFlights(
  { names }: TableInput,
  by: KeyOption[],
  select: string,
  setting: Setting,
  memoryBytes?: number,
): Promise<Contender | undefined> {
  if (!setting.data.startsWith('flights')) return undefined;
  const source = `CREATE TABLE t AS SELECT ${names.join()} FROM read_parquet($1)`;
  const order = by.map((key) =>
    typeof key === 'string' ? key : `${key.column} ${key.descending ? 'DESC' : 'ASC'}`,
  );
  const limit = setting.k === null ? '' : `LIMIT ${setting.k}`;
  const sql = (list = select, ...more: string[]): string =>
    `SELECT ${list} FROM t ORDER BY ${[...order, ...more].join()} ${limit}`;
  // Its order is stable only with the row number as a last key, which the timed query is spared.
  return query(
    async (connection) => {
      await connection.run(source, [FLIGHTS_FILE]);
      if (!memoryBytes) return;
      await runWithin(connection, sql(), memoryBytes);
    },
    sql(),
    setting,
    async (connection) => {
      const [memory] = await (
        await connection.run("SELECT current_setting('memory_limit')")
      ).getColumns();
      await connection.run('RESET memory_limit'); // One more key may need more.
      const checked = sql(select === '*' ? 'distance' : select, 'rowid');
      const { rowid, distance } = await (await connection.run(checked)).getColumnsObject();
      await connection.run(`SET memory_limit = '${memory![0] as string}'`);
      return rowid ?? { distance };
    },
  );
}

export const CALLS: Calls = {
  argsortTable: ([table, by]: [TableInput, KeyOption[]], setting) =>
    onFlights(table, by, 'rowid', setting),
  sortTable: ([table, by]: [TableInput, KeyOption[]], setting) =>
    onFlights(table, by, '*', setting),
  sortBatches: (
    [table, by, { memoryBytes }]: [TableInput, KeyOption[], { memoryBytes: number }],
    setting,
  ) => onFlights(table, by, '*', setting, memoryBytes),
  topkTable: ([table, , by]: [TableInput, number, KeyOption[]], setting) =>
    onFlights(table, by, '*', setting),
  // Only the job with quantiles. The origins are codes here too.
  groupBy(_: unknown, setting) {
    if (setting.data !== 'flights delay') return undefined;
    const load: Load = async (connection) => {
      await connection.run('CREATE TABLE t AS SELECT origin, delay FROM read_parquet($1)', [
        FLIGHTS_FILE,
      ]);
      await connection.run(`CREATE TYPE airport AS ENUM (SELECT DISTINCT origin FROM t ORDER BY origin);
        ALTER TABLE t ALTER origin TYPE airport`);
    };
    const tails = 'unnest(quantile_cont(delay, [0.5, 0.9, 0.99]))';
    return query(load, `SELECT ${tails} FROM t GROUP BY origin ORDER BY origin`, setting, 'result');
  },
  argsort: ([x, options]: [Tensor, object], setting) =>
    onColumn(x, options, 'SELECT rowid FROM t ORDER BY x', setting),
  sort: ([x, options]: [Tensor, object], setting) =>
    onColumn(x, options, 'SELECT x FROM t ORDER BY x', setting),
  topk: ([x, k, options]: [Tensor, number, object], setting) =>
    onColumn(x, options, `SELECT rowid FROM t ORDER BY x DESC LIMIT ${k}`, setting),
};
