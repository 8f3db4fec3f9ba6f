// A GPU's radix argsort of 64-bit keys takes a pass for each 8 bits of range past 32.
import { describe, expect, test } from 'vitest';

import { argsort } from '../../lib/index.js';
import { expectArgsort, placeOn, recordedOn } from '../support/check.js';
import { randomBits } from '../support/data.js';
import { gpus, tooLarge, withAlgorithm } from '../support/devices.js';

const WIDTH = 6500; // A whole tile, and part of one.

function expectOrder(data, dtype, width, descending, on = placeOn) {
  for (const gpu of gpus) {
    withAlgorithm(gpu, 'radixSort', () =>
      expectArgsort({ data, dtype, width, places: [on(gpu)] }, { descending }),
    );
  }
}

const around = (first: bigint, bits: number, length = WIDTH) =>
  randomBits('int64', length).map((value, i) => first + (i ? BigInt.asIntN(bits, value) : 0n));

describe.skipIf(gpus.length === 0)('argsort of 64-bit keys', () => {
  test.for([4, 20, 32, 33, 41, 49, 57, 64])('that span %i bits', (bits) => {
    expectOrder(around(0n, bits), 'int64', WIDTH, false);
    expectOrder(around(1_700_000_000_123_456_789n, bits), 'int64', WIDTH, true);
  });

  test.for([31, 39, 47, 55])('that lie just within and past 2^%i of the first', (bits) => {
    const reach = 1n << BigInt(bits);
    for (const past of [0n, reach, -reach - 1n]) {
      const data = BigInt64Array.of(0n, reach - 1n, -reach, past, 1n, -1n, reach - 1n, -reach);
      expectOrder(data, 'int64', data.length, false);
    }
  });

  test.for([0n, -1n])('that wrap around from %s are far apart', (end) => {
    expectOrder(new BigUint64Array(around(end, 12, 300).buffer), 'uint64', 300, false);
  });

  test('in so many tiles that their counts are scanned in two rounds', ({ skip }) => {
    const width = 6_300_001;
    skip(tooLarge(width));
    const order = Int32Array.from({ length: width }, (_, rank) => (rank * 1_000_003) % width);
    const data = new BigInt64Array(width);
    order.forEach((index, rank) => (data[index] = BigInt(rank * 123_456_789)));
    for (const gpu of gpus) {
      using x = gpu.upload(data);
      using indices = argsort(x);
      expect(indices.downloadSync().findIndex((index, rank) => index !== order[rank])).toBe(-1);
    }
  });

  test('with one outlier, and another range in each row, in a graph', () => {
    const data = BigInt64Array.from([64, 10, 36, 10].flatMap((bits) => [...around(5n, bits)]));
    data[data.length - 1] = 2n ** 63n - 1n;
    expectOrder(data, 'int64', WIDTH, false, recordedOn);
  });
});
