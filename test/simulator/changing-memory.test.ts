// A lender, or the owner of a host buffer, may change an array while kernels use it. The result is
// then unspecified, but they must end and stay in bounds, which AddressSanitizer checks.
import { setImmediate, setTimeout } from 'node:timers/promises';

import { describe, expect, test } from 'vitest';

import {
  argsort,
  groupBy,
  nonzero,
  quantile,
  sample,
  sort,
  sortPairs,
  sum,
  topk,
  unique,
} from '../../lib/index.js';
import { randomWords } from '../support/data.js';
import { gpus, withAlgorithm } from '../support/devices.js';
import { lender } from './controls.js';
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

/** Runs the work again and again, and gives `write` one of the inputs after another meanwhile. */
async function expectToEnd(algorithm, work, inputs, write) {
  const [gpu, next] = [gpus[0], randomWords(inputs[0].length)];
  for (const end = performance.now() + MS_EACH; performance.now() < end;) {
    using _result = withAlgorithm(gpu, algorithm, work);
    const state = { isDone: false };
    const done = gpu.synchronize().finally(() => (state.isDone = true));
    const pauseMs = next() % 4;
    while (!state.isDone) {
      write(inputs[next() % inputs.length]);
      await (pauseMs === 0 ? setImmediate() : setTimeout(pauseMs));
    }
    await expect(done).resolves.toBeUndefined();
  }
}

async function expectToEndOnView(dtype, inputs, algorithm, run) {
  using buffer = gpus[0].hostBuffer(dtype, inputs[0].length);
  using view = buffer.view();
  await expectToEnd(
    algorithm,
    () => run(view),
    inputs,
    (values) => buffer.data.set(values),
  );
}

function filled(length) {
  const next = randomWords(length);
  return FILLS.map((fill) => Float32Array.from({ length }, () => fill(next() / 2 ** 32)));
}

// The radix passes are left out: they place keys by counts from an earlier read.
describe.skipIf(!simulated)('lent memory that changes', () => {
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
    using owner = gpus[0].alloc('float32', [length]);
    await gpus[0].synchronize();
    using x = gpus[0].wrap(owner.pointer, { dtype: 'float32', shape: [length] });
    await expectToEnd(
      algorithm,
      () => run(x),
      filled(length),
      (values) => lender.overwrite(owner.pointer, values),
    );
  });
});

describe.skipIf(!simulated)('a host buffer that changes', () => {
  const length = 30_000;
  const ofBytes = (fill) => Uint8Array.from({ length }, (_, i) => fill(i));

  test.for([
    ['argsort', (x) => argsort(x)],
    ['sortPairs', (x) => sortPairs(x, x)],
    ['groupBy', (x) => groupBy([x])],
  ] as const)('lets the radix passes of %s end', async ([, run]) => {
    const inputs = [
      ofBytes((i) => i),
      ofBytes((i) => (i > 0 ? 0 : 255)),
      ofBytes((i) => (i > 0 ? 255 : 0)),
    ];
    await expectToEndOnView('uint8', inputs, 'rangeSort', run);
  });

  const offsets = [(i) => i * 150, () => 0, (i) => (i > 100 ? length : 0), (i) => i * 1e7].map(
    (at) => Int32Array.from({ length: 201 }, (_, i) => at(i)),
  );
  const counts = [0, 50, 5000, length].map((count) => Int32Array.of(count));
  const masks = [0, 1, -1].map((word) => new Uint32Array(Math.ceil(length / 32)).fill(word));

  test.for([
    ['topk by its offsets', offsets, '', (x, view) => topk(x, 50, { offsets: view })],
    ['sum by its offsets', offsets, '', (x, view) => sum(x, { offsets: view })],
    ['topk by its lengths', counts, 'treeSelect', (x, view) => topk(x, 300, { lengths: view })],
    ['nonzero', masks, '', (_, view) => nonzero(view, { size: 32 * view.length })],
  ] as const)('lets %s end', async ([, inputs, algorithm, run]) => {
    using x = gpus[0].upload(filled(length)[0]);
    await expectToEndOnView(inputs === masks ? 'uint32' : 'int32', inputs, algorithm, (view) =>
      run(x, view),
    );
  });

  test.for([
    [
      'topk',
      3000,
      (x, indices, values) => topk(x, 3000, { mask: masks[1], out: { indices, values } }),
    ],
    [
      'a draw',
      1,
      (x, tokens, logprobs) => sample(x, { logprobs: true, out: { tokens, logprobs } }),
    ],
  ] as const)('lets %s into it end', async ([, count, run]) => {
    using x = gpus[0].upload(filled(length)[0]);
    using floats = gpus[0].alloc('float32', [count]);
    const inputs = [0, 2e9, -2e9, 1e6].map((index) => new Int32Array(count).fill(index));
    await expectToEndOnView('int32', inputs, '', (view) => void run(x, view, floats));
  });
});
