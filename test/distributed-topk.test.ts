import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Float64, Table, tableToIPC, vectorFromArray } from 'apache-arrow';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';

import { root, runNode } from './support/child.js';
import { randomWords } from './support/data.js';
import { isMissing } from './support/neighbours.js';

const EXAMPLE = 'build/examples/distributed-topk';
const K = 300;
const noRedis = isMissing(!spawnSync('redis-server', ['--version']).error, 'install redis-server');

// Few values, so that the k-th is tied across shards. All are negative, so a null read as 0 would win.
const next = randomWords(5);
const scoreOf = (_, row) => (row % 11 === 3 ? null : row % 17 ? -1 - ((next() >>> 8) % 50) : NaN);
const shards = [4000, 0, 7, 2500, 3000].map((length) => Array.from({ length }, scoreOf));
const expected = shards
  .flat()
  .map((value, row) => ({ row, value }))
  .filter(({ value }) => value !== null && !Number.isNaN(value))
  .sort((a, b) => b.value - a.value)
  .slice(0, K)
  .map(({ row, value }) => `${row}\t${value}`);

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

describe.skipIf(noRedis)('top-k over Arrow shards as a BullMQ flow (needs redis-server)', () => {
  const started = [];
  let folder, url, files, workers;

  function start(command, args) {
    const child = spawn(command, args, { cwd: root, stdio: ['ignore', 'pipe', 'inherit'] });
    const lines = [];
    createInterface(child.stdout).on('line', (line) => lines.push(line));
    const closed = once(child, 'close');
    const running = { child, lines, closed, said: (text) => lines.some((l) => l.includes(text)) };
    started.push(running);
    return running;
  }

  const until = (check) => vi.waitUntil(check, { timeout: 60_000 });
  const submitArguments = (column, shardFiles) => [
    `${EXAMPLE}/submit.js`,
    url,
    column,
    `${K}`,
    ...shardFiles,
  ];

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'hipsort-shards-'));
    files = shards.map((values, i) => {
      const file = join(folder, `${i}.arrow`);
      writeFileSync(file, tableToIPC(new Table({ score: vectorFromArray(values, new Float64()) })));
      return file;
    });
    const port = await freePort();
    url = `redis://127.0.0.1:${port}`;
    const settings = ['--bind', '127.0.0.1', '--port', `${port}`, '--dir', folder, '--save', ''];
    const redis = start('redis-server', settings);
    await until(() => redis.said('Ready to accept connections'));
    workers = [0, 1].map(() =>
      start(process.execPath, [`${EXAMPLE}/worker.js`, url, '--lock-ms', '2000']),
    );
    await until(() => workers.every((worker) => worker.said('Waiting for jobs')));
  }, 120_000);

  afterAll(async () => {
    for (const { child, closed } of started.toReversed()) {
      child.kill('SIGKILL');
      await closed;
    }
    rmSync(folder, { recursive: true });
  });

  test('a shard that lacks the column fails the run, and is named', () => {
    const { status, stdout, stderr } = runNode(submitArguments('scores', files.slice(0, 1)));
    expect({ status, stdout }).toEqual({ status: 1, stdout: '' });
    expect(stderr).toMatch(/0\.arrow can't be ranked: it has no column 'scores', only \[score\]/);
  });

  test('the answer is that of one machine, though a worker is killed mid-job', async () => {
    // Reading a named pipe that nobody writes keeps a worker in its job for as long as we like.
    const slow = join(folder, 'slow.arrow');
    execFileSync('mkfifo', [slow]);
    const submit = start(process.execPath, submitArguments('score', files.with(3, slow)));
    await until(() => workers.some((worker) => worker.said(slow)));

    const victim = workers.find((worker) => worker.said(slow));
    victim.child.kill('SIGKILL');
    renameSync(files[3], slow);
    expect(await victim.closed).toEqual([null, 'SIGKILL']);

    expect(await submit.closed).toEqual([0, null]);
    expect(submit.lines).toEqual(['row\tvalue', ...expected]);
    expect(workers.find((worker) => worker !== victim).said(slow)).toBe(true);
  });
});
