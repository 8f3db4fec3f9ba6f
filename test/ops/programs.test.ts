// Random programs, against a model made of plain arrays. HIPSORT_TEST_PROGRAMS sets how many, and
// takes a new seed for that long mode.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import { argsort, gather, sort, topk } from '../../lib/index.js';
import { expectCode, expectSameBits } from '../support/check.js';
import { randomBits } from '../support/data.js';
import { namedDevices } from '../support/devices.js';

const programs = process.env.HIPSORT_TEST_PROGRAMS;
const runs = programs ? { numRuns: Number(programs) } : { numRuns: 60, seed: 8 };

const descending = (model) => model.toSorted().reverse();

/** Each queues work that gives `to` the elements of `from`, and says what `to` will then hold. */
const OPERATIONS = [
  [(from, to, stream) => sort(from, { out: to, stream }), (model) => model.toSorted()],
  [
    (from, to, stream) => {
      using order = argsort(from, { descending: true, stream });
      gather(from, order, { out: to, stream });
    },
    descending,
  ],
  [
    (from, to, stream) => {
      using indices = from.device.alloc('int32', from.shape);
      topk(from, from.length, { out: { values: to, indices }, stream });
    },
    descending,
  ],
];

/** An array's model is an Int32Array, so that views share their memory as the real ones do. */
class World {
  arrays = [];
  graphs = [];
  downloads = [];
  streams = [undefined];

  constructor(device) {
    this.device = device;
  }

  add(real, model) {
    this.arrays.push({ real, model });
    return this.arrays.at(-1);
  }

  // The commands. Each takes three numbers to choose by.
  upload(size, seed) {
    const model = randomBits('int32', [0, 1, 7, 300, 5000][size % 5], seed);
    this.add(this.device.upload(model), model);
  }

  view(which, start, length) {
    const { real, model } = pick(this.arrays, which);
    const first = start % (model.length + 1);
    const end = Math.min(model.length, first + length);
    this.add(real.slice(first, end), model.subarray(first, end));
  }

  write(which, seed) {
    const { real, model } = pick(this.arrays, which);
    model.set(randomBits('int32', model.length, seed));
    real.write(model.slice());
  }

  operate(which, kind, stream) {
    const from = pick(this.arrays, which);
    const [queue, predict] = pick(OPERATIONS, kind);
    const to =
      kind % 6 === 0
        ? from
        : this.add(this.device.alloc('int32', from.real.shape), from.model.slice());
    queue(from.real, to.real, pick(this.streams, stream));
    to.model.set(predict(from.model));
  }

  record(which, kind) {
    const from = pick(this.arrays, which);
    const [queue, predict] = pick(OPERATIONS, kind);
    const to = this.add(
      this.device.alloc('int32', from.real.shape),
      new Int32Array(from.model.length),
    );
    const [source, target] = [from.model, to.model];
    this.graphs.push({
      real: this.device.record(() => queue(from.real, to.real)),
      apply: () => target.set(predict(source)),
    });
  }

  launch(which, stream) {
    const graph = pick(this.graphs, which);
    graph?.real.launch({ stream: pick(this.streams, stream) });
    graph?.apply();
  }

  download(which, later) {
    const { real, model } = pick(this.arrays, which);
    if (later % 2) this.downloads.push([real.download(), model.slice()]);
    else expectSameBits(real.downloadSync(), model);
  }

  openStream() {
    this.streams.push(this.device.createStream());
  }

  dispose(which, kind) {
    if (kind % 3 === 0) this.graphs.splice(which % 4, 1)[0]?.real.dispose();
    if (kind % 3 === 1) this.streams.splice(1 + (which % 3), 1)[0]?.dispose();
    if (kind % 3 !== 2) return;
    const [{ real }] = this.arrays.splice(which % this.arrays.length, 1);
    real.dispose();
    expectCode(() => sort(real), 'ERR_DISPOSED');
  }

  async forget(which, collect) {
    this.arrays.splice(which % this.arrays.length, 1);
    if (collect % 8 === 0) globalThis.gc();
    await new Promise(setImmediate);
  }

  trim() {
    this.device.trim();
  }
}

function pick(list, which) {
  return list[which % list.length];
}

const COMMANDS = [
  'upload',
  'view',
  'write',
  'operate',
  'operate',
  'record',
  'launch',
  'launch',
  'download',
  'openStream',
  'dispose',
  'forget',
  'trim',
];
const choice = fc.nat(9999);
const program = fc.array(fc.tuple(fc.constantFrom(...COMMANDS), choice, choice, choice), {
  maxLength: 60,
  size: 'max',
});

describe.each(namedDevices)('on %s', (_, device) => {
  test(
    'random programs agree with the model, and leave no memory behind',
    { timeout: 0 },
    async () => {
      const property = fc.asyncProperty(program, async (commands) => {
        const world = new World(device);
        for (const [name, ...choices] of commands) {
          if (world.arrays.length === 0) world.upload(3, 1);
          await world[name](...choices);
        }
        for (const [promise, model] of world.downloads) expectSameBits(await promise, model);
        for (const { real, model } of world.arrays) expectSameBits(real.downloadSync(), model);
      });
      await fc.assert(property, runs);
      await expect
        .poll(() => (globalThis.gc(), device.memory().liveBytes), { timeout: 20_000 })
        .toBe(0);
    },
  );
});
