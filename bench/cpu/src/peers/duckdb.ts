import { BIGINT, DOUBLE, DuckDBDataChunk, DuckDBInstance, FLOAT } from '@duckdb/node-api';

import { dtypeOf } from '../data.js';
import type { Contender } from '../job.js';
import { measure } from '../measure.js';

const TYPES = { float32: FLOAT, float64: DOUBLE, int64: BIGINT };
const CHUNK_ROWS = 2048;

export const time: Contender = async ({ op, x, k }) => {
  const instance = await DuckDBInstance.create();
  const connection = await instance.connect();
  const type = TYPES[dtypeOf(x)];
  await connection.run(`CREATE TABLE t (x ${type.toString()})`);
  const appender = await connection.createAppender('t');
  for (let first = 0; first < x.length; first += CHUNK_ROWS) {
    const chunk = DuckDBDataChunk.create([type]);
    chunk.setColumns([[...x.subarray(first, first + CHUNK_ROWS)]]);
    appender.appendDataChunk(chunk);
  }
  appender.closeSync();

  const query = {
    topk: `SELECT rowid FROM t ORDER BY x DESC LIMIT ${k}`,
    sort: 'SELECT x FROM t ORDER BY x',
    argsort: 'SELECT rowid FROM t ORDER BY x',
  }[op];
  // The timed result stays in DuckDB's own format.
  const us = await measure(async () => (await connection.run(query)).closeSync());
  const [result] = await (await connection.run(query)).getColumns();
  connection.closeSync();
  instance.closeSync();
  return { us, result: result as (number | bigint)[] };
};
