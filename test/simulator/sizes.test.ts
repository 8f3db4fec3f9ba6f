// The suite's large cases take too long here. These few reach what only a large shape can.
import { describe, expect, test } from 'vitest';

import { sort, topk } from '../../lib/index.js';
import { readOnce } from '../../lib/ops/baselines.js';
import {
  expectArgsort,
  expectCode,
  expectSameBits,
  expectTopk,
  placeOn,
} from '../support/check.js';
import { randomBits } from '../support/data.js';
import { gpus, withAlgorithm } from '../support/devices.js';
import { simulated } from './simulated.js';

const EVERY_KEY_WIDTH = ['int8', 'bfloat16', 'float32', 'int64'] as const;

function inputOf(dtype: (typeof EVERY_KEY_WIDTH)[number], rows: number, width: number) {
  return { data: randomBits(dtype, rows * width), dtype, width, places: [placeOn(gpus.at(0)!)] };
}

describe.skipIf(!simulated)('as the planner chooses', () => {
  test.for(EVERY_KEY_WIDTH)('argsort of %s that fills the device', (dtype) => {
    expectArgsort(inputOf(dtype, 9, 700));
    expectArgsort(inputOf(dtype, 2, 160_001));
    // Radix passes have taken those of 8 and 16 bits.
    if (dtype !== 'bfloat16') return;
    withAlgorithm(gpus.at(0)!, 'sampleSort', () => expectArgsort(inputOf(dtype, 2, 160_001)));
  });

  test('argsort of a long row, by the vendor and in two levels of buckets', () => {
    expectArgsort(inputOf('float32', 1, 1_572_865));
    withAlgorithm(gpus.at(0)!, 'sampleSort', () => expectArgsort(inputOf('float32', 2, 550_001)));
  });

  test('a sample sort of bytes with a large sample', () => {
    withAlgorithm(gpus.at(0)!, 'sampleSort', () => expectArgsort(inputOf('int8', 2, 160_001)));
  });

  test('a sort of a segment that takes two levels of buckets, beside one that takes one', () => {
    const data = randomBits('int32', 190_000);
    using x = gpus.at(0)!.upload(data);
    using sorted = sort(x, { offsets: [5, 9000, 189_990] });
    data.subarray(5, 9000).sort();
    data.subarray(9000, 189_990).sort();
    expectSameBits(sorted.downloadSync(), data);
  });

  test('top-k through several levels, and with too large a k for any', () => {
    expectTopk(inputOf('float32', 1, 2_200_001), [2, 1000, 3000, 9000, 200_000]);
  });

  test('an algorithm that does not exist is refused', () => {
    using x = gpus.at(0)!.alloc('float32', [9]);
    withAlgorithm(gpus.at(0)!, 'bogoSort', () =>
      expectCode(() => topk(x, 1), 'ERR_INVALID_ARG_VALUE', /bogoSort/),
    );
  });

  test("the benchmark's floor reads an unaligned array to its end, and no further", () => {
    const gpu = gpus.at(0)!;
    // The kernel writes its sink only if the words fold to this value.
    const folded = 0x5eed1e55;
    using whole = gpu.upload(new Uint32Array(4096).fill(folded, -1));
    using x = whole.slice(5);
    using sink = gpu.alloc('uint32', [1]);
    readOnce(x, { out: sink });
    expect([...sink.downloadSync()]).toEqual([folded]);
  });
});
