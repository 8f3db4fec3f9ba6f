// Memory and streams that belong to another addon or process.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';

import { describe, expect, test } from 'vitest';

import { openDevice, sample, sort } from '../../lib/index.js';
import { simulated } from '../simulator/simulated.js';
import { expectCode } from '../support/check.js';
import { root, runModule } from '../support/child.js';
import { gpus } from '../support/devices.js';

const hasTorch =
  gpus.length > 0 &&
  !simulated &&
  spawnSync('python3', ['-c', 'import torch; assert torch.cuda.is_available()']).status === 0;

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

  test.skipIf(!hasTorch)("it samples a PyTorch process's logits with no copy", async () => {
    const producer = spawn('python3', ['examples/torch_logits.py'], {
      cwd: root,
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    const lines = createInterface(producer.stdout)[Symbol.asyncIterator]();
    const receive = async () => JSON.parse((await lines.next()).value);
    const { handle, ...layout } = await receive();
    const { liveBytes } = gpu.memory();
    {
      using logits = gpu.openShared(Buffer.from(handle, 'hex'), layout);
      expect(gpu.memory().liveBytes).toBe(liveBytes);
      for (let step = 0; step < 3; step++) {
        producer.stdin.write('\n');
        const { best } = await receive();
        using greedy = sample(logits, { temperature: 0 });
        expect([...greedy.tokens.downloadSync()]).toEqual(best);
        const options = { topP: 0.9, seed: 7, step };
        using drawn = sample(logits, options);
        expect(drawn.tokens.downloadSync()).toEqual(
          sample(logits.downloadSync(), { ...options, shape: layout.shape }).tokens,
        );
      }
    }
    producer.stdin.end();
    expect(await once(producer, 'exit')).toEqual([0, null]);
  });
});
