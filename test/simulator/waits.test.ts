// Calls that must return while the GPU is busy.
import { setTimeout } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';

import { argsort, createSampler, sort } from '../../lib/index.js';
import { expectSameBits } from '../support/check.js';
import { gpus } from '../support/devices.js';
import { holdGpu, liveObjects, planFailure } from './controls.js';
import { simulated } from './simulated.js';

const MIB = 2 ** 20;

describe.skipIf(!simulated)('while the GPU is busy', () => {
  const [gpu] = gpus;

  test('writes after ready() never wait, and ready() waits for their backlog', async () => {
    const data = new Int32Array(1_000_000);
    using x = gpu.alloc('int32', [6, data.length]);
    const writeRow = async (row) => {
      await gpu.ready();
      x.write(data.fill(row + 1), row * data.length);
    };
    const release = holdGpu();
    // The fifth finds no staging memory.
    for (let row = 0; row < 5; row++) await writeRow(row);
    await expect(gpu.ready({ signal: AbortSignal.timeout(50) })).rejects.toThrow(/timeout/);
    expect(release()).toBe(true);
    await writeRow(5);
    const rows = await x.download();
    expect(rows.every((value, i) => value === 1 + Math.floor(i / data.length))).toBe(true);
  });

  test('nor do many small uploads, one from pinned memory, and one larger than all staging', async () => {
    const large = new Uint8Array(90 * MIB);
    for (let at = 0; at < large.length; at += 4099) large[at] = at % 251;
    using pinned = gpu.hostBuffer('int32', 2);
    await gpu.synchronize();
    const release = holdGpu();
    await gpu.ready();
    const small = Array.from({ length: 100 }, (_, i) => gpu.upload(Int32Array.of(i)));
    small.push(gpu.upload(pinned.data.fill(100)));
    pinned.data.fill(0);
    using x = gpu.upload(large);
    expect(release()).toBe(true);
    expect(small.map((each) => each.downloadSync()[0])).toEqual([...small.keys()]);
    expect(Buffer.compare(x.downloadSync(), large)).toBe(0);
    for (const each of small) each.dispose();
  });

  test('no dispose() waits, and all is freed afterwards', async () => {
    await gpu.synchronize();
    gpu.trim();
    const before = liveObjects();
    const [x, stream] = [gpu.upload(Int8Array.of(2, 1)), gpu.createStream()];
    const graph = gpu.record(() => sort(x, { out: x }));
    const sampler = createSampler({ device: gpu, vocab: 4, slots: 1 });
    // More than the cache keeps.
    const pinned = gpu.hostBuffer('int8', 260 * MIB);
    const release = holdGpu();
    graph.launch({ stream });
    // With this, nothing else refers to the stream.
    x.write(pinned.data.subarray(0, 2));
    const other = gpu.createStream();
    sort(x, { out: x, stream: other });
    sort(x, { out: x });
    for (const resource of [other, stream, graph, sampler, pinned, x]) resource.dispose();
    expect(release()).toBe(true);
    await gpu.synchronize();
    await expect.poll(() => (gpu.trim(), liveObjects()), { timeout: 20_000 }).toEqual(before);
  });

  test('waits settle in order, alone or together, however long they take', async () => {
    using x = gpu.upload(Int8Array.of(2, 1));
    for (const count of [1, 3]) {
      const release = holdGpu();
      const settled = [];
      const waits = Array.from({ length: count }, (_, i) =>
        x.download().then(() => settled.push(i)),
      );
      await setTimeout(20);
      expect([settled.length, release()]).toEqual([0, true]);
      await Promise.all(waits);
      expect(settled).toEqual([...waits.keys()]);
    }
  });

  test('an allocation that the runtime refuses empties the pinned cache too', async () => {
    using x = gpu.upload(Int8Array.of(2, 1));
    gpu.hostBuffer('int8', MIB).dispose();
    await gpu.synchronize();
    expect(gpu.memory().pinnedBytes).toBeGreaterThan(MIB);
    const callOff = planFailure({ of: 'allocation', nth: 1 });
    using order = argsort(x);
    expect([callOff(), gpu.memory().pinnedBytes]).toEqual([true, 0]);
    expectSameBits(order.downloadSync(), Int32Array.of(1, 0));
  });
});
