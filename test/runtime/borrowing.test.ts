// Memory and streams that belong to another addon or process.
import { describe, expect, test } from 'vitest';

import { openDevice, sort } from '../../lib/index.js';
import { simulated } from '../simulator/simulated.js';
import { expectCode } from '../support/check.js';
import { runModule } from '../support/child.js';
import { gpus } from '../support/devices.js';

test('the CPU lends and borrows nothing', () => {
  const cpu = openDevice('cpu');
  using x = cpu.alloc('int8', [1]);
  const layout = { dtype: 'int8', shape: [1] };
  for (const call of [
    () => x.pointer,
    () => x.share(),
    () => cpu.wrap(256n, layout),
    () => cpu.wrapStream(1n),
    () => cpu.openShared(new Uint8Array(64), layout),
  ]) {
    expectCode(call, 'ERR_INVALID_ARG_VALUE', /GPU/);
  }
});

describe.skipIf(gpus.length === 0)('on a GPU', () => {
  const [gpu] = gpus;

  test('borrowed memory and a borrowed stream are used in place, and never freed', async () => {
    using lender = gpu.upload(Float32Array.of(9, 3, 1, 2));
    using lent = gpu.createStream();
    await gpu.synchronize();
    {
      using stream = gpu.wrapStream(lent.handle);
      using borrowed = gpu.wrap(lender.pointer + 4n, { dtype: 'float32', shape: [3] });
      sort(borrowed, { out: borrowed, stream });
      await stream.synchronize();
    }
    gpu.trim();
    expect([...lender.downloadSync()]).toEqual([9, 1, 2, 3]);
    expect([...sort(lender, { out: lender, stream: lent }).downloadSync()]).toEqual([1, 2, 3, 9]);
  });

  test('a pointer that is not its memory, or too short, is refused', () => {
    using x = gpu.alloc('float32', [4]);
    const wrap = (pointer, length) => () =>
      gpu.wrap(pointer, { dtype: 'float32', shape: [length] });
    for (const call of [
      wrap(0n, 1),
      wrap(4096n, 1),
      wrap(x.pointer + 1n, 1),
      wrap(x.pointer, 2 ** 36),
    ]) {
      expectCode(call, 'ERR_INVALID_ARG_VALUE', /pointer/);
    }
    expectCode(wrap(Number(x.pointer), 1), 'ERR_INVALID_ARG_TYPE', /bigint/);
    expectCode(
      () => gpu.openShared(new Uint8Array(64), { dtype: 'int8', shape: [1] }),
      'ERR_INVALID_ARG_VALUE',
      /handle/,
    );
    expect([...x.downloadSync()]).toEqual([0, 0, 0, 0]);
  });

  test('shared memory is never recycled', () => {
    const x = gpu.alloc('float32', [1000]);
    gpu.trim();
    expect(x.share()).toEqual({ handle: expect.objectContaining({ length: 64 }), byteOffset: 0 });
    x.dispose();
    expect(gpu.memory().cachedBytes).toBe(0);
  });

  test.skipIf(simulated)('another process reads a shared view', async () => {
    using x = gpu.upload(Float32Array.of(9, 3, 1, 2));
    using view = x.slice(1);
    const { handle, byteOffset } = view.share();
    await gpu.synchronize();
    const reader = runModule(`
      const handle = Uint8Array.of(${handle.join()});
      const x = hipsort.openDevice('${gpu.id}').openShared(handle, { dtype: 'float32', shape: [3], byteOffset: ${byteOffset} });
      console.log(hipsort.sort(x).downloadSync().join());`);
    expect(reader).toMatchObject({ status: 0, stdout: '1,2,3' });
  });
});
