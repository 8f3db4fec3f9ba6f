import { describe, expect, test } from 'vitest';

import { argsortLarge, cumsum, gather, mergeTopk, sum, take, topk } from '../../lib/index.js';
import { Tensor } from '../../lib/verify/inputs.js';
import { referenceTake } from '../../lib/verify/reference/columns.js';
import { atEachPlace, everyPlace, expectCode, expectSameBits } from '../support/check.js';
import { randomBits, range } from '../support/data.js';
import { namedDevices } from '../support/devices.js';
import { bitsOf, CLASSES, inRows } from '../support/reference.js';

test.for([
  ['uint8', 1, 0],
  ['uint8', 7, 0],
  ['uint8', 32, 1],
  ['float16', 3, 0],
  ['float32', 5, 0],
  ['float32', 300, 0],
  ['float64', 3, 0],
  ['int64', 4, 1],
  ['float64', 4101, 0],
])('take of %s rows of %i, shifted by %i', ([dtype, width, shift]) => {
  const data = randomBits(dtype, 41 * width);
  const rows = randomBits('int32', 150).map((word) => ((word >>> 0) % 42) - 1);
  atEachPlace({ data, dtype, width, shift }, (place, x, layout, where) => {
    const given = place.put(rows, 'int32', [150]);
    const taken = place.get(place.run(() => take(x, given, layout)));
    expectSameBits(
      bitsOf(taken),
      referenceTake(inRows(bitsOf(data), width), new Tensor(rows)),
      where,
    );
  });
});

test('take refuses a bad row of a typed array, and leaves out as it was', () => {
  const out = Int8Array.of(7, 7, 7, 7);
  const call = () => take(new Int8Array(6), [0, 3], { shape: [3, 2], out });
  expectCode(call, 'ERR_OUT_OF_RANGE', /-1 to 2, but one was 3/);
  expect([...out]).toEqual([7, 7, 7, 7]);
});

describe.each(namedDevices)('take on %s', (_, device) => {
  const x = device.upload(Int16Array.from(range(24)), { shape: [4, 2, 3] });

  test('has the shape of rows, and then the other axes of x', () => {
    const rows = device.upload(Int32Array.of(3, -1), { shape: [1, 2] });
    expect(take(x, rows).shape).toEqual([1, 2, 2, 3]);
    expect([...take(x, [3, -1]).downloadSync()]).toEqual([
      18, 19, 20, 21, 22, 23, 0, 0, 0, 0, 0, 0,
    ]);
    expect([...take(x.slice(0, 0), [-1]).downloadSync()]).toEqual([0, 0, 0, 0, 0, 0]);
  });

  test('a bad resident row fails the result', () => {
    using taken = take(x, device.upload(Int32Array.of(0, 4)));
    expectCode(() => taken.downloadSync(), 'ERR_OUT_OF_RANGE', /-1 to 3, but one was 4/);
  });

  test('more than eight axes are refused', () => {
    const rows = device.alloc('int32', [1, 1, 1, 1, 1, 1, 1]);
    expectCode(() => take(x, rows), 'ERR_OUT_OF_RANGE', /8 axes/);
  });
});

describe.each(everyPlace().map((place) => [place.name, place]))('positions on %s', (_, place) => {
  const put = (dtype, list) => {
    const values = list.map(dtype.endsWith('int64') ? BigInt : Number);
    return place.put(CLASSES[dtype].from(values), dtype, [list.length]);
  };

  test.for(['uint32', 'int64', 'uint64', 'float64'])('may be %s', (dtype) => {
    const x = put('float32', [5, 9, 7, 1]);
    const [indices, offsets, lengths] = [[3, 0], [0, 1, 4], [1]].map((list) => put(dtype, list));
    const get = (call) => [...place.get(place.run(call))];
    expect(get(() => gather(x, indices))).toEqual([1, 5]);
    expect(get(() => take(x, indices))).toEqual([1, 5]);
    expect(get(() => sum(x, { offsets }))).toEqual([5, 17]);
    expect(get(() => topk(x, 2, { lengths }).indices)).toEqual([0, -1]);
    place.release();
  });

  // Each of these would be a good index if it were cut to 32 bits, or to a whole number.
  test.for([
    ['uint32', 2 ** 32 - 1],
    ['int64', 2 ** 32],
    ['int64', -(2 ** 32)],
    ['uint64', 2n ** 64n - 1n],
    ['float64', 0.5],
    ['float64', NaN],
  ])('a %s of %s is out of range', ([dtype, bad]) => {
    const [x, positions] = [put('float32', [5, 9]), put(dtype, [0, bad])];
    for (const call of [() => gather(x, positions), () => sum(x, { offsets: positions })]) {
      expectCode(() => place.get(place.run(call)), 'ERR_OUT_OF_RANGE', /fits? an int32/);
    }
    place.release();
  });

  test('may come from cumsum, argsortLarge and mergeTopk', async () => {
    const values = Float32Array.of(5, 9, 7, 1);
    const x = put('float32', [...values]);
    const offsets = cumsum(put('int32', [0, 3, 1]));
    expect([...place.get(sum(x, { offsets }))]).toEqual([21, 1]);
    expect([...place.get(gather(x, await argsortLarge(values)))]).toEqual([1, 5, 7, 9]);
    const { indices } = mergeTopk([{ ...topk(values, 2), start: 0 }], 2);
    expect([...place.get(gather(x, indices))]).toEqual([9, 7]);
    place.release();
  });
});
