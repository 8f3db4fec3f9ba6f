// Every argument and option of every call, replaced in turn by values that are wrong somewhere.
import { inspect } from 'node:util';

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import * as arrow from '../../lib/tables/index.js';
import { PlacedCall, tensorsOf } from '../../lib/verify/calls.js';
import { OPERATIONS } from '../../lib/verify/index.js';
import * as hipsort from '../../lib/index.js';
import { namedDevices } from '../support/devices.js';
import { EXAMPLES } from '../support/examples/index.js';
import { everyRequestOption } from '../support/examples/sampling.js';

const CODES =
  /^ERR_(INVALID_ARG_(TYPE|VALUE)|OUT_OF_(RANGE|MEMORY)|DISPOSED|NOT_RECORDABLE|DEVICE_UNAVAILABLE)$/;

function detached() {
  const array = new Float32Array(6);
  structuredClone(array.buffer, { transfer: [array.buffer] });
  return array;
}

function shrunk() {
  const buffer = new ArrayBuffer(24, { maxByteLength: 64 });
  const array = new Int32Array(buffer, 0, 6);
  buffer.resize(4);
  return array;
}

const junk = () => [
  undefined,
  null,
  true,
  0,
  -1,
  0.5,
  NaN,
  Infinity,
  2 ** 53,
  -(2 ** 40),
  1n,
  2n ** 70n,
  '',
  'float32',
  Symbol('junk'),
  () => {},
  {},
  Object.create(null),
  new Date(0),
  new Map([[-1, 'x']]),
  [],
  [NaN],
  [-1],
  [2 ** 40, 2 ** 40],
  [[]],
  [{}],
  new DataView(new ArrayBuffer(8)),
  new ArrayBuffer(8),
  new Uint8Array(3),
  new Int32Array(0),
  Int32Array.of(2 ** 31 - 1, -7),
  new Float64Array(6).fill(NaN),
  new BigInt64Array(2),
  detached(),
  shrunk(),
];

async function outcomeOf(call) {
  try {
    (await call())?.dispose?.();
    return undefined;
  } catch (error) {
    return CODES.test(error.code) ? undefined : error;
  }
}

/** Copies of `value` with one part replaced: itself, or a member of a plain object or an array. */
function* variants(value, bad, path) {
  yield [bad, path];
  const isPlain = Array.isArray(value) || value?.constructor === Object;
  for (const key of isPlain ? Object.keys(value) : []) {
    for (const [inner, where] of variants(value[key], bad, `${path}.${key}`)) {
      yield [
        Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: inner }),
        where,
      ];
    }
  }
}

/** Every option that an operation takes, from its refusal of an unknown one. */
async function optionsOf({ call }, args) {
  const refused = async () => call(...args.slice(0, -1), { ...args.at(-1), unheardOf: 1 });
  const { message } = await refused().catch((error) => error);
  return /; it takes (.*)/.exec(message)[1].split(', ');
}

test('the table has every exported operation', () => {
  // prettier-ignore
  const others = [
    'backendStatus', 'createSampler', 'fromHalfBits', 'listDevices', 'openDevice', 'setThreads', 'toHalfBits',
    'sortFiles', 'startSortWorker',
    'constructor', 'dispose', 'release', 'set',
  ];
  const names = [
    ...Object.keys({ ...hipsort, ...arrow }),
    ...Object.getOwnPropertyNames(hipsort.Sampler.prototype),
  ];
  const operations = names.filter((name) => /^[a-z]/.test(name) && !others.includes(name));
  expect([...OPERATIONS.keys()].toSorted()).toEqual(operations.toSorted());
});

describe.each(namedDevices)('on %s', (_, device) => {
  const floats = Float32Array.of(3, 1, 2, 6, 5, 4);
  const x = device.upload(floats);
  const dead = device.alloc('int32', [6]);
  dead.dispose();
  const stream = device.createStream();
  const sampler = hipsort.createSampler({ device, vocab: 6, slots: 2 });
  const graph = device.record(() => hipsort.sum(x).dispose());
  const signal = new AbortController().signal;

  const calls = [
    [hipsort, 'toHalfBits', floats, 'float16'],
    [hipsort, 'fromHalfBits', new Uint16Array(2), 'float16'],
    [hipsort, 'openDevice', device.id],
    [hipsort, 'createSampler', { device, vocab: 6, slots: 1, logprobs: true, topLogprobs: 1 }],
    [sampler, 'set', 0, everyRequestOption()],
    [sampler, 'release', 1],
    [device, 'upload', floats, { shape: [2, 3], dtype: 'float32' }],
    [device, 'uploadAsync', floats, { shape: [6], signal }],
    [device, 'alloc', 'int8', [2, 3]],
    [device, 'hostBuffer', 'int8', 4],
    [device, 'record', () => {}],
    [device, 'synchronize', { signal }],
    [graph, 'launch', { stream }],
    [stream, 'ready', { signal }],
    [x, 'download', new Float32Array(6), { signal }],
    [x, 'downloadSync', new Float32Array(6)],
    [x, 'reshape', [2, 3]],
    [x, 'slice', 1, 2],
    [x, 'to', device],
    [device.alloc('float32', [6]), 'write', floats, 0],
  ];

  /** Spoils each part of the arguments in turn, except a method's receiver. */
  async function expectCodedErrors(name, call, args) {
    const uncoded = [];
    for (const bad of [...junk(), dead, stream]) {
      for (const [changed, where] of [...variants(args, bad, name)].slice(1)) {
        if (args[0] instanceof hipsort.Sampler && changed[0] !== args[0]) continue;
        const error = await outcomeOf(() => call(...changed));
        if (error)
          uncoded.push(`${where} = ${inspect(bad, { depth: 0, breakLength: Infinity })}: ${error}`);
      }
    }
    expect(uncoded).toEqual([]);
    expect(x.downloadSync()).toEqual(floats);
  }

  const rows = [...OPERATIONS].flatMap(([name, operation]) =>
    (operation.onHost ? [false] : [false, true]).map((resident) => [name, resident, operation]),
  );

  test.for(rows)(
    '%s (resident: %s) works, or throws a coded error',
    async ([name, resident, operation]) => {
      let examples = 0;
      for (const example of await EXAMPLES[name]()) {
        using call = new PlacedCall(operation, example, { device, resident });
        const out = await call.run();
        const options = call.args.at(-1);
        const [{ shape, dtype } = {}] = tensorsOf(example);
        // A typed array's result can't be reused if its length depends on the data.
        const usual = resident
          ? { stream, out }
          : { shape, dtype, out: 'count' in out ? undefined : out };
        for (const option of await optionsOf(operation, call.args))
          options[option] ??= usual[option];
        await call.run();
        await expectCodedErrors(name, operation.call, call.args);
        examples++;
      }
      expect(examples).toBeGreaterThan(0);
    },
  );

  test.for(calls.map((call) => [call[1], call]))(
    '%s works, or throws a coded error',
    async ([, [owner, name, ...args]]) => {
      await owner[name](...args);
      await expectCodedErrors(name, owner[name].bind(owner), args);
    },
  );

  // Their good calls need a GPU and a lender, which borrowing.test.ts has.
  test.for([
    ['wrap', 0n, { dtype: 'int8', shape: [1] }],
    ['openShared', new Uint8Array(64), { dtype: 'int8', shape: [1], byteOffset: 0 }],
  ])('%s throws a coded error', ([name, ...args]) =>
    expectCodedErrors(name, device[name].bind(device), args),
  );

  test('a getter that detaches the input gives an error, or the old data', async () => {
    for (const [operation, option] of [
      ['sort', 'descending'],
      ['sample', 'topK'],
      ['cumsum', 'offsets'],
    ]) {
      const data = new Float32Array(4096);
      const detach = () => void structuredClone(data.buffer, { transfer: [data.buffer] });
      const options = Object.defineProperty({}, option, { get: detach, enumerable: true });
      expect(() => hipsort[operation](data, options)).toThrow(/detached/);
    }
    const data = floats.slice();
    const shape = Object.defineProperty([0], 0, {
      get: () => (structuredClone(data.buffer, { transfer: [data.buffer] }), 6),
    });
    expect(() => device.upload(data, { shape })).toThrow(/detached/);
  });

  test('the addon is safe to call directly, with any arguments', async () => {
    const { addon } = device;
    // These change the whole process, or trust a lender.
    const spared =
      /^(set(ErrorFactory|Threads|MemoryLimit|Costs|Crossovers)|forceAlgorithm|startPolling|wrapStream|share|release(Array|Stream|Graph|Sampler))$/;
    const operations = addon.operations.map((name, i) => [name, addon.run.bind(addon, i)]);
    const functions = { ...addon, ...Object.fromEntries(operations) };
    const names = Object.keys(functions).filter(
      (name) => typeof functions[name] === 'function' && !spared.test(name),
    );
    const live = [floats, new Int32Array(6), Int32Array.of(0, 9), new Float64Array(2)].flatMap(
      (typed) => [typed.slice(), device.upload(typed)],
    );
    const plausible = fc.constantFrom(
      0,
      1,
      2,
      63,
      0b11_0001,
      2 ** 53 - 1,
      [6],
      [2, 3],
      ...live.map((array) => array.nativeId ?? array),
    );
    const argument = fc.oneof(
      { weight: 6, arbitrary: fc.constant(undefined) },
      { weight: 4, arbitrary: plausible },
      fc.constantFrom(...junk()),
    );
    const property = fc.asyncProperty(
      fc.constantFrom(...names),
      plausible,
      fc.array(argument, { maxLength: 24, size: 'max' }),
      async (name, first, rest) => {
        expect(await outcomeOf(() => functions[name](first, ...rest))).toBeUndefined();
      },
    );
    await fc.assert(property, { seed: 8, numRuns: 20_000 });
    using sorted = hipsort.sort(device.upload(floats));
    expect([...sorted.downloadSync()]).toEqual([1, 2, 3, 4, 5, 6]);
  });
});
