// What an operation takes beyond its input and its result, by the process's own peak.
import { expect, test } from 'vitest';

import { runModule } from '../support/child.js';

const LENGTH = 2 ** 23;
// Thread stacks, code that is paged in, and the rounding of huge pages.
const SLACK = 6 << 20;

function extraBytes(Class: string, call: string): number {
  const { stdout, stderr } = runModule(
    `import { randomFillSync } from 'node:crypto';
    import { readFileSync } from 'node:fs';
    const x = randomFillSync(new ${Class}(${LENGTH}));
    const values = x.slice();
    const indices = new Int32Array(x.length).fill(1);
    hipsort.sort(x.subarray(0, 10));
    const before = process.memoryUsage.rss();
    hipsort.${call};
    const peakKib = /VmHWM:(.*)kB/.exec(readFileSync('/proc/self/status', 'utf8'))[1];
    console.log(1024 * peakKib - before);`,
    { HIPSORT_THREADS: '4' },
  );
  expect(stderr).toBe('');
  return Number(stdout);
}

// The peak is read from /proc.
test.skipIf(process.platform !== 'linux').each([
  ['Int16Array', 2],
  ['Float32Array', 4],
  ['BigInt64Array', 8],
])('extra memory for a %s', (Class, keyBytes) => {
  expect(extraBytes(Class, 'topk(x, 100)')).toBeLessThan(SLACK);
  expect(extraBytes(Class, 'sort(x, { out: values })')).toBeLessThan(SLACK);
  expect(extraBytes(Class, 'argsort(x, { out: indices })')).toBeLessThan(
    2 * (keyBytes + 4) * LENGTH,
  );
});
