// Copies on a device, and arrays over a host buffer's own bytes.
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';

import { argsort, gather, openDevice, sample, sort, topk, unique } from '../../lib/index.js';
import { expectCode, expectSameBits } from '../support/check.js';
import { gpus, namedDevices, underSlowTool } from '../support/devices.js';

const counting = (length) => new Int16Array(length).map((_, i) => i + 1);

describe.each(namedDevices)('on %s', (_, device) => {
  test.for([0, 1, 6, 3001])('write copies %i elements as set() does, also in place', (length) => {
    for (const [from, to] of [
      [0, 3],
      [4, 2],
      [1, 1],
    ]) {
      const expected = counting(length + 4);
      using x = device.upload(expected);
      using other = device.alloc('int16', [length + 4]);
      using source = x.slice(from, from + length);
      other.write(source, to);
      x.write(source, to);
      const elsewhere = new Int16Array(length + 4);
      elsewhere.set(expected.subarray(from, from + length), to);
      expectSameBits(other.downloadSync(), elsewhere);
      expectSameBits(x.downloadSync(), expected.copyWithin(to, from, from + length));
    }
  });

  test.for([2, 2000])('a recorded write of %i reads its source at each launch', (length) => {
    using history = device.alloc('int16', [3, length]);
    using older = history.slice(0, 2);
    using latest = device.alloc('int16', [length]);
    using graph = device.record(() => {
      history.write(older, length);
      history.write(latest);
    });
    for (const step of [1, 2, 3, 4]) {
      latest.write(new Int16Array(length).fill(step));
      graph.launch();
    }
    const expected = new Int16Array(3 * length).map((_zero, i) => 4 - Math.floor(i / length));
    expectSameBits(history.downloadSync(), expected);
  });

  test('a bad source is refused', () => {
    using x = device.alloc('int16', [2]);
    using halves = device.alloc('float16', [1]);
    expectCode(() => x.write(halves), 'ERR_INVALID_ARG_TYPE', /source must be int16/);
    expectCode(() => x.write(x, 1), 'ERR_OUT_OF_RANGE', /source has 2 elements, but only 1/);
    expectCode(() => x.write(x, -1), 'ERR_OUT_OF_RANGE', /offset/);
    halves.dispose();
    expectCode(() => x.write(halves), 'ERR_DISPOSED', /source/);
  });

  test('a failed result fails just the bytes that it is copied to, until they are overwritten', () => {
    using x = device.upload(counting(4));
    using indices = device.upload(Int32Array.of(0, 1, 9));
    using bad = gather(x, indices);
    using target = device.upload(counting(6));
    target.write(bad, 1);
    target.write(Int16Array.of(7), 2);
    const outcomes = [0, 1, 2, 3, 4, 5].map((i) => {
      using element = target.slice(i, i + 1);
      try {
        return element.downloadSync()[0];
      } catch (error) {
        return error.code;
      }
    });
    expect(outcomes).toEqual([1, 'ERR_OUT_OF_RANGE', 7, 'ERR_OUT_OF_RANGE', 5, 6]);
  });

  test.skipIf(underSlowTool)('failed slices of one array cost the same, however many', () => {
    using x = device.upload(counting(4));
    using bad = device.upload(Int32Array.of(9));
    const cpuTimeEach = (count) => {
      using target = device.alloc('int16', [count]);
      const { user } = process.cpuUsage();
      for (let i = 0; i < count; i++) {
        using out = target.slice(i, i + 1);
        gather(x, bad, { out });
      }
      expectCode(() => target.downloadSync(), 'ERR_OUT_OF_RANGE', /one was 9/);
      return (process.cpuUsage().user - user) / count;
    };
    const few = cpuTimeEach(2000);
    // Time in the square of the count would make this about 10.
    expect(cpuTimeEach(20_000) / few).toBeLessThan(4);
  });

  test('download takes options of any class and realm', async () => {
    using x = device.upload(counting(2));
    const signal = AbortSignal.abort();
    class Options {
      signal = undefined;
    }
    for (const options of [runInNewContext('({})'), new Options(), Object.create(null)]) {
      expectSameBits(await x.download(options), counting(2));
      await expect(x.download(Object.assign(options, { signal }))).rejects.toBe(signal.reason);
    }
    for (const into of [new ArrayBuffer(4), [0, 0], x]) {
      await expect(x.download(into)).rejects.toThrow(/into must be a typed array/);
    }
  });

  test("kernels read and write a host buffer's view in place", async () => {
    using buffer = device.hostBuffer('float32', 6);
    const { liveBytes } = device.memory();
    using rows = buffer.view({ shape: [2, 3] });
    expect([rows.dtype, rows.shape, device.memory().liveBytes]).toEqual([
      'float32',
      [2, 3],
      liveBytes,
    ]);
    using best = topk(rows, 1);
    using graph = device.record(() => {
      topk(rows, 1, { out: best });
      sort(rows, { out: rows });
    });
    for (const [given, indices] of [
      [
        [3, 1, 2, 4, 6, 5],
        [0, 1],
      ],
      [
        [2, 1, 3, 6, 5, 4],
        [2, 0],
      ],
    ]) {
      await device.synchronize();
      buffer.data.set(given);
      graph.launch();
      await device.synchronize();
      expect([...buffer.data]).toEqual([1, 2, 3, 4, 5, 6]);
      expect([...best.indices.downloadSync()]).toEqual(indices);
    }
  });

  test('a sort from one view to another is done when synchronize() is', async () => {
    using keys = device.hostBuffer('int32', 6);
    using order = device.hostBuffer('int32', 7);
    using x = keys.view();
    using whole = order.view();
    using out = whole.slice(1);
    keys.data.set([3, 1, 2, 9, 8, 7]);
    argsort(x, { offsets: [0, 3, 6], out });
    await device.synchronize();
    expect([...order.data]).toEqual([0, 1, 2, 0, 5, 4, 3]);

    using rows = x.reshape([3, 2]);
    sort(rows, { axis: 0, out: rows });
    await device.synchronize();
    expect([...keys.data]).toEqual([2, 1, 3, 7, 8, 9]);
    expectCode(() => argsort(x, { out: x }), 'ERR_INVALID_ARG_VALUE', /overlaps/);
  });

  test('a recorded draw reads its options from a view, and writes to one', async () => {
    using logits = device.upload(Float32Array.of(0, 9, 1, 5), { shape: [1, 4] });
    using allowed = device.hostBuffer('uint32', 1);
    using drawn = device.hostBuffer('int32', 1);
    using mask = allowed.view();
    using tokens = drawn.view();
    using graph = device.record(() => sample(logits, { temperature: 0, mask, out: { tokens } }));
    for (const [bits, token] of [
      [0b1111, 1],
      [0b1101, 3],
    ]) {
      allowed.data[0] = bits;
      graph.launch();
      await device.synchronize();
      expect(drawn.data[0]).toBe(token);
    }
  });

  test('a view keeps the padding of what was sorted into it', async () => {
    using x = device.upload(Int32Array.of(5, -2, 5, 5));
    using distinct = unique(x);
    using buffer = device.hostBuffer('int32', 4);
    using view = buffer.view();
    sort(distinct.values, { out: view });
    using again = await unique(view).fit();
    expect([...again.values.downloadSync()]).toEqual([-2, 5]);
  });

  test("synchronize() rejects, once, where a bad value has failed a view's result", async () => {
    using buffer = device.hostBuffer('float32', 1);
    using out = buffer.view();
    using x = device.upload(Float32Array.of(5, 6));
    using bad = device.upload(Int32Array.of(2));
    using stream = device.createStream();
    using graph = device.record(() => gather(x, bad, { out }));
    using failed = gather(x, bad);
    await device.synchronize();
    const failure = { code: 'ERR_OUT_OF_RANGE' };
    for (const write of [
      () => gather(x, bad, { out }),
      () => graph.launch(),
      () => sort(failed, { out }),
      () => out.write(failed),
    ]) {
      write();
      await stream.synchronize();
      await expect(device.synchronize()).rejects.toMatchObject(failure);
      await device.synchronize();
    }

    gather(x, bad, { out, stream });
    const stop = new AbortController();
    const abandoned = stream.synchronize({ signal: stop.signal });
    stop.abort();
    await expect(abandoned).rejects.toMatchObject({ name: 'AbortError' });
    await expect(stream.synchronize()).rejects.toMatchObject(failure);

    bad.write(Int32Array.of(1));
    graph.launch();
    await device.synchronize();
    expect(buffer.data[0]).toBe(6);
  });

  test('a view can be copied to and from its own buffer, and outlives it', async () => {
    const buffer = device.hostBuffer('int16', 4000);
    const expected = counting(4000);
    buffer.data.set(expected);
    using view = buffer.view();
    view.write(buffer.data.subarray(0, 3999), 1);
    using tail = view.slice(2);
    await tail.download(buffer.data.subarray(0, 3998));
    expected.copyWithin(1, 0).copyWithin(0, 2);
    expectCode(() => buffer.view({ shape: [3] }), 'ERR_INVALID_ARG_VALUE', /shape.*4000/);
    expectCode(() => view.share(), 'ERR_INVALID_ARG_VALUE', /host buffer|GPU/);
    buffer.dispose();
    expectCode(() => buffer.view(), 'ERR_DISPOSED');
    device.trim();
    expectSameBits(view.downloadSync(), expected);
  });

  test('a view has the dtype of its buffer, and may be empty', () => {
    using buffer = device.hostBuffer('bfloat16', 0);
    using view = buffer.view();
    expect([view.dtype, view.shape, view.downloadSync().length]).toEqual(['bfloat16', [0], 0]);
  });
});

test('the CPU shares its memory with the host', () => {
  expect(openDevice('cpu').unified).toBe(true);
});

test.skipIf(gpus.length === 0)('write refuses an array of another device', () => {
  using here = openDevice('cpu').alloc('int8', [1]);
  using there = gpus[0].alloc('int8', [1]);
  expectCode(() => here.write(there), 'ERR_INVALID_ARG_VALUE', /source is on .* to\(\)/);
});
