// Random programs with nulls, padding, views, streams and graphs, against a model made of plain arrays. HIPSORT_TEST_PROGRAMS sets how many, and
// takes a new seed for that long mode.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import * as hipsort from '../../lib/index.js';
import { disposeOf } from '../../lib/verify/calls.js';
import { fixedNumbers, withNulls } from '../../lib/verify/cases/fixed.js';
import { Tensor } from '../../lib/verify/inputs.js';
import { expectCode, expectSameBits } from '../support/check.js';
import { randomBits } from '../support/data.js';
import { namedDevices } from '../support/devices.js';
import { expectModel, MODEL } from '../support/model-operations.js';

const programs = process.env.HIPSORT_TEST_PROGRAMS;
const runs = programs ? { numRuns: Number(programs) } : { numRuns: 60, seed: 8 };

/**
 * Each makes an int32 array of the length of `a` and `b`, with the real operations or the model's.
 * The last call takes `to`, which has the real one write there.
 */
const CHAINS = [
  (h, a, _b, to) => h.sort(a, to),
  (h, a, b, to) => h.gather(b, h.argsort(a, { descending: true }), to),
  (h, a, _b, to) => h.cast(h.topk(a, a.length).values, 'int32', to),
  (h, a, b, to) => h.take(a, h.nonzero(h.compare(a, '<=', b), { size: a.length }).indices, to),
  (h, a, b, to) => h.gather(b, h.nonzero(h.validity(a), { size: a.length }).indices, to),
  (h, a, b, to) => h.gather(b, h.unique(a, { inverse: true }).inverse, to),
  (h, a, _b, to) => h.cast(h.unique(a).values, 'int32', to),
  (h, a, _b, to) => h.cast(h.cumsum(h.unique(a).counts), 'int32', to),
  (h, a, b, to) => h.gather(a, h.groupBy([a, b]).first, to),
  (h, a, b, to) => h.lexsort([a, b], { ...to, descending: [true, false] }),
  (h, a, b, to) => h.cast(h.sortPairs(a, b).values, 'int32', to),
  (h, a, b, to) => h.searchsorted(h.sort(a), b, to),
  ...[
    (h, x, options) => h.mean(x, options),
    (h, x, options) => h.argmin(x, options),
    (h, x, options) => h.quantile(x, 0.5, options),
    (h, x, options) => h.rank(x, options),
  ].map((ofGroups) => (h, a, b, to) => {
    const { order, offsets } = h.groupBy([a]);
    return h.rank(ofGroups(h, h.gather(b, order), { offsets }), { ...to, ties: 'dense' });
  }),
];

/** Queues a chain on a stream, and disposes of what it made on the way. */
function queue(chain, a, b, out, stream) {
  const made = [];
  const onStream =
    (operation) =>
    (...args) => {
      const options = args.at(-1).constructor === Object ? args.pop() : {};
      made.push(operation(...args, { ...options, stream }));
      return made.at(-1);
    };
  const h = Object.fromEntries(Object.keys(MODEL).map((name) => [name, onStream(hipsort[name])]));
  chain(h, a, b, { out });
  made.slice(0, -1).forEach(disposeOf);
}

function sliceOf({ data, states }, start, end) {
  return new Tensor(data.subarray(start, end)).with(states.subarray(start, end));
}

function overwrite(target, { data, states }) {
  target.data.set(data);
  target.states.set(states ?? new Uint8Array(data.length));
}

/** Few values, so that there are groups, or else any bits. */
const randomValues = (length, seed) =>
  seed % 2
    ? new Tensor(randomBits('int32', length, seed))
    : fixedNumbers('int32', [length], 2 + (seed % 40));

/** An array's model is a `Tensor`, whose slices share their memory as the real ones do. */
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

  addZeros({ length }) {
    const model = new Tensor(new Int32Array(length)).with(new Uint8Array(length));
    return this.add(this.device.alloc('int32', [length]), model);
  }

  alike({ model }, which) {
    return pick(
      this.arrays.filter((other) => other.model.length === model.length),
      which,
    );
  }

  // The commands. Each takes three numbers to choose by.
  upload(size, seed, nulls) {
    const values = randomValues([0, 1, 7, 70, 300, 300, 2100][size % 7], seed);
    const model = nulls % 2 ? withNulls(values) : values.with(new Uint8Array(values.length));
    this.add(model.make({ device: this.device, resident: true }), model);
  }

  view(which, start, length) {
    const { real, model } = pick(this.arrays, which);
    const first = start % (model.length + 1);
    const end = Math.min(model.length, first + length);
    this.add(real.slice(first, end), sliceOf(model, first, end));
  }

  write(which, seed) {
    const { real, model } = pick(this.arrays, which);
    overwrite(model, randomValues(model.length, seed));
    real.write(model.data.slice());
  }

  /** Gives the work on the real arrays, and the same on the model. */
  copying(which, other, start) {
    const [from, to] = [pick(this.arrays, which), pick(this.arrays, other)];
    const length = Math.min(from.model.length, to.model.length);
    const first = start % (to.model.length - length + 1);
    return [
      () => {
        using source = from.real.slice(0, length);
        to.real.write(source, first);
      },
      () => overwrite(sliceOf(to.model, first), sliceOf(from.model, 0, length)),
    ];
  }

  chaining(which, kind, other) {
    const a = pick(this.arrays, which);
    const [b, chain] = [this.alike(a, other), pick(CHAINS, kind)];
    const to = chain === CHAINS[0] && other % 2 ? a : this.addZeros(a.model);
    return [
      (stream) => queue(chain, a.real, b.real, to.real, stream),
      () => overwrite(to.model, chain(MODEL, a.model, b.model, {})),
    ];
  }

  copy(...choices) {
    for (const work of this.copying(...choices)) work();
  }

  operate(which, kind, other) {
    const [run, predict] = this.chaining(which, kind, other);
    run(pick(this.streams, other >> 4));
    predict();
  }

  /** Later steps may read what earlier ones wrote, or a part of it. */
  record(which, kind, other) {
    const steps = Array.from({ length: 1 + (other % 3) }, (_, i) => {
      const from = i === 0 ? which : this.arrays.length - 1;
      return (kind >> i) % 4 === 0
        ? this.copying(from, other >> 2, kind)
        : this.chaining(from, kind + i, other);
    });
    const predictions = steps.map(([, predict]) => predict);
    this.graphs.push({
      real: this.device.record(() => steps.forEach(([run]) => run())),
      apply: () => predictions.forEach((predict) => predict()),
    });
  }

  launch(which, stream) {
    const graph = pick(this.graphs, which);
    graph?.real.launch({ stream: pick(this.streams, stream) });
    graph?.apply();
  }

  download(which, later) {
    const { real, model } = pick(this.arrays, which);
    if (later % 2) this.downloads.push([real.download(), model.data.slice()]);
    else expectModel(real, model);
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
    expectCode(() => hipsort.sort(real), 'ERR_DISPOSED');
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
  'copy',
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
          if (world.arrays.length === 0) world.upload(4, 2, 1);
          await world[name](...choices);
        }
        for (const [promise, model] of world.downloads) expectSameBits(await promise, model);
        for (const { real, model } of world.arrays) expectModel(real, model);
      });
      await fc.assert(property, runs);
      await expect
        .poll(() => (globalThis.gc(), device.memory().liveBytes), { timeout: 20_000 })
        .toBe(0);
    },
  );
});
