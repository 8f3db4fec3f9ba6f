// The suite's large cases take too long here. These few reach what only a large shape can.
import { describe, expect, test } from 'vitest';

import { topk } from '../../lib/index.js';
import { readOnce } from '../../lib/ops/baselines.js';
import { expectArgsort, expectCode, expectTopk, placeOn, recordedOn } from '../support/check.js';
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
  });

  test('argsort of a row too wide for the sample sort', () => {
    expectArgsort(inputOf('float32', 1, 1_572_865));
  });

  test('top-k through several levels, and with too large a k for any', () => {
    expectTopk(inputOf('float32', 1, 2_200_001), [2, 1000, 3000, 9000, 200_000]);
  });

  test('top-k of so many narrow keys that a sample sort would take too much scratch', () => {
    const [gpu, width, best] = [gpus.at(0)!, 530_000, [5, 0, 529_999, 77_777, 1, 2, 3, 4]];
    const data = new Int8Array(best.length * width);
    best.forEach((column, row) => (data[row * width + column] = 1));
    for (const place of [placeOn(gpu), recordedOn(gpu)]) {
      const x = place.put(data, 'int8', [best.length, width]);
      expect([...place.get(place.run(() => topk(x, 1)).indices)]).toEqual(best);
      place.release();
    }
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
