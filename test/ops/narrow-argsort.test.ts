// A GPU's argsort of one long row takes a radix pass for each 8 bits of a narrow range: up to two
// for 32-bit keys, and four for 64-bit keys. A wider range goes on to the sample sort.
import { describe, test } from 'vitest';

import { expectArgsort, placeOn, recordedOn } from '../support/check.js';
import { randomBits } from '../support/data.js';
import { gpus, withAlgorithm } from '../support/devices.js';

const WIDTH = 20_001; // Long enough for a GPU of one compute unit.

function expectOrder(data, dtype, descending = false, on = placeOn) {
  for (const gpu of gpus) {
    gpu.addon.setComputeUnits(gpu.index, 1);
    try {
      withAlgorithm(gpu, 'sampleSort', () =>
        expectArgsort({ data, dtype, width: WIDTH, places: [on(gpu)] }, { descending }),
      );
    } finally {
      gpu.addon.setComputeUnits(gpu.index, 0);
    }
  }
}

/** Integers from 0 to `span`, with both ends among them, and `span` itself only in the last place. */
function spanning(span: number): number[] {
  const values = Array.from(
    randomBits('uint32', WIDTH),
    (word: number) => word % Math.max(span, 1),
  );
  values[77] = 0;
  values[WIDTH - 1] = span;
  return values;
}

describe.skipIf(gpus.length === 0)('argsort of a narrow range', () => {
  test.for([0, 255, 256, 65_535, 65_536])('of int32 that span %i', (span) => {
    expectOrder(
      Int32Array.from(spanning(span), (value) => value - 100),
      'int32',
      span % 2 === 1,
    );
  });

  test.for([255, 2 ** 24 - 1, 2 ** 32 - 1, 2 ** 32])(
    'of int64 that span %i steps of 2^23',
    (span) => {
      const data = BigInt64Array.from(spanning(span), (value) => (BigInt(value - 9) << 23n) + 5n);
      expectOrder(data, 'int64', span === 255);
    },
  );

  test('of floats that are small integers, with both zeros, in a graph', () => {
    const values = spanning(199).map((value, i) => (value === 0 && i % 2 === 0 ? -0 : value));
    expectOrder(Float64Array.from(values), 'float64', true, recordedOn);
    expectOrder(
      Float32Array.from(values, (value) => -1 - value),
      'float32',
      false,
      recordedOn,
    );
  });

  test('with one NaN', () => {
    expectOrder(Float32Array.from(spanning(9), (value) => 1 + value).fill(NaN, 5, 6), 'float32');
  });
});
