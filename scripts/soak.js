// `soak.js [DEVICE]` checks that a long-lived server stays flat, and its event loop free.
// Run `npm run build` first. It exits with 1 if a bound is missed.
import { randomFillSync } from 'node:crypto';
import { monitorEventLoopDelay } from 'node:perf_hooks';

import { argsort, createSampler, lexsort, openDevice, sort, topk } from '../dist/index.js';

const MIB = 2 ** 20;
const MOST_GROWTH_MIB = 16;
const MOST_DELAY_MS = 5;
const device = openDevice(process.argv[2]);

/**
 * @param {string} text
 * @param {boolean} holds
 */
function report(text, holds) {
  console.log(`${text}: ${holds ? 'ok' : 'FAILED'}`);
  if (!holds) process.exitCode = 1;
}

/**
 * Compares the memory after the first quarter of the steps with that after the last.
 * @param {string} name
 * @param {number} steps
 * @param {(step: number) => Promise<unknown> | undefined} run
 */
async function requireFlat(name, steps, run) {
  const quarters = [];
  for (let step = 1; step <= steps; step++) {
    await run(step);
    if (step % (steps / 4) !== 0) continue;
    await device.synchronize();
    const { liveBytes, cachedBytes } = device.memory();
    quarters.push({
      host: process.memoryUsage.rss() / MIB,
      device: (liveBytes + cachedBytes) / MIB,
    });
  }
  for (const place of /** @type {const} */ (['host', 'device'])) {
    const [first = 0, ...later] = quarters.map((quarter) => quarter[place]);
    const figures = [first, ...later].map((mib) => mib.toFixed(1)).join(', ');
    report(
      `${name}, ${place} MiB by quarter: ${figures}`,
      Math.max(...later) - first < MOST_GROWTH_MIB,
    );
  }
}

/** @param {number} length */
const randomKeys = (length) => device.upload(randomFillSync(new Int32Array(length)));

console.log(`${device.name} (${device.id})`);

const vocab = 8192;
const sampler = createSampler({ device, vocab, slots: 1 });
const logits = device.upload(new Float32Array(vocab).map(() => 9 * Math.random()));
await requireFlat('1,000,000 sampling steps', 1e6, (step) => {
  if (step % 100 === 1)
    sampler.set(0, step % 2000 === 1 ? { topP: 0.9, frequencyPenalty: 1 } : { topK: 50 });
  const drawn = sampler.next(logits);
  const tokens = step % 50 === 0 ? drawn.tokens.download() : undefined;
  drawn.dispose();
  return tokens;
});

const keys = randomKeys(2 ** 18);
await requireFlat('10,000 mixed sorts', 1e4, (step) => {
  const x = keys.slice(0, 100 + ((step * 7919) % (keys.length - 100)));
  const calls = [
    () => sort(x),
    () => argsort(x),
    () => topk(x, 100),
    () => lexsort([x, x]),
    () => sort(x, { offsets: [0, 9, x.length] }),
  ];
  calls[step % calls.length]?.().dispose();
  x.dispose();
  return device.ready();
});

const large = randomKeys(1e8);
const out = sort(large);
await device.synchronize();
const delay = monitorEventLoopDelay({ resolution: 1 });
delay.enable();
for (
  const until = performance.now() + 3000;
  performance.now() < until;
  await device.synchronize()
) {
  for (let queued = 0; queued < 3; queued++) sort(large, { out });
}
const p99 = delay.percentile(99) / 1e6;
report(`p99 event loop delay during sorts of 100M keys: ${p99.toFixed(2)} ms`, p99 < MOST_DELAY_MS);
