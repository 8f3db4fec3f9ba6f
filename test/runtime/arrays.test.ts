import { describe, expect, test } from 'vitest';

import { argsort, openDevice, sort, sortPairs, topk } from '../../lib/index.js';
import { expectCode, expectSameBits } from '../support/check.js';
import { randomBits } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';
import { CLASSES, DTYPES } from '../support/reference.js';

const detach = (typed) => structuredClone(typed.buffer, { transfer: [typed.buffer] });

describe.each(namedDevices)('on %s', (_, device) => {
  test.for(DTYPES)('%s goes there and back', async (dtype) => {
    const data = randomBits(dtype, 24);
    using x = device.upload(data, { dtype, shape: [2, 3, 4] });
    expect(x).toMatchObject({ dtype, shape: [2, 3, 4], length: 24, device });
    expect(x.downloadSync()).toBeInstanceOf(CLASSES[dtype]);
    expectSameBits(x.downloadSync(), data);
    expectSameBits(await x.download(), data);
  });

  // These end inside a small staging block, inside a large one, and past the whole set.
  test.for([0, 700_001, 20_000_003, 80_000_001])(
    '%i bytes by every route',
    async (length, { skip }) => {
      skip(tooLarge(length));
      const data = randomBits('uint8', length);
      using x = device.upload(data);
      using y = await device.uploadAsync(data);
      using z = y.to(openDevice('cpu'));
      expectSameBits(await x.download(), data);
      expectSameBits(y.downloadSync(), data);
      expectSameBits(z.downloadSync(), data);
      const into = new Uint8Array(length + 1).subarray(1);
      expect(await x.download(into)).toBe(into);
      expectSameBits(into, data);
    },
  );

  test('alloc gives zeros, in memory that was used before too', () => {
    device.upload(new Int32Array(5000).fill(-1)).dispose();
    expectSameBits(device.alloc('int32', [5000]).downloadSync(), new Int32Array(5000));
  });

  test('views share memory, and each keeps it alive', () => {
    const x = device.upload(Int16Array.of(1, 2, 3, 4, 5, 6), { shape: [3, 2] });
    using rows = x.slice(1, 3);
    using flat = x.reshape([6]);
    x.dispose();
    rows.write(Int16Array.of(40), 1);
    expect(rows.shape).toEqual([2, 2]);
    expect([...flat.downloadSync()]).toEqual([1, 2, 3, 40, 5, 6]);
    expect([...sort(rows, { descending: true }).downloadSync()]).toEqual([40, 3, 6, 5]);
  });

  test('to() makes a copy, on the same device too', () => {
    using x = device.upload(Int8Array.of(1, 2));
    using copy = x.to(device);
    x.write(Int8Array.of(9));
    expect([...copy.downloadSync()]).toEqual([1, 2]);
  });

  test('results keep the leading axes, and out is what comes back', () => {
    using x = device.upload(randomBits('int32', 60), { shape: [3, 4, 5] });
    using best = topk(x, 2);
    using pairs = sortPairs(x, device.alloc('float64', [3, 4, 5]));
    using order = argsort(x);
    expect([best.values.shape, best.indices.shape]).toEqual([
      [3, 4, 2],
      [3, 4, 2],
    ]);
    expect([best.indices.dtype, pairs.values.dtype, order.dtype]).toEqual([
      'int32',
      'float64',
      'int32',
    ]);
    expect(topk(x, 2, { largest: false, out: best })).toBe(best);
    expect(argsort(x, { out: order })).toBe(order);
    expect(best.indices.downloadSync().subarray(0, 2)).toEqual(order.downloadSync().subarray(0, 2));
  });

  test('a download sees the work before it, and nothing after', async () => {
    const x = device.upload(Float32Array.of(3, 1, 2));
    sort(x, { out: x });
    const pending = x.download();
    x.write(Float32Array.of(7, 7, 7));
    x.dispose();
    device.upload(Float32Array.of(8, 8, 8));
    expect([...(await pending)]).toEqual([1, 2, 3]);
  });

  test('the source of an upload is free at once', () => {
    const data = new Int32Array(100_000).fill(5);
    using x = device.upload(data);
    data.fill(6);
    detach(data);
    expect(new Set(x.downloadSync())).toEqual(new Set([5]));
  });

  test('a getter that detaches the input gets an error', () => {
    for (const call of [device.upload.bind(device), argsort]) {
      const data = new Float32Array(1000);
      const shape = Object.defineProperty([0], 0, { get: () => (detach(data), 1000) });
      expectCode(() => call(data, { shape }), 'ERR_INVALID_ARG_VALUE', /detached/);
    }
  });

  test('detaching during uploadAsync or a download rejects', async () => {
    const live = device.memory().liveBytes;
    const data = new Float32Array(1000);
    const upload = device.uploadAsync(data);
    detach(data);
    await expect(upload).rejects.toMatchObject({ code: 'ERR_INVALID_ARG_VALUE' });
    expect(device.memory().liveBytes).toBeLessThanOrEqual(live);

    const into = new Float32Array(1000);
    const download = device.alloc('float32', [1000]).download(into);
    detach(into);
    await expect(download).rejects.toMatchObject({ code: 'ERR_INVALID_ARG_VALUE' });
  });

  test('a host buffer goes in and out, and is detached by dispose', async () => {
    const buffer = device.hostBuffer('float32', 4);
    expect([...buffer.data]).toEqual([0, 0, 0, 0]);
    buffer.data.set([4, 2, 3, 1]);
    using x = device.upload(buffer.data);
    buffer.data.fill(9);
    expect(await sort(x).download(buffer.data)).toBe(buffer.data);
    expect([...buffer.data]).toEqual([1, 2, 3, 4]);
    x.write(buffer.data.subarray(2));
    expect([...x.downloadSync(buffer.data)]).toEqual([3, 4, 3, 1]);

    const pending = x.download(buffer.data);
    const view = buffer.data.subarray(1);
    buffer.dispose();
    buffer.dispose();
    await pending;
    expect([buffer.data.length, view.length]).toEqual([0, 0]);
    expect([...device.hostBuffer('float32', 4).data]).toEqual([0, 0, 0, 0]);
  });

  test.skipIf(!globalThis.Float16Array)('a Float16Array is float16', () => {
    const data = globalThis.Float16Array.of(2, -1, 0.5);
    expect(sort(data)).toEqual(data.toSorted());
    using x = device.upload(data);
    expect(x.dtype).toBe('float16');
    expect(sort(x).downloadSync(new globalThis.Float16Array(3))).toEqual(data.toSorted());
  });
});
