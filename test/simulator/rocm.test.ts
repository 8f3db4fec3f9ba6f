// Where ROCm's runtime and rocPRIM differ from CUDA and CUB.
import { describe, expect, test } from 'vitest';

import { argsort, sort } from '../../lib/index.js';
import { runModule } from '../support/child.js';
import { gpus, withAlgorithm } from '../support/devices.js';
import { holdGpu, lender } from './controls.js';
import { simulated } from './simulated.js';

describe.skipIf(!simulated)('on ROCm', () => {
  const [gpu] = gpus;

  test.for([
    ['70000000', '', '0,0,0 1,2,3'],
    // The runtime's own replay spoils rocPRIM's sort, but not our zeros.
    ['70000000', 'runtime', '0,0,0 3,1,2'],
    ['70200000', '', '0,0,0 1,2,3'],
    ['60400000', '', '0,0,0 1,2,3'],
    ['60400000', 'queue', '0,0,0 1,2,3'],
  ])('version %s with HIPSORT_GRAPHS=%j replays as %s', ([version, choice, expected]) => {
    const { stdout, stderr } = runModule(
      `import { createRequire } from 'node:module';
      const gpu = hipsort.openDevice('hip');
      const x = gpu.upload(Int32Array.of(3, 1, 2));
      gpu.addon.forceAlgorithm(0, 'radixSort');
      let zeros;
      const graph = gpu.record(() => { zeros = gpu.alloc('int8', [3]); hipsort.sort(x, { out: x }); });
      zeros.write(Int8Array.of(7, 7, 7));
      graph.launch();
      console.log(zeros.downloadSync().join(), x.downloadSync().join());
      console.log(createRequire(import.meta.url)('./build/simulator/Release/controls.node').read().graphs);`,
      { HIPSORT_SIMULATOR_RUNTIME: version, HIPSORT_GRAPHS: choice },
    );
    const runtimeGraphs = choice === 'runtime' || (choice === '' && version.startsWith('6'));
    expect(stdout + stderr).toBe(`${expected}\n${Number(runtimeGraphs)}`);
  });

  test('a misspelt HIPSORT_GRAPHS is refused', () => {
    const { stderr } = runModule("hipsort.openDevice('hip')", { HIPSORT_GRAPHS: 'off' });
    expect(stderr).toContain("HIPSORT_GRAPHS must be 'runtime' or 'queue', but got 'off'");
  });

  test('an integrated GPU is unified', () => {
    const { stdout } = runModule("console.log(hipsort.openDevice('hip').unified)", {
      HIPSORT_SIMULATOR_INTEGRATED: '1',
    });
    expect([gpu.unified, stdout]).toEqual([false, 'true']);
  });

  test("a radix sort's scratch has no third copy of the data", async () => {
    using x = gpu.alloc('float32', [100_000]);
    await gpu.synchronize();
    gpu.trim();
    using order = withAlgorithm(gpu, 'radixSort', () => argsort(x));
    // Two buffers of keys, and a spare one of indices.
    expect(gpu.memory().cachedBytes / order.length).toBeLessThan(13);
  });

  test('the legacy stream can be borrowed', async () => {
    using stream = gpu.wrapStream(1n);
    using x = gpu.upload(Int8Array.of(2, 1));
    sort(x, { out: x, stream });
    await stream.synchronize();
    expect([...x.downloadSync()]).toEqual([1, 2]);
  });

  test('memory can be used after a borrowed stream that wrote it is destroyed', async () => {
    const handle = lender.create();
    using x = gpu.upload(Int8Array.of(2, 1));
    {
      using stream = gpu.wrapStream(handle);
      sort(x, { out: x, stream });
    }
    lender.destroy(handle);
    expect([...(await x.download())]).toEqual([1, 2]);
  });

  test.for(['borrowed', 'lent'])(
    "earlier work is awaited during a %s stream's capture",
    async (kind) => {
      using x = gpu.upload(Int8Array.of(2, 1));
      using stream = kind === 'lent' ? gpu.createStream() : gpu.wrapStream(lender.create());
      const release = holdGpu();
      sort(x, { out: x, stream });
      const { handle } = stream;
      lender.beginCapture(handle);
      const sorted = x.download();
      const done = stream.synchronize();
      release();
      await done;
      expect([...(await sorted)]).toEqual([1, 2]);
      lender.endCapture(handle);
    },
  );
});
