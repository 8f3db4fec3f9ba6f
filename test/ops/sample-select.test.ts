// Sample select guesses a threshold. These rows make the guess hard, or wrong.
import { describe, test } from 'vitest';

import { expectTopk, placeOn } from '../support/check.js';
import { patterned, randomWords, range } from '../support/data.js';
import { gpus, withAlgorithm } from '../support/devices.js';

function expectSelected(input, ks, options, shift = 0) {
  for (const gpu of gpus) {
    withAlgorithm(gpu, 'sampleSelect', () =>
      expectTopk({ ...input, places: [placeOn(gpu, shift)] }, ks, { sorted: false, ...options }),
    );
  }
}

/** The positions that 512 threads sample in a float32 row, as native/gpu/ops/select/candidate_bitmap.h has them. */
function sampledPositions(width) {
  const scaled = (value, fraction) => Math.floor((value * fraction) / 2 ** 32);
  const stretch = 2 ** 23 - 1;
  return range(512).flatMap((thread) => {
    const scatter = scaled(stretch, Math.imul(thread * thread, 0x9e3779b9) >>> 0);
    return range(4, 4 + 4 * scaled(width / 4 - 2, thread * stretch + scatter));
  });
}

describe.skipIf(gpus.length === 0)('sample select', () => {
  // Each of the twelve edge values fills a twelfth of the row, and the row is too long to list whole.
  test.for(['float16', 'float32', 'int32', 'float64'])(
    'a threshold among the zeros, infinities and NaNs of %s',
    (dtype) => {
      const width = 13_001;
      const input = { data: patterned('edges', dtype, width), dtype, width };
      for (const options of [{}, { nan: 'last' }, { largest: false }]) {
        expectSelected(
          input,
          [700, 2300, 3700, 5000, dtype === 'float64' ? 4500 : 6400],
          options,
          1,
        );
      }
    },
  );

  test('a threshold that is the worst value of its type', () => {
    const width = 20_000;
    const few = (fill) => new Float32Array(width).map((_, i) => (i % 97 === 0 ? i : fill));
    expectSelected({ data: few(NaN), dtype: 'float32', width }, [900], { nan: 'last' });
    expectSelected({ data: Uint32Array.from(few(0)), dtype: 'uint32', width }, [900]);
  });

  test.for([
    ['the best keys, so that a second guess is needed', 2, 2000],
    ['the best keys, and fewer than k', 2, 5000],
    ['the worst keys', -2, 2000],
  ])('a sample that holds only %s', ([, offset, k]) => {
    const width = 16_000;
    const next = randomWords(5);
    const data = new Float32Array(width).map(() => next() / 2 ** 32);
    for (const position of sampledPositions(width)) data[position] += offset;
    expectSelected({ data, dtype: 'float32', width }, [k]);
  });
});
