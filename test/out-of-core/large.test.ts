import { afterEach, describe, expect, test, vi } from 'vitest';

import { argsortLarge, openDevice, sortLarge, topkLarge } from '../../lib/index.js';
import { expectSameBits } from '../support/check.js';
import { finiteFloats, PATTERN_NAMES, patterned } from '../support/data.js';
import { devices as everyDevice, gpus, tooLarge } from '../support/devices.js';
import { DTYPES, referenceArgsort, referenceGather, referenceSort } from '../support/reference.js';

const cpu = openDevice('cpu');
const teams = [...everyDevice.map((device) => [device]), ...gpus.map((gpu) => [gpu, cpu])];
const ORDERS = [{}, { descending: true }, { descending: true, nan: 'last' }];
// Under a tight limit, each call makes hundreds of operations.
const slow = tooLarge(2 ** 20);

function limit(devices, bytes) {
  for (const device of devices) device.setMemoryLimit(Math.ceil(bytes));
}

function expectBest(best, x, dtype, order) {
  expect(best.indices).toBeInstanceOf(Uint32Array);
  expectSameBits(best.indices, Uint32Array.from(order), 'the indices of top-k');
  expectSameBits(best.values, referenceGather(x, x.length, order, order.length), 'top-k');
}

async function expectAllThree(x, dtype, devices, { descending = false, nan } = {}, k = 100) {
  const options = { devices, dtype, descending, nan };
  const before = x.slice();
  expectSameBits(await sortLarge(x, options), referenceSort(x, dtype, x.length, options), 'sort');
  const order = referenceArgsort(x, dtype, x.length, options);
  const indices = await argsortLarge(x, options);
  expect(indices).toBeInstanceOf(Uint32Array);
  expectSameBits(indices, Uint32Array.from(order), 'argsort');
  const best = await topkLarge(x, k, { devices, dtype, largest: descending, nan });
  expectBest(best, x, dtype, order.subarray(0, k));
  expectSameBits(x, before, 'the input');
}

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllGlobals();
  for (const device of new Set([cpu, ...everyDevice])) {
    device.setMemoryLimit(Infinity);
    if (device.memory().liveBytes > 0) throw new Error(`memory is still held on ${device.id}`);
  }
});

describe.each(teams.map((team) => [team.map(({ id }) => id).join(' and '), team]))(
  'on %s',
  (_, devices) => {
    test.for(slow ? ['float32'] : DTYPES)('%s, in a tenth of its size', async (dtype) => {
      const x = patterned('edges', dtype, dtype.endsWith('8') ? 100_003 : 40_003);
      limit(devices, x.byteLength / 10);
      await expectAllThree(x, dtype, devices, ORDERS[DTYPES.indexOf(dtype) % ORDERS.length]);
    });

    test.skipIf(slow).for(PATTERN_NAMES)('%s floats, in every order', async (pattern) => {
      const x = patterned(pattern, 'float32', 20_000);
      limit(devices, 100_000);
      for (const order of ORDERS) await expectAllThree(x, 'float32', devices, order);
    });

    test.skipIf(tooLarge(2 ** 23))('4 million floats, in a tenth of their size', async () => {
      const x = finiteFloats(4_000_000).map((value) => Math.round(value * 1e4) + 0.5);
      limit(devices, x.byteLength / 10);
      const used = devices.map((device) => vi.spyOn(device, 'upload'));
      const sorted = x.toSorted();
      expectSameBits(await sortLarge(x, { devices }), sorted);
      const order = await argsortLarge(x, { devices });
      const wrong = (at, i) =>
        x[at] !== sorted[i] || (x[at] === x[order[i - 1]] && at <= order[i - 1]);
      expect(order.findIndex(wrong)).toBe(-1);
      // This k is more than a device can hold.
      const best = await topkLarge(x, 500_000, { devices, largest: false });
      expectSameBits(best.indices, order.subarray(0, 500_000));
      for (const spy of used) expect(spy).toHaveBeenCalled();
    });

    test.for([0, 1, 33, 140_000])(
      '%i elements that fit go to one device, whole',
      async (length) => {
        const x = patterned('edges', 'float64', length);
        await expectAllThree(x, 'float64', devices, {}, length);
        const used = devices.map((device) => vi.spyOn(device, 'upload'));
        await argsortLarge(x, { devices: devices.toReversed() });
        // A GPU comes first. The CPU sorts a short array where it is.
        const hasCpu = devices.some(({ backend }) => backend === 'cpu');
        const chosen = length === 0 || (hasCpu && length < 140_000) ? undefined : devices[0];
        expect(used.map((spy) => spy.mock.calls.length)).toEqual(
          devices.map((device) => Number(device === chosen)),
        );
      },
    );

    test.skipIf(slow)('eight calls at once share a limit', async () => {
      limit(devices, 16 << 20);
      const x = new Int32Array(600_000).map((_zero, i) => -i);
      const orders = await Promise.all(
        Array.from({ length: 8 }, () => argsortLarge(x, { devices })),
      );
      for (const order of orders)
        expect(order.every((at, i) => at === x.length - 1 - i)).toBe(true);
    });

    test('pieces shrink when other work takes most of the memory', async () => {
      const x = patterned('few', 'int32', 20_000);
      limit(devices, 2 ** 18);
      const taken = [];
      for (const device of devices) {
        vi.spyOn(device, 'upload').mockImplementationOnce((...given) => {
          taken.push(device.alloc('uint8', [2 ** 18 - 2 ** 16]));
          return device.upload(...given);
        });
      }
      const sorting = argsortLarge(x, { devices });
      const order = await sorting.finally(() => taken.forEach((array) => array.dispose()));
      expectSameBits(order, Uint32Array.from(referenceArgsort(x, 'int32', x.length)));
    });

    test('a limit that fits no piece is out of memory', async () => {
      limit(devices, 16);
      await expect(sortLarge(finiteFloats(999), { devices })).rejects.toMatchObject({
        code: 'ERR_OUT_OF_MEMORY',
      });
    });

    test('progress rises to its total, and a signal or a throw stops the call', async () => {
      const x = finiteFloats(20_000);
      limit(devices, 100_000);
      const seen = [];
      await sortLarge(x, { devices, onProgress: (progress) => seen.push(progress) });
      expect(seen.length).toBeGreaterThan(4);
      expect(seen).toEqual(seen.toSorted((a, b) => a.done - b.done));
      expect(seen.at(-1)).toEqual({ done: 40_000, total: 40_000 });

      const reason = new Error('enough');
      for (const call of [sortLarge, argsortLarge, (y, options) => topkLarge(y, 5, options)]) {
        const stop = new AbortController();
        const onProgress = vi.fn<() => void>(() => stop.abort(reason));
        await expect(call(x, { devices, onProgress, signal: stop.signal })).rejects.toBe(reason);
        expect(onProgress.mock.calls.length).toBeLessThanOrEqual(2 * devices.length);
        await expect(call(x, { devices, signal: stop.signal })).rejects.toBe(reason);
        const fail = () => stop.signal.throwIfAborted();
        await expect(call(x, { devices, onProgress: fail })).rejects.toBe(reason);
      }
    });

    test('chunks of any size in one reused buffer give the top-k of the whole', async () => {
      const x = patterned('edges', 'bfloat16', 30_000);
      limit(devices, 100_000);
      async function* chunks() {
        const buffer = new Uint16Array(x.length);
        for (let start = 0, size = 0; start < x.length; start += size, size = 2 * size + 1) {
          const chunk = x.subarray(start, start + size);
          buffer.set(chunk);
          yield buffer.subarray(0, chunk.length);
        }
      }
      const order = referenceArgsort(x, 'bfloat16', x.length, { descending: true }).slice(0, 700);
      const best = await topkLarge(chunks(), 700, { devices, dtype: 'bfloat16' });
      expectBest(best, x, 'bfloat16', order);
    });

    test.skipIf(tooLarge(2 ** 27))('400 MB of chunks pass in constant memory', async () => {
      const chunk = new Int32Array(1_000_003);
      const held = [];
      async function* chunks() {
        for (let i = 0; i < 100; i++) {
          if (i % 33 === 0) held.push((globalThis.gc(), process.memoryUsage().arrayBuffers));
          yield chunk.fill(i >> 1, 7, 8);
        }
      }
      const best = await topkLarge(chunks(), 3, { devices });
      expect([...best.indices]).toEqual([98, 99, 96].map((i) => i * chunk.length + 7));
      expect(held[3] - held[1]).toBeLessThan(2 ** 24);
    });
  },
);

describe('on the host', () => {
  const devices = ['cpu'];
  const x = Float32Array.of(3, 1, 2);

  test.skipIf(tooLarge(2 ** 24))('the event loop turns throughout a sort', async () => {
    let turns = 0;
    let immediate;
    const turn = () => (immediate = setImmediate(() => (turns++, turn())));
    turn();
    const sorted = await sortLarge(finiteFloats(2 ** 23 + 5), { devices });
    clearImmediate(immediate);
    expect(sorted.every((value, i) => i === 0 || sorted[i - 1] <= value)).toBe(true);
    expect(turns).toBeGreaterThan(50);
  });

  test.for(['float16', 'int64', undefined])(
    'no chunks of %s have an empty top-0',
    async (dtype) => {
      const Class = { float16: Uint16Array, int64: BigInt64Array }[dtype] ?? Float32Array;
      expect(await topkLarge([], 0, { devices, dtype })).toEqual({
        values: new Class(),
        indices: new Uint32Array(),
      });
    },
  );

  test('a signal stops a merge at its next step, and the next call works', async () => {
    const y = finiteFloats(2 ** 19);
    limit([cpu], 2 ** 22);
    const stop = new AbortController();
    const seen = [];
    const onProgress = ({ done }) => {
      if (done <= y.length) return;
      seen.push(done);
      stop.abort();
    };
    await expect(sortLarge(y, { devices, onProgress, signal: stop.signal })).rejects.toThrow(
      /abort/,
    );
    expect(seen).toHaveLength(1);
    expect(seen[0]).toBeLessThan(2 * y.length);
    expectSameBits(await sortLarge(y, { devices }), y.toSorted());
  });

  test('a result for which the host has no room is out of memory', async () => {
    const y = finiteFloats(1000);
    limit([cpu], 10_000);
    const construct = (Class, given) => {
      if (given[0] === y.length) throw new RangeError('Array buffer allocation failed');
      return new Class(...given);
    };
    vi.stubGlobal('Uint32Array', new Proxy(Uint32Array, { construct }));
    await expect(argsortLarge(y, { devices })).rejects.toMatchObject({
      code: 'ERR_OUT_OF_MEMORY',
      message: expect.stringContaining('Uint32Array of 1000'),
    });
  });

  test('a stalled source does not hold up an abort, and a failed call closes its source', async () => {
    async function* stalled() {
      yield x;
      await new Promise(() => {});
    }
    const signal = AbortSignal.timeout(20);
    await expect(topkLarge(stalled(), 1, { devices, signal })).rejects.toThrow(/timeout/);

    const mixed = [x, Int32Array.of(1), x].values();
    mixed.return = vi.fn<() => object>(() => ({ done: true }));
    await expect(topkLarge(mixed, 1, { devices })).rejects.toThrow(/chunk 1 of x must be float32/);
    expect(mixed.return).toHaveBeenCalledOnce();
  });

  test.for([
    ['sortLarge', (doomed) => sortLarge(doomed, { devices })],
    ['topkLarge', (doomed) => topkLarge(doomed, 0, { devices })],
  ])('detaching the input of %s rejects', async ([, start]) => {
    const doomed = finiteFloats(1000);
    const working = start(doomed);
    structuredClone(doomed.buffer, { transfer: [doomed.buffer] });
    await expect(working).rejects.toThrow(/detached/);
  });

  test.for([
    [() => sortLarge([3, 1]), 'ERR_INVALID_ARG_TYPE', /^x must be a typed array/],
    [() => sortLarge(x, { devices: [] }), 'ERR_INVALID_ARG_VALUE', /^devices/],
    [() => sortLarge(x, { devices: cpu }), 'ERR_INVALID_ARG_TYPE', /^devices must be an array/],
    [() => sortLarge(x, { devices: [0] }), 'ERR_INVALID_ARG_TYPE', /^devices\[0\]/],
    [() => sortLarge(x, { device: cpu }), 'ERR_INVALID_ARG_VALUE', /unknown name 'device'/],
    [() => argsortLarge(x, { descending: 1 }), 'ERR_INVALID_ARG_TYPE', /descending/],
    [() => argsortLarge(x, { dtype: 'float16' }), 'ERR_INVALID_ARG_', /float16/],
    [() => argsortLarge(x, { onProgress: 1 }), 'ERR_INVALID_ARG_TYPE', /^onProgress/],
    [() => topkLarge(x, 4, { devices }), 'ERR_OUT_OF_RANGE', /^k .* 0 to 3/],
    [() => topkLarge([x, x], 7, { devices }), 'ERR_OUT_OF_RANGE', /^k .* 0 to 6/],
    [() => topkLarge([], 1, { devices }), 'ERR_OUT_OF_RANGE', /^k .* 0 to 0/],
    [() => topkLarge([3, 1], 1, { devices }), 'ERR_INVALID_ARG_TYPE', /^chunk 0 of x/],
    [() => topkLarge(5, 1, { devices }), 'ERR_INVALID_ARG_TYPE', /iterable/],
  ])('bad call %# is refused', async ([call, code, message]) => {
    await expect(call()).rejects.toMatchObject({
      code: expect.stringContaining(code),
      message: expect.stringMatching(message),
    });
  });
});
