// Spilled rows leave nothing behind, however their sort ends.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readlinkSync } from 'node:fs';

import { tableFromArrays } from 'apache-arrow';
import { describe, expect, test, vi } from 'vitest';

import { sortBatches } from '../../../lib/tables/index.js';
import { newFolder } from '../../support/batches.js';
import { root, runModule } from '../../support/child.js';

const DESCRIPTORS = '/proc/self/fd';
const many = tableFromArrays({ x: new Int32Array(20_000).map((_, i) => (i * 7919) % 1000) });
const reason = new Error('enough');

function openFilesIn(folder) {
  const paths = readdirSync(DESCRIPTORS).map((name) => `${DESCRIPTORS}/${name}`);
  return paths.filter((path) => existsSync(path) && readlinkSync(path).startsWith(folder)).length;
}

describe.skipIf(process.platform !== 'linux')('its files have no names, and are closed', () => {
  function start(batches, memoryBytes = 2 ** 18) {
    const [spillDirectory, stopper] = [newFolder(), new AbortController()];
    const sorted = sortBatches(batches, 'x', {
      spillDirectory,
      memoryBytes,
      signal: stopper.signal,
    });
    return { sorted, stopper, spillDirectory, files: openFilesIn.bind(null, spillDirectory) };
  }

  test('after a break', async () => {
    const { sorted, files, spillDirectory } = start([many]);
    await sorted.next();
    expect([files() > 1, readdirSync(spillDirectory)]).toEqual([true, []]);
    await sorted.return();
    expect(files()).toBe(0);
  });

  test('when the source fails, and far fewer than the runs were open', async () => {
    let open;
    const { sorted, files } = start(
      (function* () {
        yield many; // About 300 runs.
        open = files();
        throw reason;
      })(),
      2 ** 13,
    );
    await expect(sorted.next()).rejects.toBe(reason);
    expect([open > 1, open < 70, files()]).toEqual([true, true, 0]);
  });

  test('on an abort while the source stalls', async () => {
    const { sorted, stopper, files } = start(
      (async function* () {
        yield many;
        await new Promise(() => setImmediate(() => stopper.abort(reason)));
      })(),
    );
    await expect(sorted.next()).rejects.toBe(reason);
    expect(files()).toBe(0);
  });

  test('on an abort while nobody reads', async () => {
    const { sorted, stopper, files } = start([many]);
    await sorted.next();
    stopper.abort(reason);
    await vi.waitUntil(() => files() === 0, 30_000);
    await expect(sorted.next()).rejects.toBe(reason);
  });

  test('when the generator is forgotten', async () => {
    const spillDirectory = newFolder();
    await sortBatches(many, 'x', { spillDirectory, memoryBytes: 2 ** 18 }).next();
    expect(openFilesIn(spillDirectory)).toBeGreaterThan(0);
    await vi.waitUntil(() => (globalThis.gc(), openFilesIn(spillDirectory) === 0), 30_000);
  });

  test('when a worker is terminated', () => {
    const folder = newFolder();
    const inWorker = `${firstBatchIn(folder)};
      (await import('node:worker_threads')).parentPort.postMessage(0);
      setInterval(() => sorted, 1000);`;
    const { stdout, stderr } = runModule(`
      import { once } from 'node:events';
      import { existsSync, readdirSync, readlinkSync } from 'node:fs';
      import { Worker } from 'node:worker_threads';
      const open = () => readdirSync('${DESCRIPTORS}').map((name) => '${DESCRIPTORS}/' + name)
        .filter((path) => existsSync(path) && readlinkSync(path).startsWith('${folder}')).length;
      const worker = new Worker(${JSON.stringify(inWorker)}, { eval: true });
      await once(worker, 'message');
      const before = open();
      await worker.terminate();
      console.log(before > 0, open());`);
    expect([stdout + stderr, readdirSync(folder)]).toEqual(['true 0', []]);
  });
});

function firstBatchIn(folder) {
  return `import { sortBatches } from 'hipsort/arrow';
    import { tableFromArrays } from 'apache-arrow';
    const options = { memoryBytes: 2 ** 18, spillDirectory: ${JSON.stringify(folder)} };
    const sorted = sortBatches(tableFromArrays({ x: new Int32Array(20000) }), 'x', options);
    await sorted.next()`;
}

test('a process that is killed leaves no file', () => {
  const folder = newFolder();
  const { status, stderr } = runModule(
    `${firstBatchIn(folder)}; process.kill(process.pid, 'SIGKILL');`,
  );
  expect([status === 0, stderr, readdirSync(folder)]).toEqual([false, '', []]);
});

// A limit on the size of files stands in for a full disk.
test.skipIf(process.platform === 'win32')(
  'a full disk gives an error that names the folder',
  () => {
    const folder = newFolder();
    const program = `${firstBatchIn(folder)}.catch(({ code, message }) => console.log(code, message))`;
    const command = [
      '-c',
      'ulimit -f 8; exec "$@"',
      'sh',
      process.execPath,
      '--input-type=module',
      '-e',
      program,
    ];
    expect(spawnSync('sh', command, { cwd: root, encoding: 'utf8' }).stdout).toContain(
      `ERR_DISK_FULL there is no room left in the folder ${folder}`,
    );
    expect(readdirSync(folder)).toEqual([]);
  },
);
