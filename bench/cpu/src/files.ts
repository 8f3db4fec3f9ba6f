// Sorts of Parquet files beside DuckDB, and beside the codec alone. Each runs in a new process, as a command
// would, and its start counts. Arguments choose jobs by a part of their name. Inputs are kept in the folder
// that HIPSORT_BENCH_FILES names, if it is set.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, openAsBlob, rmSync, writeFileSync } from 'node:fs';
import { availableParallelism, tmpdir } from 'node:os';
import { join } from 'node:path';

const MB = 1e6;

interface Figures {
  seconds: number;
  cpuSeconds: number;
  peakBytes: number;
}

type Runner = 'hipsort' | 'hipsort on one thread' | 'DuckDB' | 'the codec alone';

interface Job {
  input: keyof typeof INPUTS;
  by: string[];
  limit?: number;
  memoryBytes?: number;
  peers: Runner[];
  targets(ours: Figures, peers: Record<Runner, Figures>): Record<string, boolean>;
}

const hipsort = () => import('../../../dist/tables/index.js');

async function sql(text: string): Promise<void> {
  const { DuckDBInstance } = await import('@duckdb/node-api');
  await (await (await DuckDBInstance.create()).connect()).run(text);
}

const mixedRows = (rows: number): string => `
  SELECT i AS id, (hash(i, 1) % 100000)::INT AS customer, (hash(i, 2) % 500)::SMALLINT AS store,
    (hash(i, 3) % 50)::TINYINT AS quantity, (hash(i, 4) % 10000000) / 100 AS amount,
    ((hash(i, 5) % 1000) / 10)::FLOAT AS discount, ((hash(i, 6) % 100000) / 100)::DECIMAL(12, 2) AS tax,
    DATE '2020-01-01' + (hash(i, 7) % 1500)::INT AS day,
    make_timestamp(1600000000000000 + (hash(i, 8) % 100000000000000)::BIGINT) AS moment,
    hash(i, 9) % 2 = 0 AS paid, 'country ' || hash(i, 10) % 40 AS country, 'city ' || hash(i, 11) % 3000 AS city,
    ['new', 'sent', 'done'][(1 + hash(i, 12) % 3)::INT] AS status, hex(hash(i, 13)) AS reference,
    CASE WHEN hash(i, 14) % 4 = 0 THEN 'a note on order ' || i END AS note,
    CASE WHEN hash(i, 15) % 10 > 0 THEN (hash(i, 16) % 1000)::INT END AS rating
  FROM range(${rows}) r(i)`;

/** Each fills a folder. */
const INPUTS = {
  mixed: (folder: string) => sql(`COPY (${mixedRows(6e6)}) TO '${join(folder, '0.parquet')}'`),

  async small(folder: string) {
    const rows = `SELECT id, customer, amount, city, moment, id // 100 AS file FROM (${mixedRows(2e5)})`;
    const copies = Array.from(
      { length: 2000 },
      (_, i) =>
        `COPY (SELECT * EXCLUDE file FROM t WHERE file = ${i}) TO '${join(folder, `${i}.parquet`)}'`,
    );
    await sql(`CREATE TABLE t AS ${rows}; ${copies.join(';')}`);
  },

  // DuckDB doesn't mark a column as a dictionary, as pandas does.
  async categories(folder: string) {
    const arrow = await import('apache-arrow');
    const random = (most: number) => new Int32Array(2e6).map(() => Math.random() * most);
    const names = Array.from({ length: 2e5 }, (_, i) => `category ${i}`);
    const dictionary = arrow.vectorFromArray(names, new arrow.Utf8());
    const type = new arrow.Dictionary(dictionary.type, new arrow.Int32());
    const category = arrow.makeVector({ type, data: random(2e5), dictionary });
    const [id, customer] = [arrow.makeVector(random(2e9)), arrow.makeVector(random(1e5))];
    const path = join(folder, '_rows.arrow');
    writeFileSync(path, arrow.tableToIPC(new arrow.Table({ id, customer, category })));
    await (
      await hipsort()
    ).sortFiles(path, 'id', { out: join(folder, '0.parquet'), rowGroupRows: 2 ** 20 });
  },

  // 300 kB of file, and 800 MB of strings.
  expanding: (folder: string) =>
    sql(`COPY (SELECT (hash(i) % 40000)::INT AS id, repeat('text ', 4000) || i % 5 AS text FROM range(40000) r(i))
      TO '${join(folder, '0.parquet')}'`),
};

const withinLimit = (limit: number): Pick<Job, 'memoryBytes' | 'peers' | 'targets'> => ({
  memoryBytes: limit,
  peers: [],
  targets: ({ peakBytes }) => ({ 'the limit plus 300 MB': peakBytes <= limit + 300 * MB }),
});

const hasManyCores = availableParallelism() >= 16;

const JOBS: Record<string, Job> = {
  '6M rows of 16 mixed columns': {
    input: 'mixed',
    by: ['city', 'amount'],
    peers: [
      'DuckDB',
      'the codec alone',
      ...(hasManyCores ? (['hipsort on one thread'] as const) : []),
    ],
    targets: (ours, peers) => ({
      "1.2× the codec's CPU time": ours.cpuSeconds <= 1.2 * peers['the codec alone'].cpuSeconds,
      ...(hasManyCores && {
        '5× faster than on one thread': 5 * ours.seconds <= peers['hipsort on one thread'].seconds,
      }),
    }),
  },
  'their top 100': {
    input: 'mixed',
    by: ['amount'],
    limit: 100,
    peers: ['DuckDB'],
    targets: (ours, { DuckDB }) => ({
      "2× DuckDB's time": ours.seconds <= 2 * DuckDB.seconds,
      '300 MB': ours.peakBytes <= 300 * MB,
    }),
  },
  '2,000 files of 100 rows': {
    input: 'small',
    by: ['amount'],
    peers: ['DuckDB'],
    targets: (ours, { DuckDB }) => ({
      "3× DuckDB's time": ours.seconds <= 3 * DuckDB.seconds,
      '1.2 s': ours.seconds <= 1.2,
    }),
  },
  '2M rows with 200,000 categories': {
    input: 'categories',
    by: ['customer'],
    peers: ['DuckDB'],
    targets: (ours) => ({ '2 s': ours.seconds <= 2, '600 MB': ours.peakBytes <= 600 * MB }),
  },
  'mixed columns under 256 MB': {
    input: 'mixed',
    by: ['city', 'amount'],
    ...withinLimit(256 * MB),
  },
  'expanding strings under 64 MB': { input: 'expanding', by: ['id'], ...withinLimit(64 * MB) },
};

async function run(
  runner: Runner,
  { by, limit, memoryBytes }: Job,
  input: string,
  out: string,
): Promise<void> {
  if (runner === 'DuckDB') {
    await sql(
      `COPY (FROM '${input}/*.parquet' ORDER BY ${by.join()} ${limit ? `LIMIT ${limit}` : ''}) TO '${out}'`,
    );
    return;
  }
  if (runner !== 'the codec alone') {
    await (await hipsort()).sortFiles(input, by, { out, limit, memoryBytes, device: 'cpu' });
    return;
  }
  // Each row group is read and written again. Nothing is sorted, and no row leaves WebAssembly.
  const parquet = await import('parquet-wasm');
  const file = await parquet.ParquetFile.fromFile(await openAsBlob(join(input, '0.parquet')));
  for (let group = 0; group < file.metadata().numRowGroups(); group++) {
    const table = await file.read({ rowGroups: [group], batchSize: 2 ** 15 });
    const properties = new parquet.WriterPropertiesBuilder().setCompression(
      parquet.Compression.SNAPPY,
    );
    writeFileSync(out, parquet.writeParquet(table, properties.build()), {
      flag: group > 0 ? 'a' : 'w',
    });
  }
}

/** Inputs are made apart too, since a child's peak memory starts at its parent's. */
function apart(args: string[], env = {}): string {
  const options = { encoding: 'utf8', env: { ...process.env, ...env } } as const;
  return execFileSync(process.execPath, [process.argv[1]!, ...args], options);
}

function compare(name: string, job: Job, folder: string): void {
  const input = join(folder, job.input);
  if (!existsSync(input)) apart(['--make', job.input, input]);
  console.log(name);
  const figures = {} as Record<Runner, Figures>;
  for (const runner of ['hipsort', ...job.peers] as const) {
    const env = runner === 'hipsort on one thread' ? { HIPSORT_THREADS: '1' } : {};
    const own = JSON.parse(
      apart(['--run', runner, name, input, join(folder, 'out.parquet')], env),
    ) as Figures;
    figures[runner] = own;
    console.log(
      `  ${runner}: ${own.seconds.toFixed(2)} s, ${own.cpuSeconds.toFixed(2)} s of CPU, ${(own.peakBytes / MB).toFixed(0)} MB`,
    );
  }
  for (const [target, isMet] of Object.entries(job.targets(figures.hipsort, figures)))
    console.log(`  ${target}: ${isMet ? 'met' : 'MISSED'}`);
}

const args = process.argv.slice(2);
if (args[0] === '--make') {
  mkdirSync(args[2]!, { recursive: true });
  await INPUTS[args[1] as Job['input']](args[2]!);
} else if (args[0] === '--run') {
  await run(args[1] as Runner, JOBS[args[2]!]!, args[3]!, args[4]!);
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  const cpuSeconds = (userCPUTime + systemCPUTime) / 1e6;
  console.log(
    JSON.stringify({
      seconds: process.uptime(),
      cpuSeconds,
      peakBytes: 1024 * maxRSS,
    } satisfies Figures),
  );
} else {
  const kept = process.env.HIPSORT_BENCH_FILES;
  const folder = kept ?? mkdtempSync(join(tmpdir(), 'hipsort-bench-'));
  try {
    for (const [name, job] of Object.entries(JOBS))
      if (args.length === 0 || args.some((part) => name.includes(part))) compare(name, job, folder);
  } finally {
    if (!kept) rmSync(folder, { recursive: true });
  }
}
