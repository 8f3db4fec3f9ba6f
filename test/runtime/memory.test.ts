import { setTimeout } from 'node:timers/promises';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';

import { argsort, sort, topk } from '../../lib/index.js';
import { expectCode } from '../support/check.js';
import { finiteFloats } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';

const MIB = 2 ** 20;

describe.each(namedDevices)('on %s', (_, device) => {
  beforeEach(() => device.trim());
  afterEach(() => device.setMemoryLimit(Infinity));

  test('disposed memory is cached, reused and trimmed', () => {
    const x = device.alloc('uint8', [MIB]);
    expect(device.memory()).toMatchObject({ liveBytes: MIB, cachedBytes: 0, peakBytes: MIB });
    x.dispose();
    x.dispose();
    expect(device.memory()).toMatchObject({ liveBytes: 0, cachedBytes: MIB });
    device.alloc('float32', [MIB / 4]).dispose();
    expect(device.memory()).toMatchObject({ liveBytes: 0, cachedBytes: MIB });
    device.trim();
    expect(device.memory()).toMatchObject({ cachedBytes: 0, limitBytes: device.memoryBytes });
  });

  test('the limit covers arrays, scratch and cache, and a refusal leaves nothing behind', () => {
    device.setMemoryLimit(9 * MIB);
    device.alloc('uint8', [8 * MIB]).dispose();
    using x = device.upload(finiteFloats(MIB));
    expect(device.memory()).toMatchObject({ liveBytes: 4 * MIB, cachedBytes: 0 });
    expectCode(
      () => device.alloc('uint8', [6 * MIB]),
      'ERR_OUT_OF_MEMORY',
      /6291456.*4194304 live.*free/,
    );
    expectCode(() => argsort(x), 'ERR_OUT_OF_MEMORY');
    expectCode(() => device.setMemoryLimit(MIB), 'ERR_OUT_OF_RANGE', /live/);
    expect(device.memory().liveBytes).toBe(4 * MIB);
  });

  test('a small sort works after running out of memory', () => {
    expectCode(() => device.alloc('float64', [2 ** 45]), 'ERR_OUT_OF_MEMORY');
    // Within our own limit, so on a GPU it is the runtime that refuses.
    if (device.backend !== 'cpu' && !tooLarge(2 ** 31)) {
      const attempt = () => device.alloc('uint8', [device.memoryBytes - MIB]);
      expectCode(attempt, 'ERR_OUT_OF_MEMORY');
    }
    using x = device.upload(Int32Array.of(3, 1, 2));
    using sorted = sort(x);
    expect([...sorted.downloadSync()]).toEqual([1, 2, 3]);
  });

  // It would starve whatever else uses the GPU, so it runs only when asked to.
  test.skipIf(device.backend === 'cpu' || !process.env.HIPSORT_TEST_WHOLE_GPU)(
    'it recovers from using up all its real memory',
    () => {
      const held = [];
      expectCode(
        () => {
          for (;;) held.push(device.alloc('uint8', [2 ** 31]));
        },
        'ERR_OUT_OF_MEMORY',
        /wanted 2147483648 bytes/,
      );
      expect(held.length * 2 ** 31).toBeGreaterThan(device.memoryBytes / 2);
      for (const array of held) array.dispose();
      using x = device.upload(Int8Array.of(2, 1));
      expect([...sort(x, { out: x }).downloadSync()]).toEqual([1, 2]);
    },
  );

  test.skipIf(tooLarge(2 ** 24))('100,000 calls in one loop with `using` stay flat', () => {
    using x = device.upload(finiteFloats(64));
    const loop = (calls) => {
      for (let i = 0; i < calls; i++) {
        using best = topk(x, 4);
        if (i % 10_000 === 0) best.indices.downloadSync();
      }
      globalThis.gc();
      return { heap: process.memoryUsage().heapUsed, ...device.memory() };
    };
    const before = loop(1000);
    const after = loop(100_000);
    expect([after.liveBytes, after.cachedBytes]).toEqual([before.liveBytes, before.cachedBytes]);
    expect(after.heap - before.heap).toBeLessThan(2 * MIB);
  });

  test('the garbage collector frees an array that was never disposed of', async () => {
    (() => void device.alloc('uint8', [MIB]))();
    expect(device.memory().liveBytes).toBe(MIB);
    for (let tries = 0; tries < 100 && device.memory().liveBytes > 0; tries++) {
      globalThis.gc();
      await setTimeout(5);
    }
    expect(device.memory().liveBytes).toBe(0);
  });
});
