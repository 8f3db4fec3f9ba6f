// nonzero, and through it what all results with a count share.
import { describe, expect, test } from 'vitest';

import { compare, gather, groupBy, nonzero, sum, unique } from '../../lib/index.js';
import { atEachPlace, expectCode } from '../support/check.js';
import { expectCounted } from '../support/counted.js';
import { randomBits, range } from '../support/data.js';
import { namedDevices } from '../support/devices.js';

const MASKS = {
  empty: new Uint32Array(0),
  clear: new Uint32Array(300),
  full: new Uint32Array(257).fill(~0),
  half: randomBits('uint32', 4321),
  sparse: randomBits('uint32', 20_011).map((word) => (word % 9 === 0 ? 1 << (word >>> 27) : 0)),
};

test.for(Object.keys(MASKS))('nonzero of a mask that is %s', (name) => {
  const data = MASKS[name];
  const set = range(32 * data.length).filter((i) => (data[i >> 5] >>> (i & 31)) & 1);
  const wanted = { indices: Int32Array.from(set), count: set.length };
  atEachPlace({ data, dtype: 'uint32', flat: true, shift: 1 }, (place, mask) => {
    const sizes = mask === data ? [undefined] : [set.length, set.length + 3];
    if (name !== 'sparse') sizes.push(undefined);
    for (const size of sizes) {
      expectCounted(
        place,
        place.run(() => nonzero(mask, { size })),
        wanted,
        size ?? 32 * data.length,
      );
    }
  });
});

test('a typed array has no size and no out', () => {
  const mask = Uint32Array.of(5);
  expect(nonzero(mask)).toEqual({ indices: Int32Array.of(0, 2), count: 2 });
  expectCode(() => nonzero(mask, { size: 2 }), 'ERR_INVALID_ARG_VALUE', /size is for DeviceArrays/);
  expectCode(() => nonzero(mask, { out: nonzero(mask) }), 'ERR_INVALID_ARG_VALUE', /out is for/);
});

test('nonzero takes one row of words', () => {
  expect(nonzero(Int32Array.of(0, -(2 ** 31)), { shape: [1, 2] }).indices).toEqual(
    Int32Array.of(63),
  );
  expectCode(
    () => nonzero(new Uint32Array(2), { shape: [2, 1] }),
    'ERR_INVALID_ARG_VALUE',
    /one row/,
  );
  expectCode(() => nonzero(new Uint8Array(4)), 'ERR_INVALID_ARG_TYPE', /32 bits a word/);
});

describe.each(namedDevices)('on %s', (_, device) => {
  const x = device.upload(Int32Array.of(7, 3, 7, 9, 3, 7));
  const listsOf = (result) =>
    Object.fromEntries(
      Object.entries(result).map(([name, array]) => [name, [...array.downloadSync()]]),
    );

  test('fit() gives the exact lengths, and consumes the first result', async () => {
    const before = device.memory().liveBytes;
    const roomy = groupBy([x]);
    const groups = await roomy.fit();
    expect(groups).toBeInstanceOf(roomy.constructor);
    expect(listsOf(groups)).toEqual({
      order: [1, 4, 0, 2, 5, 3],
      offsets: [0, 2, 5, 6],
      first: [1, 0, 3],
      counts: [2, 3, 1],
      count: [3],
    });
    expectCode(() => roomy.order.downloadSync(), 'ERR_DISPOSED');
    await expect(roomy.fit()).rejects.toMatchObject({ code: 'ERR_DISPOSED' });
    groups.dispose();
    expect(device.memory().liveBytes).toBeLessThanOrEqual(before);

    using distinct = await unique(x, { inverse: true }).fit();
    const inverse = [1, 0, 1, 2, 0, 1];
    expect(listsOf(distinct)).toEqual({
      values: [3, 7, 9],
      counts: [2, 3, 1],
      inverse,
      count: [3],
    });
  });

  test('more entries than size fail every array, and fit() still consumes them', async () => {
    const mask = compare(x, '==', 7);
    for (const result of [
      nonzero(mask, { size: 2 }),
      groupBy([x], { size: 2 }),
      unique(x, { size: 0, inverse: true }),
    ]) {
      for (const array of Object.values(result).filter(({ length }) => length > 0)) {
        expectCode(
          () => array.downloadSync(),
          'ERR_OUT_OF_RANGE',
          /has 3 entries, but size has room/,
        );
      }
      await expect(result.fit()).rejects.toMatchObject({ code: 'ERR_OUT_OF_RANGE' });
      expectCode(() => result.count.downloadSync(), 'ERR_DISPOSED');
    }
  });

  test('later operations need no wait, and a graph follows the count', () => {
    using keys = x.to(device);
    let sums;
    using graph = device.record(() => {
      using groups = groupBy([keys], { size: 4 });
      using sorted = gather(keys, groups.order);
      sums = sum(sorted, { offsets: groups.offsets });
    });
    graph.launch();
    expect([...sums.downloadSync()]).toEqual([6n, 21n, 9n, 0n]);
    keys.write(Int32Array.of(1, 2, 3, 4, 5, 6));
    graph.launch();
    expectCode(() => sums.downloadSync(), 'ERR_OUT_OF_RANGE', /6 entries/);
    keys.write(new Int32Array(6).fill(2));
    graph.launch();
    expect([...sums.downloadSync()]).toEqual([12n, 0n, 0n, 0n]);
  });
});
