// A lender, or the owner of a host buffer, may change an input while kernels read it. The result is
// then unspecified, but these kernels must end and stay in bounds, which AddressSanitizer checks.
// The radix passes are left out: they place keys by counts from an earlier read.
import { setImmediate, setTimeout } from 'node:timers/promises';

import { describe, expect, test } from 'vitest';

import { argsort, groupBy, quantile, sample, sort, topk, unique } from '../../lib/index.js';
import { randomWords } from '../support/data.js';
import { gpus, withAlgorithm } from '../support/devices.js';
import { simulated } from './simulated.js';

const MS_EACH = 700;

/** A sample or a histogram of one of these misleads about all the others. */
const FILLS = [
  (u) => 100 * u,
  (u) => 1e6 + 50 * u,
  () => 50,
  (u) => Math.floor(100 * u),
  (u) => 2e9 * u,
  (u) => 50 + u / 99,
];

describe.skipIf(!simulated)('an input that changes', () => {
  test.for([
    ['a sort in one launch', 12_000, '', (x) => argsort(x)],
    ['a sort by a tally', 30_000, '', (x) => sort(x)],
    ['ranks by a tally', 20_000, '', (x) => unique(x, { inverse: true })],
    ['groups by a tally', 20_000, '', (x) => groupBy([x], { size: 200 })],
    ['a radix select', 40_000, 'radixSelect', (x) => topk(x, 300)],
    ['a tree select', 90_000, 'treeSelect', (x) => topk(x, 50)],
    ['a sample select', 90_000, 'sampleSelect', (x) => topk(x, 1000)],
    ['a top-k of a segment', 8000, '', (x) => topk(x, 100, { offsets: [0, 8000] })],
    ['quantiles in one block', 20_000, '', (x) => quantile(x, [0.3, 0.5])],
    ['quantiles by brackets', 150_000, '', (x) => quantile(x, 0.5)],
    ['a draw', 30_000, '', (x) => sample(x, { topK: 2000, topP: 0.9 })],
  ] as const)('lets %s end', async ([, length, algorithm, run]) => {
    const [gpu, next] = [gpus[0], randomWords(length)];
    const inputs = FILLS.map((fill) => Float32Array.from({ length }, () => fill(next() / 2 ** 32)));
    using buffer = gpu.hostBuffer('float32', length);
    using x = buffer.view();
    for (const end = performance.now() + MS_EACH; performance.now() < end;) {
      using _result = withAlgorithm(gpu, algorithm, () => run(x));
      const state = { isDone: false };
      const done = gpu.synchronize().finally(() => (state.isDone = true));
      const pauseMs = next() % 4;
      while (!state.isDone) {
        buffer.data.set(inputs[next() % inputs.length]);
        await (pauseMs === 0 ? setImmediate() : setTimeout(pauseMs));
      }
      await expect(done).resolves.toBeUndefined();
    }
  });
});
