// What the garbage collector is told, and what happens when the host's memory runs short.
import { spawnSync } from 'node:child_process';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';

import { createSampler, sum } from '../../lib/index.js';
import { root } from '../support/child.js';
import { namedDevices, underSlowTool } from '../support/devices.js';

const MIB = 2 ** 20;

describe.skipIf(underSlowTool).each(namedDevices)('on %s', (_, device) => {
  // Each leaves 4 MiB to a small object.
  const forget = {
    view() {
      using x = device.alloc('uint8', [4 * MIB]);
      x.slice(0, 1);
    },
    graph() {
      using x = device.alloc('uint8', [4 * MIB]);
      device.record(() => sum(x).dispose());
    },
    sampler: () => createSampler({ device, vocab: MIB, slots: 1 }).set(0, { presencePenalty: 1 }),
    'host buffer': () => device.hostBuffer('uint8', 4 * MIB),
    "host buffer's view"() {
      using buffer = device.hostBuffer('uint8', 4 * MIB);
      using view = buffer.view();
      view.slice(0, 1);
    },
  };

  test.for(Object.keys(forget))('a forgotten %s is collected in time', async (kind) => {
    let most = 0;
    for (let turn = 0; turn < 160; turn++) {
      forget[kind]();
      await device.synchronize();
      await setImmediate();
      const { liveBytes, pinnedBytes } = device.memory();
      most = Math.max(most, liveBytes + pinnedBytes);
    }
    expect(most).toBeLessThan(480 * MIB);
    globalThis.gc();
    await expect.poll(() => (device.trim(), device.memory().pinnedBytes)).toBe(0);
  });

  test('pinned memory is reported, and little of it is kept', async () => {
    device.trim();
    const buffers = Array.from({ length: 5 }, () => device.hostBuffer('uint8', 64 * MIB));
    expect(device.memory().pinnedBytes).toBe(320 * MIB);
    buffers.pop().dispose();
    expect(device.memory().pinnedBytes).toBe(320 * MIB);
    for (const buffer of buffers) buffer.dispose();
    await expect.poll(() => device.memory().pinnedBytes).toBeLessThanOrEqual(256 * MIB);
    device.trim();
    expect(device.memory().pinnedBytes).toBe(0);
  });
});

// Only Linux enforces `ulimit -v`.
test.skipIf(underSlowTool || process.platform !== 'linux').for([
  ['a device array', "cpu.alloc('uint8', [128 << 20])"],
  ['a new result', 'hipsort.sort(x)'],
  ['scratch', 'hipsort.argsort(x.subarray(0, indices.length), { out: indices })'],
])('cached pinned memory is given up for %s', ([, call]) => {
  const source = `
    import * as hipsort from 'hipsort';
    const cpu = hipsort.openDevice('cpu');
    const [x, indices] = [new Float64Array(16 << 20), new Int32Array(12 << 20)];
    await cpu.alloc('uint8', [1]).download();
    const buffers = [1, 2, 3].map(() => cpu.hostBuffer('uint8', 64 << 20));
    // Untouched, these take addresses but no memory.
    const ballast = [];
    try { for (;;) ballast.push(new ArrayBuffer(64 << 20)); } catch {}
    for (const buffer of buffers) buffer.dispose();
    const before = cpu.memory().pinnedBytes;
    ${call};
    console.log(before >> 20, cpu.memory().pinnedBytes, ballast.length > 0);`;
  const { stdout, stderr } = spawnSync(
    'sh',
    ['-c', 'ulimit -v 2500000; exec "$0" --input-type=module -e "$1"', process.execPath, source],
    { cwd: root, encoding: 'utf8', env: { ...process.env, HIPSORT_THREADS: '1' } },
  );
  expect(stdout + stderr).toBe('192 0 true\n');
});
