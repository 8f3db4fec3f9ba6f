import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';

import * as arrow from 'apache-arrow';
import { Queue } from 'bullmq';
import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';

import manifest from '../../../package.json' with { type: 'json' };
import { sortFiles, startSortWorker } from '../../../lib/tables/index.js';
import {
  newFolder,
  readBatches,
  rowsOfBatches,
  sortedRows,
  tripBatches,
  writeBatches,
} from '../../support/batches.js';
import { root } from '../../support/child.js';
import { range } from '../../support/data.js';
import { isMissing, loadNeighbour, neighboursAreMissing } from '../../support/neighbours.js';

const FLIGHTS = join(root, 'node_modules/vega-datasets/data/flights-3m.parquet');
const noRedis = isMissing(!spawnSync('redis-server', ['--version']).error, 'install redis-server');
const until = (check) => vi.waitUntil(check, { timeout: 120_000 });
const trips = tripBatches([800, 0, 5, 700, 250, 250]);

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function start(command, args, env = {}) {
  const child = spawn(command, args, { cwd: root, env: { ...process.env, ...env } });
  const running = { child, said: '', closed: once(child, 'close') };
  for (const output of [child.stdout, child.stderr])
    output.on('data', (text) => (running.said += text));
  return running;
}

async function kill({ child, closed }) {
  child.kill('SIGKILL');
  await closed;
}

test('a TLS connection names its host', async () => {
  const names = [];
  const SNICallback = (name, done) => done(new Error(`no certificate for ${names.push(name)}`));
  const server = createTlsServer({ SNICallback }).listen(0, 'localhost');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  await expect(
    startSortWorker({ redis: `rediss://localhost:${server.address().port}` }),
  ).rejects.toMatchObject({ code: 'ERR_FLOW_FAILED' });
  expect(names).toEqual(['localhost']);
});

describe.skipIf(noRedis)('a sort across machines (needs redis-server)', () => {
  let server, redis;

  beforeAll(async () => {
    const port = await freePort();
    redis = `redis://127.0.0.1:${port}`;
    server = start('redis-server', [
      '--bind',
      '127.0.0.1',
      '--port',
      `${port}`,
      '--dir',
      tmpdir(),
      '--dbfilename',
      `hipsort-${port}`,
      '--save',
      '',
    ]);
    await until(() => server.said.includes('Ready to accept connections'));
  }, 120_000);

  afterAll(() => kill(server));

  function startCommand(args, nodeFlags = [], env = {}) {
    const running = start(
      process.execPath,
      [...nodeFlags, manifest.bin.hipsort, ...args, '--redis', redis],
      env,
    );
    onTestFinished(() => kill(running));
    return running;
  }

  async function setUp(batches, workers = 2) {
    for (const i of range(workers)) {
      // Unlike limits cut unlike blocks.
      const worker = await startSortWorker({ redis, memoryBytes: 2 ** (17 + 3 * i) });
      onTestFinished(() => worker.close());
    }
    const folder = newFolder();
    const made = () => readdirSync(folder).filter((name) => !name.startsWith('input'));
    return { files: writeBatches(folder, batches), out: join(folder, 'out'), made };
  }

  async function jobsInRedis() {
    const client = new Redis(redis);
    const keys = await client.keys('bull:hipsort:*-*-*');
    client.disconnect();
    return keys;
  }

  test('the parts are the one-machine result, and have one dictionary', async () => {
    const { files, out, made } = await setUp(trips);
    const by = ['kind', { column: 'delay', descending: true }];
    const result = await sortFiles(files, by, { out, redis, parts: 5 });
    expect(result).toMatchObject({
      rows: 2005,
      files: range(5).map((i) => join(out, `part-0000${i}.arrow`)),
    });
    const batches = readBatches(...result.files);
    expect(rowsOfBatches(batches)).toEqual(sortedRows(trips, by));
    expect(
      new Set(batches.map((batch) => String(batch.getChild('kind').data[0].dictionary))).size,
    ).toBe(1);
    expect([made(), await jobsInRedis()]).toEqual([['out'], []]);
  });

  test('one key in all rows is cut evenly', async () => {
    const row = Int32Array.from(range(30_000));
    const batches = range(3).map(
      (i) =>
        arrow.tableFromArrays({
          row: row.slice(i * 10_000, (i + 1) * 10_000),
          key: new Uint8Array(10_000),
        }).batches[0],
    );
    const { files, out } = await setUp(batches);
    const result = await sortFiles(files, 'key', { out, redis, parts: 6 });
    const parts = result.files.map((path) => [
      ...new arrow.Table(readBatches(path)).getChild('row'),
    ]);
    expect(parts.flat()).toEqual([...row]);
    expect(parts.map(({ length }) => Math.abs(length - 5000) < 500)).toEqual(Array(6).fill(true));
  });

  test.for([0, 70])('a limit of %i gives one part', async (limit) => {
    const { files, out } = await setUp(trips, 1);
    const result = await sortFiles(files, 'city', { out, redis, limit });
    expect(result.files).toHaveLength(1);
    expect(rowsOfBatches(readBatches(...result.files))).toEqual(
      sortedRows(trips, ['city']).slice(0, limit),
    );
  });

  test('a job that keeps failing ends the sort with its reason', async () => {
    const { files, out, made } = await setUp(trips, 0);
    let starting;
    const onProgress = () => {
      rmSync(files[2], { force: true });
      starting ??= startSortWorker({ redis });
    };
    const error = await sortFiles(files, 'city', { out, redis, onProgress }).catch(
      (thrown) => thrown,
    );
    await (await starting).close();
    expect(error).toMatchObject({
      code: 'ERR_FLOW_FAILED',
      message: `a sort job failed: can't read ${files[2]}: it doesn't exist`,
    });
    expect([made(), await jobsInRedis()]).toEqual([[], []]);
  });

  test('the command says that no worker is listening, and leaves nothing when interrupted', async () => {
    const { files, out, made } = await setUp(trips, 0);
    const sort = startCommand(['sort', ...files, '--by', 'city', '--out', out]);
    await until(() => sort.said.includes('No worker is listening'));
    expect(await jobsInRedis()).not.toEqual([]);
    sort.child.kill('SIGINT');
    expect(await sort.closed).toEqual([130, null]);
    expect([made(), await jobsInRedis()]).toEqual([[], []]);
  });

  test('a folder with files in it is refused, as is a Redis that refuses us', async () => {
    const { files, out } = await setUp(trips, 0);
    await expect(sortFiles(files, 'city', { out: join(out, '..'), redis })).rejects.toThrow(
      /new or empty folder/,
    );
    const error = await sortFiles(files, 'city', {
      out,
      redis: redis.replace('//', '//nobody:secret@'),
    }).catch((thrown) => thrown);
    expect(error.message).toMatch(/^can't use Redis at 127.0.0.1:\d+: WRONGPASS/);
    expect(error.message).not.toContain('secret');
  });

  function connected() {
    const connection = new Redis(redis, { maxRetriesPerRequest: null });
    const queue = new Queue('hipsort', { connection });
    onTestFinished(async () => (await queue.close(), connection.disconnect()));
    return { connection, queue };
  }

  test.for([
    ['sort', /split job failed: 1 of \d sort jobs were removed/],
    ['split', /publish job failed: 1 of 1 split jobs were removed/],
    ['merge', /publish job failed: 1 of 4 merge jobs were removed/],
    ['publish', /publish job of this sort was removed/],
  ])('a %s job that is removed fails the sort, which leaves nothing', async ([name, message]) => {
    const { files, out, made } = await setUp(trips, 0);
    const { queue } = connected();
    const outcome = sortFiles(files, 'city', { out, redis, parts: 4, onProgress() {} }).catch(
      (error) => error,
    );
    const find = async () =>
      (await queue.getJobs(['waiting', 'waiting-children'])).find((job) => job?.name === name);
    if (name === 'merge') {
      // This worker ends with the job that adds the merge jobs.
      const onLog = (line) => /^split.* started/.test(line) && void first.close();
      const first = await startSortWorker({ redis, onLog });
      await first.closed;
    }
    await (await until(find)).remove();
    await using _ = await startSortWorker({ redis });
    expect(await outcome).toMatchObject({
      code: 'ERR_FLOW_FAILED',
      message: expect.stringMatching(message),
    });
    expect([made(), await jobsInRedis()]).toEqual([[], []]);
  });

  test.for([
    ['a part is gone', /part-00001.arrow is gone/],
    ['a part has lost rows', /the parts have 2004 rows, but should have 2005/],
  ])('nothing is published if %s', async ([fault, message]) => {
    const { files, out, made } = await setUp(trips, 0);
    const { connection, queue } = connected();
    let merges = 0;
    const onLog = (line) => /^merge.* started/.test(line) && ++merges === 2 && void first.close();
    const first = await startSortWorker({ redis, onLog });
    const outcome = sortFiles(files, 'city', { out, redis, parts: 2 }).catch((error) => error);
    await first.closed;
    if (fault === 'a part is gone') {
      rmSync(join(out, '..', made()[0], 'parts', 'part-00001.arrow'));
    } else {
      const [last] = await queue.getJobs(['waiting']);
      const results = `${queue.toKey(last.id)}:processed`;
      const [job, text] = Object.entries(await connection.hgetall(results)).find(([id]) =>
        id.includes('merge'),
      );
      await connection.hset(
        results,
        job,
        text.replace(/(?<="rows":)\d+/, (rows) => rows - 1),
      );
    }
    await using _ = await startSortWorker({ redis });
    expect((await outcome).message).toMatch(message);
    expect(made()).toEqual([]);
  });

  test('a command that was killed is finished by the workers, and is not run twice', async () => {
    const { files, out, made } = await setUp(trips, 0);
    const sort = startCommand(['sort', ...files, '--by', 'city', '--out', out]);
    await until(() => sort.said.includes('No worker is listening'));
    await kill(sort);
    for (const overwrite of [false, true])
      await expect(sortFiles(files, 'city', { out, redis, overwrite })).rejects.toThrow(
        /is being made/,
      );
    await using _ = await startSortWorker({ redis });
    await until(() => made().join() === 'out');
    await expect(sortFiles(files, 'city', { out, redis })).rejects.toThrow(/is there already/);
    await connected().connection.flushdb();
  });

  test('overwrite replaces the parts of an earlier sort, and nothing else', async () => {
    const { files, out, made } = await setUp(trips, 1);
    const options = { out, redis, overwrite: true };
    const earlier = await sortFiles(files, 'city', { ...options, parts: 3 });
    await expect(sortFiles(earlier.files, 'row', options)).rejects.toThrow(/holds the input/);
    chmodSync(out, 0o700);
    const { mode } = statSync(out);
    const result = await sortFiles(files, 'delay', { ...options, parts: 1 });
    expect(rowsOfBatches(readBatches(...result.files))).toEqual(sortedRows(trips, ['delay']));
    expect([made(), readdirSync(out), statSync(out).mode]).toEqual([
      ['out'],
      ['part-00000.arrow'],
      mode,
    ]);
    writeFileSync(join(out, 'notes.txt'), '');
    await expect(sortFiles(files, 'city', options)).rejects.toThrow(/holds notes.txt/);
  });

  test("a Redis user needs no administrator's rights, and may come from REDIS_URL", async () => {
    const { files, out } = await setUp(trips, 0);
    await connected().connection.acl('SETUSER', 'plain', 'on', '>word', '~*', '+@all', '-@admin');
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('REDIS_URL', '');
    await expect(startSortWorker({ redis: 'env' })).rejects.toThrow(/^REDIS_URL.*must be a URL/);
    vi.stubEnv('REDIS_URL', redis.replace('//', '//plain:word@'));
    await using _ = await startSortWorker({ redis: 'env' });
    const counts = new Set();
    const onProgress = ({ workers }) => counts.add(workers);
    const { rows } = await sortFiles(files, 'city', { out, redis: 'env', onProgress });
    expect([rows, [...counts]]).toEqual([2005, [1]]);
  });

  test("a worker on another database doesn't count", async () => {
    const { files, out } = await setUp(trips, 0);
    await using _ = await startSortWorker({ redis: `${redis}/1` });
    const onProgress = ({ workers }) => {
      throw new Error(`${workers} workers`);
    };
    await expect(sortFiles(files, 'city', { out, redis, onProgress })).rejects.toThrow('0 workers');
  });

  test.runIf(process.getuid?.() === 0)(
    'a worker of another user can work in a folder of mode 777',
    async () => {
      const { files, out, made } = await setUp(trips, 0);
      chmodSync(join(out, '..'), 0o777);
      const worker = start(process.execPath, [
        '--input-type=module',
        '-e',
        `import { startSortWorker } from 'hipsort/arrow';
      await startSortWorker({ redis: '${redis}', memoryBytes: 2 ** 16 });
      process.setgid(65534);
      process.setuid(65534);
      console.log('ready');`,
      ]);
      onTestFinished(() => kill(worker));
      await until(() => worker.said.includes('ready'));
      const result = await sortFiles(files, 'city', { out, redis });
      expect(rowsOfBatches(readBatches(...result.files))).toEqual(sortedRows(trips, ['city']));
      expect([made(), statSync(result.files[0]).uid]).toEqual([['out'], 65534]);
    },
  );

  test.skipIf(neighboursAreMissing())(
    'three workers give the order of DuckDB, though one is killed in each phase',
    async () => {
      const folder = newFolder();
      const [input, out, deaths] = ['flights.parquet', 'sorted.parquet', 'deaths'].map((name) =>
        join(folder, name),
      );
      const instance = await loadNeighbour('@duckdb/node-api').DuckDBInstance.create();
      onTestFinished(() => instance.closeSync());
      const duck = await instance.connect();
      const rowsFrom = async (query) => (await (await duck.run(query)).getColumns())[0];
      await duck.run(`COPY (SELECT *, file_row_number::INTEGER AS row FROM read_parquet('${FLIGHTS}', file_row_number = true) LIMIT 60000)
      TO '${input}' (ROW_GROUP_SIZE 8192)`);

      mkdirSync(deaths);
      for (const phase of ['sort', 'split', 'merge', 'publish'])
        writeFileSync(join(deaths, phase), '');
      // BullMQ looks for lost jobs once an interval for each queue, and the other tests' is long.
      const queue = ['--queue', 'dying'];
      const killedIn = [];
      let isOver = false;
      onTestFinished(() => void (isOver = true));
      const startWorker = () => {
        const dying = ['--import', './test/support/dying-worker.js'];
        const worker = startCommand(['worker', '--lock-ms', '700', ...queue], dying, {
          HIPSORT_TEST_DEATHS: deaths,
        });
        void worker.closed.then(() => {
          if (isOver) return;
          killedIn.push(/dying in (\w+)/.exec(worker.said)?.[1] ?? worker.said);
          if (killedIn.length <= 2) startWorker();
        });
        return worker;
      };
      const workers = range(3).map(startWorker);
      await until(() => workers.every(({ said }) => said.includes('Waiting for jobs')));

      const sort = startCommand([
        'sort',
        input,
        '--by',
        'origin,delay:desc',
        '--out',
        out,
        ...queue,
      ]);
      const [status] = await sort.closed;
      isOver = true;
      expect([status, sort.said]).toEqual([
        0,
        expect.stringMatching(/Wrote 60,000 rows to 6 parts in .* s on .*\/\w+/),
      ]);
      expect(killedIn).toEqual(['sort', 'split', 'merge', 'publish']);
      expect(readdirSync(folder)).toEqual(['deaths', 'flights.parquet', 'sorted.parquet']);
      expect(readdirSync(out)).toEqual(range(6).map((i) => `part-0000${i}.parquet`));
      expect(await rowsFrom(`SELECT row FROM '${out}/*.parquet'`)).toEqual(
        await rowsFrom(`SELECT row FROM '${input}' ORDER BY origin, delay DESC, row`),
      );
    },
  );
});
