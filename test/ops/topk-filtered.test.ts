// Top-k of segments at each length that a GPU treats differently, and top-k under a mask.
import { describe, expect, test } from 'vitest';

import { topk } from '../../lib/index.js';
import { EACH_ALGORITHM } from '../support/algorithms.js';
import { atEachPlace, expectCode, expectSameBits, placeOn } from '../support/check.js';
import { offsetsOf, patterned, randomBits, range } from '../support/data.js';
import { gpus, namedDevices, tooLarge, withAlgorithm } from '../support/devices.js';
import { referenceFilledTopk, referenceGather } from '../support/reference.js';

/** Each part is `[start, end, base, firstMaskWord]`. The reference ranks what is left of it. */
function reference(data, dtype, parts, k, mask, order) {
  const kept = parts.map(([start, end, base, word]) =>
    range(end - start)
      .map((i) => start + i)
      .filter((at) => !mask || (mask[word + ((at - base) >> 5)] >>> (at - base)) & 1),
  );
  const positions = Int32Array.from(kept.flat());
  const cuts = offsetsOf(kept.map(({ length }) => length));
  const ranges = parts.map((_, i) => [cuts[i], cuts[i + 1], 0]);
  const left = referenceGather(data, 0, positions, positions.length);
  const { values, indices } = referenceFilledTopk(left, dtype, ranges, k, order);
  const original = (at, i) => (at < 0 ? -1 : positions[at] - parts[Math.floor(i / k)][2]);
  return { values, indices: indices.map(original) };
}

function expectSelected(input, k, parts, { mask, order = {}, ...options }) {
  const best = reference(input.data, input.dtype, parts, k, mask, order);
  atEachPlace(input, (place, x, layout, where) => {
    const put = (array, dtype) => array && place.put(array, dtype, [array.length]);
    const given = { ...layout, ...order, ...options, mask: put(mask, 'uint32') };
    for (const name of ['offsets', 'lengths']) given[name] = put(options[name], 'int32');
    const found = place.run(() => topk(x, k, given));
    expectSameBits(place.get(found.indices), best.indices, `top-${k} ${where}`);
    expectSameBits(place.get(found.values), best.values, `the values of top-${k} ${where}`);
  });
}

/** Each bit is set with probability 2^-sparseness. */
function randomMask(words, sparseness) {
  const masks = range(sparseness).map((seed) => randomBits('uint32', words, seed + 3));
  return new Uint32Array(words).map((_, i) => masks.reduce((word, own) => word & own[i], ~0));
}

test.for([
  ['uint8', 'random', 8, 1],
  ['float16', 'edges', 1, 6],
  ['float32', 'edges', 7, 9],
  ['int64', 'random', 3, 0],
  ['int8', 'random', 9, 7],
  ['bfloat16', 'random', 100, 2],
  ['int32', 'clustered', 256, 1],
  ['float64', 'edges', 40, 3],
  ['float32', 'random', 257, 2],
  ['uint16', 'clustered', 3000, 1],
])('segments of %s, %s, k = %i', ([dtype, pattern, k, sparseness]) => {
  const offsets = offsetsOf([0, 3, 256, 257, 1, 1408, 1409, 0, 2048, 2049, 40, 4081, 11_300, 9], 5);
  const data = patterned(pattern, dtype, offsets.at(-1) + 9, k);
  const parts = range(offsets.length - 1).map((s) => [offsets[s], offsets[s + 1], 0, 0]);
  const order = { largest: k % 2 === 0, nan: k % 3 === 1 ? 'last' : undefined };
  for (const mask of [undefined, randomMask(Math.ceil(data.length / 32), sparseness)]) {
    expectSelected({ data, dtype, flat: true, shift: 1 }, k, parts, { offsets, mask, order });
  }
});

test.for([
  ['int64', 'clustered', 1024, 1],
  ['float16', 'edges', 700, 4],
  ['float32', 'random', 6000, 1],
  ['int64', 'edges', 6000, 3],
])('long segments of %s, %s, k = %i', ([dtype, pattern, k, sparseness]) => {
  const offsets = offsetsOf([1500, 0, 3000, 19_000], 5);
  const data = patterned(pattern, dtype, offsets.at(-1), k);
  const parts = range(4).map((s) => [offsets[s], offsets[s + 1], 0, 0]);
  const mask = randomMask(Math.ceil(data.length / 32), sparseness);
  expectSelected({ data, dtype, flat: true }, k, parts, { offsets, mask });
});

test.for([
  [300, 33, 4, 1],
  [70, 100, 120, 1],
  [3, 5001, 50, 4],
  [2, 3000, 300, 2],
  [3, 2100, 2500, 1],
  [2, 40_000, 1000, 6],
  [1, 80_000, 256, 1],
  [1, 150_000, 200, 10],
  [1, 1_200_000, 256, 3],
])('%i masked rows of %i, k = %i', ([rows, width, k, sparseness], { skip }) => {
  skip(tooLarge(rows * width));
  const input = { data: patterned('edges', 'float32', rows * width, k), dtype: 'float32', width };
  const words = Math.ceil(width / 32);
  const mask = randomMask(rows * words, sparseness);
  const partsOf = (stride, lengthOf = (_row) => width) =>
    range(rows).map((r) => [r * width, r * width + lengthOf(r), r * width, r * stride]);
  expectSelected(input, k, partsOf(words), { mask, order: { nan: 'last' } });
  if (rows === 1) return;
  expectSelected(input, k, partsOf(0), { mask: mask.slice(0, words) });
  const lengths = Int32Array.from(range(rows), (r) => (r * 2777) % (width - 1));
  expectSelected(
    input,
    k,
    partsOf(words, (r) => lengths[r]),
    { mask, lengths, width: width - 1 },
  );
});

test.for(['int8', 'bfloat16', 'uint32', 'float64'])(
  'masked rows of %s, whose best k include the worst value',
  (dtype) => {
    const [rows, width, words] = [2, 2112, 66];
    const input = { data: patterned('edges', dtype, rows * width), dtype, width };
    const parts = range(rows).map((r) => [r * width, (r + 1) * width, r * width, r * words]);
    for (const largest of [true, false]) {
      expectSelected(input, 1000, parts, { mask: randomMask(rows * words, 1), order: { largest } });
    }
  },
);

// The rows have half their elements, an eighth, about k and none.
test.skipIf(gpus.length === 0).for(EACH_ALGORITHM)(
  '%s of masked rows of %i, k = %i',
  ([algorithm, width, k, narrowest = 'uint8']) => {
    const words = Math.ceil(width / 32);
    const masks = [1, 3, Math.ceil(Math.log2(width / k)), 30].map((each) =>
      randomMask(words, each),
    );
    const mask = Uint32Array.from(masks.flatMap((own) => [...own]));
    const parts = range(4).map((r) => [r * width, (r + 1) * width, r * width, r * words]);
    for (const [pattern, dtype, order] of [
      ['edges', 'float32', {}],
      ['edges', 'bfloat16', { nan: 'last' }],
      ['edges', narrowest, { largest: false }],
      ['random', 'int64', {}],
    ]) {
      for (const gpu of gpus) {
        const data = patterned(pattern, dtype, 4 * width);
        const input = { data, dtype, width, places: [placeOn(gpu, 1)] };
        withAlgorithm(gpu, algorithm, () => expectSelected(input, k, parts, { mask, order }));
      }
    }
  },
);

test('a mask of no elements, of the wrong length, and of the wrong type', () => {
  expect([...topk(new Float32Array(0), 2, { mask: new Uint32Array(0) }).indices]).toEqual([-1, -1]);
  const call = (mask) => () => topk(new Float32Array(120), 2, { shape: [3, 40], mask });
  expectCode(call(new Uint32Array(3)), 'ERR_INVALID_ARG_VALUE', /2 words.*3 rows, but has 3/);
  expectCode(call(new Uint8Array(2)), 'ERR_INVALID_ARG_TYPE', /mask must be int32/);
});

describe.each(namedDevices)('on %s', (_, device) => {
  test.for([
    [40, 2],
    [2141, 300],
  ])('a bad resident length fails a masked row of %i', ([width, k]) => {
    using x = device.alloc('float32', [2, width]);
    using lengths = device.upload(Int32Array.of(3, 9941));
    using best = topk(x, k, { lengths, mask: new Uint32Array(Math.ceil(width / 32)).fill(7) });
    expectCode(() => best.indices.downloadSync(), 'ERR_OUT_OF_RANGE', /lengths.*9941/);
  });
});
