// `soak.js [DEVICE] [--scale 0.1]` checks that a long-lived server stays flat, its event loop free
// and its aborts prompt. --scale multiplies the length of every part. Run `npm run build` first. It
// exits with 1 if a bound is missed.
import { randomFillSync } from 'node:crypto';
import { monitorEventLoopDelay } from 'node:perf_hooks';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';

import {
  argsort,
  argsortLarge,
  createSampler,
  lexsort,
  openDevice,
  sort,
  sum,
  topk,
  topkLarge,
} from '../dist/index.js';

const MIB = 2 ** 20;
const MOST_GROWTH_MIB = 16;
// The garbage collector lets tens of MiB gather between its runs, and the caches keep that much.
const MOST_FORGOTTEN_MIB = 512;
// However short the run, the caches must fill first.
const WARM_UP_STEPS = 400;
const MOST_DELAY_MS = 5;
const MOST_ABORT_MS = 50;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { scale: { type: 'string', default: '1' } },
});
const scale = Number(values.scale);
if (!(scale > 0)) throw new RangeError(`--scale must be above 0, but got ${values.scale}`);
const device = openDevice(positionals[0]);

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
 * @param {number} fullSteps
 * @param {(step: number) => Promise<unknown> | undefined} run
 */
async function requireFlat(name, fullSteps, run, mostGrowth = MOST_GROWTH_MIB) {
  const steps = 4 * Math.ceil((fullSteps * scale) / 4);
  for (let step = 1; step <= WARM_UP_STEPS; step++) await run(step);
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
      `${steps.toLocaleString('en')} ${name}, ${place} MiB by quarter: ${figures}`,
      Math.max(...later) - first < mostGrowth,
    );
  }
}

/** @param {number} length */
const randomKeys = (length) => device.upload(randomFillSync(new Int32Array(length)));

console.log(`${device.name} (${device.id})`);

const vocab = 8192;
const sampler = createSampler({ device, vocab, slots: 1 });
const logits = device.upload(new Float32Array(vocab).map(() => 9 * Math.random()));
await requireFlat('sampling steps', 1e6, (step) => {
  if (step % 100 === 1)
    sampler.set(0, step % 2000 === 1 ? { topP: 0.9, frequencyPenalty: 1 } : { topK: 50 });
  const drawn = sampler.next(logits);
  const tokens = step % 50 === 0 ? drawn.tokens.download() : undefined;
  drawn.dispose();
  return tokens;
});

const keys = randomKeys(2 ** 18);
await requireFlat('mixed sorts', 1e4, (step) => {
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

/** Each but the last leaves 4 MiB to a small object. */
const forget = {
  arrays: () => device.alloc('uint8', [4 * MIB]),
  views() {
    const x = device.alloc('uint8', [4 * MIB]);
    x.slice(0, 1);
    x.dispose();
  },
  graphs() {
    const x = device.alloc('uint8', [4 * MIB]);
    device.record(() => sum(x).dispose());
    x.dispose();
  },
  samplers: () => createSampler({ device, vocab: MIB, slots: 1 }).set(0, { presencePenalty: 1 }),
  'host buffers': () => device.hostBuffer('uint8', 4 * MIB).view(),
  streams: () => sum(logits, { stream: device.createStream() }).dispose(),
};
for (const [kind, forgetOne] of Object.entries(forget)) {
  const step = async () => {
    forgetOne();
    await device.synchronize();
    await setImmediate();
  };
  await requireFlat(`forgotten ${kind}`, 4000, step, MOST_FORGOTTEN_MIB);
}

const column = randomFillSync(new Int32Array(Math.ceil(1e8 * Math.min(scale, 1))));
const large = device.upload(column);
const out = sort(large);
await device.synchronize();
const delay = monitorEventLoopDelay({ resolution: 1 });
delay.enable();
for (
  const until = performance.now() + 3000 * scale;
  performance.now() < until;
  await device.synchronize()
) {
  for (let queued = 0; queued < 3; queued++) sort(large, { out });
}
const p99 = delay.percentile(99) / 1e6;
const size = `${column.length.toLocaleString('en')} keys`;
report(`p99 event loop delay during sorts of ${size}: ${p99.toFixed(2)} ms`, p99 < MOST_DELAY_MS);

const devices = [device];
/** @type {((signal: AbortSignal) => Promise<unknown>)[]} */
const abortables = [
  (signal) => device.uploadAsync(column, { signal }).then((array) => array.dispose()),
  (signal) => large.download(column, { signal }),
  (signal) => argsortLarge(column, { devices, signal }),
  (signal) => topkLarge(column, Math.ceil(column.length / 10), { devices, signal }),
];
// Room for an eighth of a sort at a time, so that there is a merge to abort.
device.setMemoryLimit(device.memory().liveBytes + 1.1 * column.byteLength);
let slowest = 0;
for (const start of abortables) {
  const began = performance.now();
  await start(new AbortController().signal);
  const whole = performance.now() - began;
  for (const share of [0.1, 0.5, 0.9]) {
    const ms = Math.ceil(whole * share);
    const due = performance.now() + ms;
    const signal = AbortSignal.timeout(ms);
    await start(signal).catch((error) => {
      if (error !== signal.reason) throw error;
    });
    slowest = Math.max(slowest, performance.now() - due);
    await device.synchronize();
    await setTimeout(1);
  }
}
report(`slowest abort of a call on ${size}: ${slowest.toFixed(1)} ms`, slowest < MOST_ABORT_MS);
