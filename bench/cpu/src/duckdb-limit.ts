import { tmpdir } from 'node:os';
import { join } from 'node:path';

import type { DuckDBConnection } from '@duckdb/node-api';

/**
 * Runs a query under a memory limit, and gives the limit that it took. DuckDB runs out of memory under
 * the smallest ones, and then gets twice as much.
 */
export async function runWithin(
  connection: DuckDBConnection,
  sql: string,
  bytes: number,
): Promise<number> {
  await connection.run(`SET memory_limit = '${bytes}B'`);
  try {
    (await connection.run(sql)).closeSync();
    return bytes;
  } catch (error) {
    if (!String(error).includes('Out of Memory')) throw error;
    return runWithin(connection, sql, 2 * bytes);
  }
}

export const SPILL_FOLDER = { temp_directory: join(tmpdir(), `hipsort-duckdb-${process.pid}`) };
