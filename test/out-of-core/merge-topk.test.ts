import fc from 'fast-check';
import { expect, test } from 'vitest';

import { mergeTopk, openDevice, topk } from '../../lib/index.js';
import { expectCode, expectSameBits } from '../support/check.js';
import { PATTERN_NAMES, patterned } from '../support/data.js';
import { DTYPES, leading, referenceArgsort, referenceGather } from '../support/reference.js';

const part = (values, indices, start) => ({
  values: Float32Array.from(values),
  indices: Int32Array.from(indices),
  start,
});

test.each(DTYPES)('parts of %s in any order and grouping give the top-k of the whole', (dtype) => {
  const cases = fc.record({
    pattern: fc.constantFrom(...PATTERN_NAMES),
    pieces: fc.array(fc.record({ length: fc.nat(60), turn: fc.nat() }), { minLength: 1 }),
    wanted: fc.nat(80),
    largest: fc.boolean(),
    sorted: fc.boolean(),
    nan: fc.constantFrom('greatest', 'last'),
  });
  const check = ({ pattern, pieces, wanted, largest, sorted, nan }) => {
    let length = 0;
    const starts = pieces.map((piece) => (length += piece.length) - piece.length);
    const x = patterned(pattern, dtype, length);
    const k = Math.min(wanted, length);
    const options = { dtype, largest, nan };
    const parts = pieces
      .map((piece, i) => {
        const stretch = x.subarray(starts[i], starts[i] + piece.length);
        const best = topk(stretch, Math.min(k, piece.length), { ...options, sorted });
        return { ...best, start: starts[i], turn: piece.turn };
      })
      .sort((a, b) => a.turn - b.turn);
    const inTurn = parts.reduce((a, b) => {
      const held = a.values.length + b.values.length;
      return { ...mergeTopk([a, b], Math.min(k, held), options), start: 0 };
    });
    const order = referenceArgsort(x, dtype, length, { descending: largest, nan }).slice(0, k);
    for (const merged of [mergeTopk(parts, k, options), mergeTopk([inTurn], k, options)]) {
      expect(merged.indices).toEqual(Float64Array.from(order));
      expectSameBits(merged.values, referenceGather(x, length, order, k));
    }
  };
  fc.assert(fc.property(cases, check), { numRuns: 60 });
});

test('index −1 ranks behind −Infinity and a NaN that comes last, and positions pass 2^32', () => {
  const parts = [
    part([3, -Infinity, -Infinity], [1, -1, -1], 0),
    part([3, -Infinity, NaN], [2, 0, 1], 2 ** 40),
  ];
  expect(mergeTopk(parts, 5, { nan: 'last' })).toEqual({
    values: Float32Array.of(3, 3, -Infinity, NaN, -Infinity),
    indices: Float64Array.of(1, 2 ** 40 + 2, 2 ** 40, 2 ** 40 + 1, -1),
  });
});

test('with a shape, rows are merged one by one, and `out` takes the result', () => {
  const [rows, width, k] = [5, 40, 6];
  const x = patterned('few', 'int16', rows * width);
  const halves = [0, 20].map((start) => {
    const half = Int16Array.from(x.filter((_, i) => i % width >= start && i % width < start + 20));
    return { ...topk(half, k, { shape: [rows, 20] }), start };
  });
  const out = { values: new Int16Array(rows * k), indices: new Float64Array(rows * k) };
  expect(mergeTopk(halves.toReversed(), k, { shape: [rows, k], out })).toBe(out);
  const order = leading(referenceArgsort(x, 'int16', width, { descending: true }), width, k);
  expect(out.indices).toEqual(Float64Array.from(order));
  expect(out.values).toEqual(referenceGather(x, width, order, k));
});

test.for([Int32Array, Uint32Array, BigInt64Array, Float64Array, Array])(
  'many rows, with indices in a %o',
  (Class) => {
    const [rows, width, k] = [6000, 12, 5];
    const x = patterned('few', 'float32', rows * width);
    const parts = [8, 0, 4].map((start) => ({
      values: x.filter((_, i) => i % width >= start && i % width < start + 4),
      indices: Class.from({ length: rows * 4 }, (_, i) =>
        (Class === BigInt64Array ? BigInt : Number)(i % 4),
      ),
      start,
    }));
    const order = leading(referenceArgsort(x, 'float32', width, { descending: true }), width, k);
    expectSameBits(mergeTopk(parts, k, { shape: [rows, 4] }).indices, Float64Array.from(order));
  },
);

test('bad parts are refused by name', () => {
  const good = part([2, 1], [0, 1], 0);
  using resident = openDevice('cpu').upload(good.values);
  for (const [parts, code, message] of [
    [good, 'ERR_INVALID_ARG_TYPE', /^parts must be an array/],
    [[], 'ERR_INVALID_ARG_VALUE', /at least one/],
    [[good, null], 'ERR_INVALID_ARG_TYPE', /parts\[1\] must/],
    [[good, good], 'ERR_INVALID_ARG_VALUE', /position 0 twice/],
    [[{ ...good, start: undefined }], 'ERR_INVALID_ARG_TYPE', /parts\[0\]\.start/],
    [[{ ...good, start: -1 }], 'ERR_OUT_OF_RANGE', /parts\[0\]\.start/],
    [[{ ...good, indices: [0] }], 'ERR_INVALID_ARG_VALUE', /indices\.length must be 2/],
    [[{ ...good, indices: [0, -2] }], 'ERR_OUT_OF_RANGE', /parts\[0\]\.indices.*-2/],
    [[{ ...good, indices: [0, 0.5] }], 'ERR_OUT_OF_RANGE', /parts\[0\]\.indices.*0\.5/],
    [[{ ...good, indices: [0, '1'] }], 'ERR_INVALID_ARG_TYPE', /parts\[0\]\.indices/],
    [[{ ...good, start: 2 ** 53 - 1 }], 'ERR_OUT_OF_RANGE', /safe to add/],
    [[{ ...good, values: resident }], 'ERR_INVALID_ARG_TYPE', /values must be a typed array/],
    [[good, { ...good, values: Int32Array.of(1, 2) }], 'ERR_INVALID_ARG_VALUE', /float32, like/],
  ]) {
    expectCode(() => mergeTopk(parts, 1), code, message);
  }
  expectCode(() => mergeTopk([good], 3), 'ERR_OUT_OF_RANGE', /^k must be .* 0 to 2/);
  expectCode(() => mergeTopk([good], 1, { nan: 'first' }), 'ERR_INVALID_ARG_VALUE', /nan/);
  expectCode(() => mergeTopk([good], 1, { shape: [3] }), 'ERR_INVALID_ARG_VALUE', /shape/);
  expectCode(() => mergeTopk([good], 2, { out: good }), 'ERR_INVALID_ARG_VALUE', /out\.indices/);
});

test.for(['stretches', 'every 12th element'])(
  'long parts, which are %s, are merged in steps',
  (kind) => {
    const [count, length, k] = [12, 5000, 3000];
    const all = new Uint16Array(count * length).map((_, i) => Math.imul(i, i * 7919) >>> 20);
    const parts = Array.from(Array(count).keys(), (number) => {
      const [start, step] = kind === 'stretches' ? [number * length, 1] : [number, count];
      const indices = new Int32Array(length).map((_, i) => i * step);
      return { values: Uint16Array.from(indices, (i) => all[start + i]), indices, start };
    }).reverse();
    const expected = Array.from(all.keys()).sort((a, b) => all[b] - all[a]);
    expect(Array.from(mergeTopk(parts, k).indices)).toEqual(expected.slice(0, k));
    expect(() => mergeTopk([...parts, parts[3]], k)).toThrow(/twice/);
  },
);
