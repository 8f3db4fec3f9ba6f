// Every argument and option of every call, replaced in turn by values that are wrong somewhere.
import { inspect } from 'node:util';

import fc from 'fast-check';
import { describe, expect, test } from 'vitest';

import * as hipsort from '../lib/index.js';
import { namedDevices } from './support/devices.js';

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

describe.each(namedDevices)('on %s', (_, device) => {
  const floats = Float32Array.of(3, 1, 2, 6, 5, 4);
  const x = device.upload(floats);
  const dead = device.alloc('int32', [6]);
  dead.dispose();
  const stream = device.createStream();
  const sampler = hipsort.createSampler({ device, vocab: 6, slots: 2 });
  const graph = device.record(() => hipsort.sum(x).dispose());
  const request = {
    temperature: 1,
    topK: 2,
    topP: 0.5,
    minP: 0,
    order: 'vllm',
    topPMass: 'kept',
    bias: new Map(),
    seed: 1,
    step: 0,
  };
  const signal = new AbortController().signal;

  const operations = (data, indices) => {
    const common = { shape: [6], dtype: 'float32', stream: undefined, out: undefined };
    const cut = { ...common, offsets: [0, 2, 6] };
    const order = { descending: true, nan: 'last' };
    return [
      [
        hipsort,
        'topk',
        data,
        2,
        { ...common, largest: true, sorted: true, nan: 'last', width: 5, lengths: [3] },
      ],
      [hipsort, 'topk', data, 2, cut],
      [hipsort, 'sort', data, { ...cut, ...order }],
      [hipsort, 'argsort', data, { ...common, ...order, out: indices }],
      [hipsort, 'sortPairs', data, indices, { ...cut, valueDtype: 'int32' }],
      [hipsort, 'lexsort', [data, data], { ...common, descending: [true, false], nan: 'last' }],
      [hipsort, 'gather', data, indices, common],
      [hipsort, 'cumsum', data, { ...cut, exclusive: true }],
      [hipsort, 'mean', data, cut],
      [hipsort, 'argmin', data, common],
      [
        hipsort,
        'sample',
        data,
        { ...common, ...request, mask: Int32Array.of(7), width: 6, logprobs: true, topLogprobs: 1 },
      ],
    ];
  };
  const large = { devices: [device], dtype: 'float32', nan: 'last', onProgress() {}, signal };
  const calls = [
    ...operations(floats, new Int32Array(6)),
    ...operations(x, device.alloc('int32', [6])),
    [
      hipsort,
      'mergeTopk',
      [{ values: floats, indices: new Int32Array(6), start: 0 }],
      1,
      { largest: true },
    ],
    [hipsort, 'sortLarge', floats, large],
    [hipsort, 'topkLarge', floats, 2, large],
    [hipsort, 'toHalfBits', floats, 'float16'],
    [hipsort, 'fromHalfBits', new Uint16Array(2), 'float16'],
    [hipsort, 'openDevice', device.id],
    [hipsort, 'createSampler', { device, vocab: 6, slots: 1, logprobs: true, topLogprobs: 1 }],
    [
      sampler,
      'set',
      0,
      {
        ...request,
        prompt: [1],
        output: [2],
        repetitionPenalty: 2,
        frequencyPenalty: 1,
        presencePenalty: 1,
      },
    ],
    [sampler, 'next', x, { slots: [0], mask: Int32Array.of(7), stream }],
    [sampler, 'release', 1],
    [device, 'upload', floats, { shape: [2, 3], dtype: 'float32' }],
    [device, 'uploadAsync', floats, { shape: [6], signal }],
    [device, 'alloc', 'int8', [2, 3]],
    [device, 'hostBuffer', 'int8', 4],
    [device, 'record', () => {}],
    [device, 'synchronize', { signal }],
    [device, 'wrap', 0n, { dtype: 'int8', shape: [1] }],
    [device, 'openShared', new Uint8Array(64), { dtype: 'int8', shape: [1], byteOffset: 0 }],
    [graph, 'launch', { stream }],
    [stream, 'ready', { signal }],
    [x, 'download', new Float32Array(6), { signal }],
    [x, 'downloadSync', new Float32Array(6)],
    [x, 'reshape', [2, 3]],
    [x, 'slice', 1, 2],
    [x, 'to', device],
    [device.alloc('float32', [6]), 'write', floats, 0],
  ];

  test.for(calls.map((call) => [call[1], call]))(
    '%s works, or throws a coded error',
    async ([, [owner, name, ...args]]) => {
      const uncoded = [];
      for (const bad of [...junk(), dead, stream]) {
        for (const [changed, where] of [...variants(args, bad, name)].slice(1)) {
          const error = await outcomeOf(() => owner[name](...changed));
          if (error)
            uncoded.push(
              `${where} = ${inspect(bad, { depth: 0, breakLength: Infinity })}: ${error}`,
            );
        }
      }
      expect(uncoded).toEqual([]);
      expect(x.downloadSync()).toEqual(floats);
    },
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
      /^(name|set(ErrorFactory|Threads|MemoryLimit)|forceAlgorithm|wrapStream|share|release(Array|Stream|Graph|Sampler))$/;
    const names = Object.keys(addon).filter((name) => !spared.test(name));
    const live = [floats, new Int32Array(6), Int32Array.of(0, 9), new Float64Array(2)].flatMap(
      (typed) => [typed.slice(), device.upload(typed)],
    );
    const plausible = fc.constantFrom(
      0,
      1,
      2,
      63,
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
        expect(await outcomeOf(() => addon[name](first, ...rest))).toBeUndefined();
      },
    );
    await fc.assert(property, { seed: 8, numRuns: 20_000 });
    using sorted = hipsort.sort(device.upload(floats));
    expect([...sorted.downloadSync()]).toEqual([1, 2, 3, 4, 5, 6]);
  });
});
