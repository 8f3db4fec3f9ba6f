// Time and peak memory of sorts from files, with a tenth of the data as the limit. Each runs in a new
// process. The argument is how many copies of the flights to sort.
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const BY = ['origin', 'delay'];
const MB = 1e6;
/** What our process may take beyond its limit. */
const ALLOWANCE = 150 * MB;

interface Task {
  folder: string;
  copies: number;
  memoryBytes: number;
}

const adapter = () => import('../../../dist/tables/index.js');

/** Each gives the number of rows, and the limit that it ran under. */
const SORTS: Record<string, (task: Task) => Promise<[number, number]>> = {
  async 'sortBatches, from an Arrow file'({ folder, copies, memoryBytes }) {
    const { RecordBatchReader } = await import('apache-arrow');
    async function* batches() {
      for (let i = 0; i < copies; i++) {
        await using file = await open(join(folder, 'flights.arrow'));
        yield* await RecordBatchReader.from(file);
      }
    }
    let rows = 0;
    for await (const { numRows } of (await adapter()).sortBatches(batches(), BY, { memoryBytes }))
      rows += numRows;
    return [rows, memoryBytes];
  },

  async 'sortFiles, Parquet to Parquet'({ folder, copies, memoryBytes }) {
    const files = Array<string>(copies).fill(join(folder, 'flights.parquet'));
    const { rows } = await (
      await adapter()
    ).sortFiles(files, BY, { out: join(folder, 'out.parquet'), memoryBytes });
    return [rows, memoryBytes];
  },

  async 'DuckDB, Parquet to Parquet'({ folder, copies, memoryBytes }) {
    const { DuckDBInstance } = await import('@duckdb/node-api');
    const { runWithin, SPILL_FOLDER } = await import('./duckdb-limit.js');
    const instance = await DuckDBInstance.create(undefined, SPILL_FOLDER);
    const connection = await instance.connect();
    const files = Array<string>(copies).fill(`'${join(folder, 'flights.parquet')}'`);
    const out = join(folder, 'out.parquet');
    const sql = `COPY (FROM read_parquet([${files.join()}]) ORDER BY ${BY.join()}) TO '${out}'`;
    const limit = await runWithin(connection, sql, memoryBytes);
    const [rows] = await (await connection.run(`SELECT count(*) FROM '${out}'`)).getColumns();
    connection.closeSync();
    instance.closeSync();
    return [Number(rows![0]), limit];
  },
};

async function measure(name: string, task: Task): Promise<void> {
  const [rows, limit] = await SORTS[name]!(task);
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const over = 1024 * maxRSS - limit;
  const figures = [
    `${rows} rows`,
    `${process.uptime().toFixed(1)} s`,
    `${((userCPUTime + systemCPUTime) / 1e6).toFixed(1)} s of CPU`,
    `limit ${(limit / MB).toFixed(0)} MB`,
    `peak RSS ${((limit + over) / MB).toFixed(0)} MB`,
  ];
  if (name.startsWith('sortBatches'))
    figures.push(
      `within the limit plus ${ALLOWANCE / MB} MB: ${over <= ALLOWANCE ? 'met' : 'MISSED'}`,
    );
  // Tries that ran out of memory must not count against a peer.
  if (limit > task.memoryBytes) runApart(name, { ...task, memoryBytes: limit });
  else console.log(`${name}: ${figures.join(', ')}`);
}

function runApart(name: string, task: Task): void {
  execFileSync(process.execPath, [process.argv[1]!, name, JSON.stringify(task)], {
    stdio: 'inherit',
  });
}

// In a process of its own too, since a child's peak RSS starts at its parent's.
async function writeFlights(folder: string): Promise<void> {
  const { FLIGHTS_FILE } = await import('./flights.js');
  copyFileSync(FLIGHTS_FILE, join(folder, 'flights.parquet'));
  // The flights are in the order of their dates, so this only changes the format.
  await (await adapter()).sortFiles(FLIGHTS_FILE, 'date', { out: join(folder, 'flights.arrow') });
}

const [first = '1', given] = process.argv.slice(2);
if (first === 'write') {
  await writeFlights((JSON.parse(given!) as Task).folder);
} else if (given) {
  await measure(first, JSON.parse(given) as Task);
} else {
  const folder = mkdtempSync(join(tmpdir(), 'hipsort-bench-'));
  try {
    const copies = Number(first);
    runApart('write', { folder, copies, memoryBytes: 0 });
    const memoryBytes = Math.round((copies * statSync(join(folder, 'flights.arrow')).size) / 10);
    for (const name of Object.keys(SORTS)) runApart(name, { folder, copies, memoryBytes });
  } finally {
    rmSync(folder, { recursive: true });
  }
}
