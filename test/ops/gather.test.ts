import { describe, expect, test } from 'vitest';

import { argsort, gather, sort } from '../../lib/index.js';
import { everyPlace, expectCode, expectSameBits } from '../support/check.js';
import { randomBits } from '../support/data.js';
import { namedDevices } from '../support/devices.js';
import { DTYPES, referenceGather } from '../support/reference.js';

describe.each(everyPlace().map((place) => [place.name, place]))('on %s', (_, place) => {
  test.for(DTYPES)('%s row by row, and anywhere in a flat array', (dtype) => {
    const data = randomBits(dtype, 7 * 501);
    const indices = randomBits('int32', 7 * 300).map((word) => ((word >>> 0) % 502) - 1);
    const given = place.put(indices, 'int32', [7, 300]);
    for (const [shape, perRow] of [
      [[7, 501], 300],
      [[7 * 501], 7 * 300],
    ]) {
      const values = gather(place.put(data, dtype, shape), given, place.options(dtype, shape));
      expectSameBits(place.get(values), referenceGather(data, 501, indices, perRow));
    }
    place.release();
  });

  test('index −1 works on an empty array', () => {
    const x = place.put(new Float32Array(0), 'float32', [0]);
    expect([...place.get(gather(x, place.put(Int32Array.of(-1), 'int32', [1])))]).toEqual([0]);
  });
});

test.for([3, -2, 2 ** 31 - 1])(
  'index %i of a typed array is refused, and out is untouched',
  (index) => {
    const out = Float32Array.of(7, 7);
    const call = () => gather(Float32Array.of(1, 2, 3), Int32Array.of(0, index), { out });
    expectCode(call, 'ERR_OUT_OF_RANGE', new RegExp(`-1 to 2.*${index}`));
    expect([...out]).toEqual([7, 7]);
  },
);

describe.each(namedDevices)('a bad resident index on %s', (_, device) => {
  const x = device.upload(Float32Array.of(1, 2, 3));
  const bad = device.upload(Int32Array.of(0, 1_000_000_000));
  const good = device.upload(Int32Array.of(2, 0));

  test('fails the download of the result and of what is computed from it, and nothing else', async () => {
    using marked = gather(x, bad);
    using derived = argsort(sort(marked));
    using unrelated = gather(x, good);
    await device.synchronize();
    expectCode(() => marked.downloadSync(), 'ERR_OUT_OF_RANGE', /1000000000/);
    await expect(derived.download()).rejects.toMatchObject({ code: 'ERR_OUT_OF_RANGE' });
    expectCode(() => marked.to(device).downloadSync(), 'ERR_OUT_OF_RANGE');
    expect([...(await unrelated.download())]).toEqual([3, 1]);
    expect([...x.downloadSync()]).toEqual([1, 2, 3]);
  });

  test('marks only what it wrote, until that is overwritten', () => {
    using whole = device.alloc('float32', [4]);
    using tail = whole.slice(2);
    gather(x, bad, { out: tail });
    expect([...whole.slice(0, 2).downloadSync()]).toEqual([0, 0]);
    whole.write(Float32Array.of(9), 2);
    expectCode(() => whole.downloadSync(), 'ERR_OUT_OF_RANGE');
    sort(tail, { out: tail });
    expectCode(() => tail.downloadSync(), 'ERR_OUT_OF_RANGE');
    gather(x, good, { out: tail });
    expect([...whole.downloadSync()]).toEqual([0, 0, 3, 1]);
  });

  test('does not pass to the next array in the same memory', () => {
    gather(x, bad).dispose();
    expect([...device.alloc('float32', [2]).downloadSync()]).toEqual([0, 0]);
  });
});
