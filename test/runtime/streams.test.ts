import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';

import { argsort, gather, sort, topk } from '../../lib/index.js';
import { expectSameBits } from '../support/check.js';
import { finiteFloats } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';

describe.each(namedDevices)('on %s', (_, device) => {
  const longLength = device.backend === 'cpu' ? 2 ** 22 : 2 ** 27;

  /** Queues work that far outlasts a turn of the event loop. */
  function queueLongWork(stream) {
    using x = device.alloc('float32', [longLength]);
    x.write(finiteFloats(2 ** 20));
    using out = argsort(x, { stream });
    for (let i = 0; i < 15; i++) argsort(x, { stream, out });
  }
  const skip = tooLarge(longLength);

  test('arrays pass between streams, with readers and writers in order', async () => {
    const data = finiteFloats(30_000);
    const streams = [device.createStream(), device.createStream(), undefined];
    using x = device.alloc('float32', [data.length]);
    const results = [];
    for (let round = 0; round < 6; round++) {
      x.write(data.map((value) => value + round));
      using order = argsort(x, { stream: streams[round % 3] });
      using sorted = gather(x, order, { stream: streams[(round + 1) % 3] });
      results.push(sorted.download());
    }
    streams.forEach((stream) => stream?.dispose());
    for (const [round, result] of (await Promise.all(results)).entries()) {
      expectSameBits(result, data.map((value) => value + round).sort());
    }
  });

  test('the event loop turns while a promise waits', { skip }, async () => {
    queueLongWork();
    const done = device.synchronize().then(() => 'work');
    expect(await Promise.race([done, setImmediate('event loop')])).toBe('event loop');
    await done;
  });

  // A GPU may finish during these copies, so test/simulator/waits.test.ts holds one still.
  test.skipIf(skip || device.backend !== 'cpu')(
    'after ready(), a write does not wait for earlier work',
    async () => {
      const data = new Int32Array(600_000);
      using x = device.alloc('int32', [data.length]);
      await device.synchronize();
      queueLongWork();
      // On the CPU, only an array that queued work uses is written through the queue.
      sort(x, { out: x });
      const done = device.synchronize().then(() => 'work');
      for (let step = 1; step <= 5; step++) {
        await device.ready();
        x.write(data.fill(step));
      }
      expect(await Promise.race([done, setImmediate('writes')])).toBe('writes');
      expectSameBits(await x.download(), data);
    },
  );

  test('a busy stream does not hold up another', { skip }, async () => {
    using stream = device.createStream();
    using x = device.upload(Float32Array.of(1, 3, 2));
    using best = topk(x, 1);
    await device.synchronize();
    queueLongWork(stream);
    const finished = [];
    const long = stream.synchronize().then(() => finished.push('long'));
    topk(x, 1, { out: best });
    await Promise.all([long, best.indices.download().then(() => finished.push('short'))]);
    expect(finished).toEqual(['short', 'long']);
  });

  test('the device waits for a stream that was disposed of', { skip }, async () => {
    const stream = device.createStream();
    queueLongWork(stream);
    const finished = [];
    const own = stream.synchronize().then(() => finished.push('stream'));
    stream.dispose();
    await device.synchronize();
    await setImmediate();
    expect(finished).toEqual(['stream']);
    await own;
  });

  test('a signal ends the wait, not the work', { skip }, async () => {
    queueLongWork();
    using sorted = sort(device.upload(Float32Array.of(2, 1)));
    const controller = new AbortController();
    const { signal } = controller;
    const waits = [
      device.synchronize({ signal }),
      sorted.download({ signal }),
      device.uploadAsync(new Int8Array(4), { signal }),
    ];
    controller.abort();
    waits.push(device.ready({ signal }));
    for (const { reason } of await Promise.allSettled(waits)) expect(reason).toBe(signal.reason);
    expect([...(await sorted.download())]).toEqual([1, 2]);
  });

  test('a caller that runs far ahead loses nothing', async () => {
    using stream = device.createStream();
    using counts = device.alloc('int32', [1500]);
    for (let i = 0; i < counts.length; i++) counts.write(Int32Array.of(i), i);
    await Promise.all([device.ready(), stream.ready()]);
    expectSameBits(
      await counts.download(),
      new Int32Array(1500).map((_zero, i) => i),
    );
  });

  test('time runs the work once more than it measures, and orders its figures', () => {
    using x = device.upload(finiteFloats(5000));
    using out = argsort(x);
    let calls = 0;
    const { minUs, medianUs, maxUs } = device.time(() => (calls++, argsort(x, { out })), {
      runs: 5,
    });
    expect(calls).toBe(6);
    expect([0, minUs, medianUs, maxUs]).toEqual([0, minUs, medianUs, maxUs].sort((a, b) => a - b));
    expect(minUs).toBeGreaterThan(0);
    expect(() => device.time(() => sort(5))).toThrow(/typed array/);
  });
});
