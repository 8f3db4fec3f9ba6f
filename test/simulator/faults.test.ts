// Each call to the runtime fails in turn.
import { describe, expect, test } from 'vitest';

import { argsort, createSampler, cumsum, gather, sort, topk } from '../../lib/index.js';
import { runModule } from '../support/child.js';
import { gpus } from '../support/devices.js';
import { liveObjects, planFailure } from './controls.js';
import { simulated, simulatorBuild } from './simulated.js';

const data = Float32Array.of(3, 1, 2);

/** Each gives [1, 2, 3]. `own` disposes of what it is given afterwards. */
const PROGRAMS = {
  async transfers(gpu, own) {
    const x = own(await gpu.uploadAsync(data.toSorted()));
    const pinned = own(gpu.hostBuffer('float32', 3));
    own(x.to(gpu)).downloadSync(pinned.data);
    x.write(pinned.data);
    return x.download();
  },
  async streams(gpu, own) {
    const [x, stream] = [own(gpu.upload(data)), own(gpu.createStream())];
    const order = own(argsort(x, { stream }));
    await stream.synchronize();
    return own(gather(x, order)).downloadSync();
  },
  async segments(gpu, own) {
    const x = own(gpu.upload(new Float32Array(3).fill(1)));
    return own(sort(own(cumsum(x)), { offsets: [0, 3] })).download();
  },
  async graphs(gpu, own) {
    const x = own(gpu.upload(data));
    let best;
    own(gpu.record(() => (best = own(topk(x, 3, { largest: false, lengths: [3] }))))).launch();
    return best.values.download();
  },
  async sampler(gpu, own) {
    const sampler = own(createSampler({ device: gpu, vocab: 4, slots: 1 }));
    sampler.set(0, { temperature: 0, presencePenalty: 9 });
    const logits = own(gpu.upload(Float32Array.of(0, 3, 2, 1)));
    return [0, 1, 2].map(() => own(sampler.next(logits)).tokens.downloadSync()[0]);
  },
};

describe.skipIf(!simulated)('when the runtime fails', () => {
  const [gpu] = gpus;

  async function run(program) {
    const owned = [];
    try {
      return [...(await program(gpu, (resource) => (owned.push(resource), resource)))];
    } catch (error) {
      return error.code ?? error;
    } finally {
      for (const resource of owned) resource.dispose();
    }
  }

  async function settled() {
    await gpu.synchronize();
    gpu.trim();
    return gpu.memory().liveBytes;
  }

  async function heldAtRest() {
    await settled();
    return liveObjects();
  }

  const cases = Object.keys(PROGRAMS).flatMap((name) => [
    [name, 'call', 1],
    [name, 'allocation', 2],
  ]);
  test.for(cases)(
    '%s: each %s that fails gives a coded error, and leaks nothing',
    async ([name, of, times]) => {
      expect(await run(PROGRAMS[name])).toEqual([1, 2, 3]);
      await settled();
      let errors = 0;
      for (let nth = 1, happened = true; happened; nth++) {
        const end = planFailure({ of, nth, times });
        const outcome = await run(PROGRAMS[name]);
        happened = end();
        expect([[1, 2, 3], 'ERR_OUT_OF_MEMORY'], `${of} ${nth}`).toContainEqual(outcome);
        errors += Number(typeof outcome === 'string');
        expect(await run(PROGRAMS[name]), `after ${of} ${nth}`).toEqual([1, 2, 3]);
        const message = `live bytes after ${of} ${nth}`;
        await expect.poll(settled, { message, timeout: 20_000 }).toBe(0);
      }
      expect(errors).toBeGreaterThan(1);
      // Only the device's own stream stays. Others last until their listener threads end.
      await expect
        .poll(heldAtRest, { timeout: 20_000 })
        .toEqual({ allocations: 0, streams: 1, events: 0, graphs: 0 });
    },
  );

  test.for([1, 2, 3, 5, 8, 13])(
    'a device lost at call %i stays lost, and the CPU still works',
    (nth) => {
      const result = runModule(`
      import { createRequire } from 'node:module';
      const gpu = hipsort.openDevice('hip');
      const x = gpu.upload(Float32Array.of(3, 1, 2));
      const [stream, sampler] = [gpu.createStream(), hipsort.createSampler({ device: gpu, vocab: 3, slots: 1 })];
      const graph = gpu.record(() => hipsort.sort(x, { out: x }));
      const codeOf = (call) => Promise.resolve().then(call).then(() => 'done', (error) => error.code);
      createRequire(import.meta.url)('${simulatorBuild}/Release/controls.node').arm(false, true, ${nth}, ${nth});
      const pending = await Promise.all([0, 1, 2, 3, 4].map(() => codeOf(() => hipsort.sort(x, { stream }).download())));
      const later = await Promise.all([
        () => gpu.alloc('int8', [9]), () => x.write(new Float32Array(3)), () => x.downloadSync(), () => x.download(),
        () => hipsort.topk(x, 1), () => graph.launch(), () => sampler.set(0), () => sampler.next(x), () => gpu.createStream(),
        () => gpu.synchronize(), () => stream.synchronize(), () => gpu.ready(),
      ].map(codeOf));
      for (const resource of [x, stream, sampler, graph]) resource.dispose();
      console.log(pending.at(-1), ...new Set(later), hipsort.sort(Int8Array.of(2, 1)).join());`);
      expect(result).toEqual({
        status: 0,
        stdout: 'ERR_DEVICE_LOST ERR_DEVICE_LOST 1,2',
        stderr: '',
      });
    },
  );
});
