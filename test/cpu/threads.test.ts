import { availableParallelism } from 'node:os';
import { describe, expect, test } from 'vitest';

import { argsort, setThreads, sort, topk } from '../../lib/index.js';
import { expectSameBits } from '../support/check.js';
import { runModule } from '../support/child.js';
import { PATTERN_NAMES, patterned } from '../support/data.js';

/** Runs `source` in a new process, and returns how many threads the pool then has. */
function poolThreadsAfter(source: string, threads = ''): number {
  const { stdout, stderr } = runModule(
    `import { readdirSync, readFileSync } from 'node:fs';
    const large = new Float32Array(2 ** 22).map(Math.random);
    ${source}
    const nameOf = (task) => readFileSync('/proc/self/task/' + task + '/comm', 'utf8');
    console.log(readdirSync('/proc/self/task').filter((task) => nameOf(task) === 'hipsort\\n').length);`,
    { HIPSORT_THREADS: threads },
  );
  expect(stderr).toBe('');
  return Number(stdout);
}

// Only Linux lists a process's threads by name.
describe.skipIf(process.platform !== 'linux')('the pool', () => {
  test('is not started by small inputs', () => {
    const small = `
      hipsort.topk(large.subarray(0, 151936), 50);
      hipsort.sort(large.subarray(0, 50000));
      hipsort.argsort(large.subarray(0, 50000), { shape: [50, 1000] });`;
    expect(poolThreadsAfter(small, '8')).toBe(0);
  });

  // The caller is one of the threads.
  test('follows HIPSORT_THREADS, and setThreads before that', () => {
    expect(poolThreadsAfter('hipsort.sort(large);', '5')).toBe(4);
    expect(poolThreadsAfter('hipsort.setThreads(3); hipsort.sort(large);', '5')).toBe(2);
    expect(poolThreadsAfter('hipsort.setThreads(1); hipsort.sort(large);')).toBe(0);
  });

  test('has no more threads than cores by default', () => {
    expect(poolThreadsAfter('hipsort.sort(large);')).toBeLessThan(availableParallelism());
  });

  test('serves all worker threads, and outlives them', () => {
    const worker = `import('hipsort').then(({ sort }) => {
      const sorted = sort(new Float32Array(2 ** 21).map(Math.random));
      if (sorted.some((value, i) => value < sorted[i - 1])) throw new Error('not sorted');
    })`;
    const source = `
      const { Worker } = await import('node:worker_threads');
      const { once } = await import('node:events');
      const run = () => once(new Worker(${JSON.stringify(worker)}, { eval: true }), 'exit');
      await Promise.all([run(), run(), run()]);
      hipsort.sort(large);`;
    expect(poolThreadsAfter(source, '4')).toBe(3);
  });

  test('sleeps when idle', () => {
    // A thread that spins, or is about to sleep, is in state R. One that sleeps is in state S.
    const { stdout } = runModule(
      `import { readdirSync, readFileSync } from 'node:fs';
      import { setTimeout } from 'node:timers/promises';
      hipsort.sort(new Float32Array(2 ** 21).map(Math.random));
      const states = () => readdirSync('/proc/self/task')
        .map((task) => /\\(hipsort\\) (.)/.exec(readFileSync('/proc/self/task/' + task + '/stat', 'utf8'))?.[1])
        .join('');
      for (let tries = 0; tries < 100 && states() !== 'SSS'; tries++) await setTimeout(50);
      console.log(states());`,
      { HIPSORT_THREADS: '4' },
    );
    expect(stdout).toBe('SSS');
  });

  test.each(['0', '-1', '2.5', 'many', '99999'])('refuses HIPSORT_THREADS=%s', (value) => {
    const { stdout } = runModule(
      `try { hipsort.sort(new Int32Array(3)); } catch (error) { console.log(error.message); }`,
      { HIPSORT_THREADS: value },
    );
    expect(stdout).toBe(`HIPSORT_THREADS must be an integer from 1 to 1024, got '${value}'`);
  });
});

test.each(PATTERN_NAMES)('the number of threads changes no bit of a result: %s', (pattern) => {
  const x = patterned(pattern, 'float64', 600_000) as Float64Array;
  const resultsWith = (threads: number): (Float64Array | Int32Array)[] => {
    setThreads(threads);
    return [{}, { shape: [6, 100_000] }].flatMap((layout) => [
      sort(x, layout),
      argsort(x, layout),
      topk(x, 100, layout).indices,
      topk(x, 70_000, { ...layout, sorted: false }).indices,
    ]);
  };
  const alone = resultsWith(1);
  for (const threads of [2, 7]) {
    resultsWith(threads).forEach((result, i) => expectSameBits(result, alone[i]));
  }
});
