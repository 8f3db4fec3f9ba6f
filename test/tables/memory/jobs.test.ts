// Jobs leave the event loop free, end when they are cut short, and never read memory that is gone.
import { existsSync } from 'node:fs';

import { describe, expect, test } from 'vitest';

import { runModule } from '../../support/child.js';
import { tooLarge } from '../../support/devices.js';
import { LOSES_BUFFERS } from '../../support/lost-buffers.js';

test.skipIf(tooLarge(2e7))(
  'memory that is lost under a job gives the right rows or an error',
  () => {
    expect(runModule(LOSES_BUFFERS, { NODE_OPTIONS: '--expose-gc' })).toEqual({
      status: 0,
      stdout: '[]',
      stderr: '',
    });
  },
);

/** It starts with the thread's CPU time, which other processes can't stretch as they do the clock's. */
const SCHEDULER_STATS = '/proc/thread-self/schedstat';

describe.skipIf(tooLarge(2e7))('large columns', () => {
  const prelude = `
    import { readFileSync } from 'node:fs';
    import * as arrow from 'apache-arrow';
    import { argsortTable, sortTable, takeTable } from 'hipsort/arrow';
    const threadMs = () => Number(readFileSync('${SCHEDULER_STATS}', 'utf8').split(' ')[0]) / 1e6;
    const scrambled = (length) => new Int32Array(length).map((_, i) => Math.imul(i, 0x9e3779b1));
    const tableOf = (props) => {
      const x = arrow.makeVector(arrow.makeData(props));
      return new arrow.Table({ key: arrow.makeVector(scrambled(x.length)), x });
    };
    const embeddings = (rows, values = new Float32Array(768 * rows)) => {
      const child = arrow.makeVector(values.fill(1)).data[0];
      return tableOf({ type: new arrow.FixedSizeList(768, new arrow.Field('item', child.type)), child });
    };
    const strings = (rows, size) => {
      const valueOffsets = new BigInt64Array(rows + 1).map((_, i) => BigInt(i * size));
      const data = new Uint8Array(rows * size).fill(97);
      for (let i = 1; i <= rows; i++) data[i * size - 1] = 97 + (i % 23);
      return tableOf({ type: new arrow.LargeUtf8(), valueOffsets, data });
    };`;
  const run = (source, env) => {
    const { status, stdout, stderr } = runModule(prelude + source, env);
    expect([status, stderr]).toEqual([0, '']);
    return JSON.parse(stdout);
  };

  test.runIf(process.platform === 'linux' && existsSync(SCHEDULER_STATS))(
    'they are moved and ranked off the event loop, in about one copy',
    () => {
      const results = run(`
      const results = [];
      const sortOnce = async (table, key) => {
        let [last, longest, turns] = [threadMs(), 0, 0];
        const tick = () => {
          const now = threadMs();
          [last, longest, turns] = [now, Math.max(longest, now - last), turns + 1];
        };
        const timer = setInterval(tick, 1);
        await sortTable(table, key, { device: 'cpu' });
        tick();
        clearInterval(timer);
        return { longest, turns };
      };
      await sortTable(strings(1e5, 4), 'x', { device: 'cpu' });
      const cases = [[() => embeddings(1e5), 'key'], [() => strings(5e6, 6), 'key'], [() => strings(2e4, 4000), 'x']];
      for (const [make, key] of cases) {
        const table = make();
        const before = process.memoryUsage.rss();
        let result = await sortOnce(table, key);
        const copies = (1024 * process.resourceUsage().maxRSS - before) / table.data[0].byteLength;
        // A garbage collection or a slow page fault may land in one run, but not in all.
        for (let again = 0; again < 4 && result.longest >= 20; again++) result = await sortOnce(table, key);
        results.push({ ...result, copies });
      }
      console.log(JSON.stringify(results));`);
      expect(results[0].copies).toBeLessThan(1.2);
      for (const { longest, turns } of results) {
        expect(longest).toBeLessThan(20);
        expect(turns).toBeGreaterThan(3);
      }
    },
  );

  test('an abort rejects before the next turn of the event loop, and ends the copy', () => {
    const { rejected, copied } = run(
      `
      const table = embeddings(1e5);
      const order = await argsortTable(table, 'key', { device: 'cpu' });
      const before = process.memoryUsage.rss();
      const stop = new AbortController();
      let rejected;
      takeTable(table, order, { signal: stop.signal }).catch((error) => (rejected = error.name));
      while (process.memoryUsage.rss() < before + 2e7) await new Promise(setImmediate);
      stop.abort();
      await new Promise(setImmediate);
      const seen = rejected;
      process.on('exit', () => console.log(JSON.stringify({ rejected: seen, copied: 1024 * process.resourceUsage().maxRSS - before })));`,
      { HIPSORT_THREADS: '1' },
    );
    expect(rejected).toBe('AbortError');
    expect(copied).toBeLessThan(2.5e8);
  });

  test('memory that is transferred and collected under a job is still read', () => {
    const wrong = run(
      `
      import { setFlagsFromString } from 'node:v8';
      import { runInNewContext } from 'node:vm';
      setFlagsFromString('--expose-gc');
      const collect = runInNewContext('gc');
      const table = embeddings(1e5);
      const { buffer } = table.getChild('x').data[0].children[0].values;
      const before = process.memoryUsage.rss();
      const taken = takeTable(table, new Int32Array(1e5).map((_, i) => i));
      while (process.memoryUsage.rss() < before + 2e7) await new Promise(setImmediate);
      structuredClone(buffer, { transfer: [buffer] });
      collect();
      collect();
      console.log((await taken).getChild('x').data[0].children[0].values.includes(0));`,
      { HIPSORT_THREADS: '1' },
    );
    expect(wrong).toBe(false);
  });

  test.for([
    ['in the background', false],
    ['in steps', true],
  ])('a worker can be terminated during a job %s', ([, isResizable]) => {
    const source = `${prelude}
      import { parentPort } from 'node:worker_threads';
      const bytes = 4 * 768 * 2e4;
      const buffer = new ArrayBuffer(bytes, ${isResizable} ? { maxByteLength: bytes } : {});
      const table = embeddings(2e4, new Float32Array(buffer));
      for (;;) parentPort.postMessage((await sortTable(table, 'key', { device: 'cpu' })).numRows);`;
    const rows = run(`
      import { once } from 'node:events';
      import { Worker } from 'node:worker_threads';
      const worker = new Worker(${JSON.stringify(source)}, { eval: true });
      const [rows] = await once(worker, 'message');
      await new Promise((resolve) => setTimeout(resolve, 8));
      await worker.terminate();
      console.log(rows);`);
    expect(rows).toBe(2e4);
  });
});
