import { describe, expect, test } from 'vitest';

import { topk } from '../../lib/index.js';
import { EACH_ALGORITHM } from '../support/algorithms.js';
import {
  atEachPlace,
  expectCode,
  expectSameBits,
  placeOn,
  sortedWithinRows,
} from '../support/check.js';
import { finiteFloats, patterned } from '../support/data.js';
import { gpus, namedDevices, tooLarge, withAlgorithm } from '../support/devices.js';
import { DTYPES, referenceFilledTopk } from '../support/reference.js';

const fillerBit = (index) => index >> 31;

function expectPrefixTopk(input, given, k, options = {}) {
  const { data, dtype, width } = input;
  const lengths = Int32Array.from(given);
  const ranges = given.map((length, row) => [row * width, row * width + length, row * width]);
  const wanted = referenceFilledTopk(data, dtype, ranges, k, options);
  atEachPlace(input, (place, x, layout, where) => {
    const resident = place.put(lengths, 'int32', [lengths.length]);
    const best = place.run(() => topk(x, k, { ...layout, ...options, lengths: resident }));
    const [indices, values] = [place.get(best.indices), place.get(best.values)];
    if (options.sorted === false) {
      expectSameBits(sortedWithinRows(indices, k), sortedWithinRows(wanted.indices, k), where);
      expectSameBits(indices.map(fillerBit), wanted.indices.map(fillerBit), `the filler ${where}`);
    } else {
      expectSameBits(indices, wanted.indices, `the indices ${where}`);
      expectSameBits(values, wanted.values, `the values ${where}`);
    }
  });
}

const around = (k, width) =>
  [0, 1, k - 1, k, k + 1, width >> 1, width].map((n) => Math.min(n, width));

test.for(DTYPES)('lengths around k, with a stale tail, in %s', (dtype) => {
  for (const [pattern, width, k, options] of [
    ['edges', 300, 20, { nan: 'last' }],
    ['random', 3001, 5, { largest: false }],
    ['edges', 9, 12, {}],
  ]) {
    expectPrefixTopk(
      { data: patterned(pattern, dtype, 7 * width), dtype, width, shift: 1 },
      around(k, width),
      k,
      options,
    );
  }
});

test.skipIf(gpus.length === 0).for(EACH_ALGORITHM)(
  '%s of rows of %i, k = %i',
  ([algorithm, width, k, narrowest = 'uint8']) => {
    for (const gpu of gpus) {
      for (const [pattern, dtype, options] of [
        ['ascending', 'float32', {}],
        ['edges', 'bfloat16', { nan: 'last' }],
        ['edges', narrowest, { sorted: false }],
      ]) {
        const input = {
          data: patterned(pattern, dtype, 7 * width),
          dtype,
          width,
          places: [placeOn(gpu, 1)],
        };
        withAlgorithm(gpu, algorithm, () => expectPrefixTopk(input, around(k, width), k, options));
      }
    }
  },
);

test('rows of no width are all filler', () => {
  const best = topk(new Float32Array(0), 2, { shape: [2, 0], lengths: [0, 0] });
  expect([[...best.indices], best.values[3]]).toEqual([[-1, -1, -1, -1], -Infinity]);
});

test('bad lengths on the host are refused at once', () => {
  const x = new Float32Array(6);
  expectCode(() => topk(x, 1, { lengths: [7] }), 'ERR_OUT_OF_RANGE', /from 0 to 6.*7/);
  expectCode(() => topk(x, 1, { lengths: [-1] }), 'ERR_OUT_OF_RANGE', /-1/);
  expectCode(() => topk(x, 1, { lengths: [0.5] }), 'ERR_OUT_OF_RANGE', /lengths\[0\]/);
  expectCode(() => topk(x, 1, { lengths: [1, 1] }), 'ERR_INVALID_ARG_VALUE', /each of the 1 rows/);
  expectCode(() => topk(x, 1, { lengths: [1], offsets: [0] }), 'ERR_INVALID_ARG_VALUE', /offsets/);
});

describe.each(namedDevices)('on %s', (_, device) => {
  test('one graph serves an indexer while its context grows', () => {
    const [width, k] = [tooLarge(2 ** 18) ? 16_384 : 131_072, 2048];
    const scores = finiteFloats(width);
    using x = device.upload(scores);
    using lengths = device.alloc('int32', [1]);
    let best;
    using graph = device.record(() => (best = topk(x, k, { lengths })));
    for (const length of [1, 2, 2047, 2048, 2049, 8800, width - 1, width]) {
      lengths.write(Int32Array.of(length));
      graph.launch();
      expectSameBits(
        best.indices.downloadSync(),
        referenceFilledTopk(scores, 'float32', [[0, length, 0]], k).indices,
      );
    }
    best.dispose();
  });

  test.for([-5, 1001, 2 ** 31 - 1])('a resident length of %i fails the download', (bad) => {
    using x = device.alloc('float32', [2, 1000]);
    using lengths = device.upload(Int32Array.of(3, bad));
    using best = topk(x, 4, { lengths });
    expectCode(
      () => best.indices.downloadSync(),
      'ERR_OUT_OF_RANGE',
      new RegExp(`lengths.*${bad}`),
    );
    topk(x, 4, { lengths: [3, 0], out: best });
    expect([...best.indices.downloadSync()]).toEqual([0, 1, 2, -1, -1, -1, -1, -1]);
  });
});
