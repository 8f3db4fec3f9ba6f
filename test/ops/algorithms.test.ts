// Each GPU algorithm by itself, on shapes that reach its branches, whatever the planner would pick.
import { describe, test } from 'vitest';

import { topk } from '../../lib/index.js';
import { convert } from '../../lib/verify/patterns.js';
import {
  expectArgsort,
  expectCode,
  expectSort,
  expectSortPairs,
  expectTopk,
  placeOn,
} from '../support/check.js';
import { finiteFloats, PATTERN_NAMES, patterned } from '../support/data.js';
import {
  gpus,
  tooLarge,
  underSlowTool,
  withAlgorithm,
  withCrossovers,
} from '../support/devices.js';

const ONE_DTYPE_A_WIDTH = ['int8', 'bfloat16', 'float32', 'float64'];
const NARROW_DTYPES = ONE_DTYPE_A_WIDTH.slice(0, -1);
const WIDE_DTYPES = ONE_DTYPE_A_WIDTH.slice(1);

/** [algorithm, rows, width, ks, dtypes?] */
const SELECTIONS = [
  ['laneSelect', 300, 9, [1, 3, 8]],
  ['laneSelect', 131, 67, [1, 4, 5, 9, 16]],
  ['laneSelect', 9, 256, [2, 8]],
  ['laneSelect', 3, 1201, [1, 3, 7, 16]],
  ['laneSelect', 1, 32_768, [16]],
  ['laneSelect', 6001, 72, [1, 6, 16]],
  ['laneSelect', 131, 67, [17, 31, 32], NARROW_DTYPES],
  ['laneSelect', 3, 1201, [20, 32], NARROW_DTYPES],
  ['radixSelect', 5, 37, [1, 36]],
  ['radixSelect', 2, 8801, [50, 96, 97, 2048, 8000]],
  ['radixSelect', 1, 40_001, [3, 20_000]],
  ['treeSelect', 5, 1001, [1, 7, 10]],
  ['treeSelect', 2, 50_257, [1, 50, 300, 500]],
  ['treeSelect', 1, 600_001, [50, 1000, 4000]],
  ['treeSelect', 1, 2_200_000, [2, 1000, 9000]],
  ['sampleSelect', 5, 37, [1, 36], WIDE_DTYPES],
  ['sampleSelect', 2, 8801, [50, 2048], WIDE_DTYPES],
  ['sampleSelect', 2, 50_257, [1, 2000], WIDE_DTYPES],
  ['sampleSelect', 140, 1101, [300], WIDE_DTYPES],
  ['sampleSelect', 140, 17_001, [600], ['bfloat16']],
  ['sampleSelect', 1, 1_000_003, [512, 2048], WIDE_DTYPES],
];

/** [algorithm, rows, width, dtypes?] */
const SORTS = [
  ['blockSort', 300, 3],
  ['blockSort', 70, 32],
  ['blockSort', 1, 333],
  ['blockSort', 5, 700],
  ['blockSort', 19, 70],
  ['blockSort', 700, 100],
  ['blockSort', 5000, 31],
  ['blockSort', 2, 4200],
  ['blockSort', 1, 6336, NARROW_DTYPES],
  ['blockSort', 2400, 250],
  ['sampleSort', 1, 9],
  ['sampleSort', 1, 2500],
  ['sampleSort', 9, 70],
  ['sampleSort', 3, 9001],
  ['sampleSort', 1, 151_936],
  ['sampleSort', 1, 786_432, ['int8', 'float64']],
  ['sampleSort', 1, 1_572_864, ['bfloat16', 'float32']],
  ['sampleSort', 3, 550_001, ['int32']],
  ['sampleSort', 70, 8800],
  ['unluckySampleSort', 1, 13_000, ['float64']],
  ['unluckySampleSort', 1, 50_000, ['float32']],
  ['unluckySampleSort', 1, 120_001],
  ['unluckySampleSort', 3, 550_001, ['int32']],
  ['radixSort', 3, 1025],
  ['radixSort', 1, 100_001],
  ['segmentedSort', 70, 65],
  ['segmentedSort', 3, 9001],
];

/** Large shapes take two patterns, and in float32 all, unless a slow tool would take minutes. */
function* inputs(rows, width, dtypes = ONE_DTYPE_A_WIDTH) {
  const large = underSlowTool ? 9000 : 200_000;
  let turn = 0;
  for (const dtype of dtypes) {
    const all = rows * width < (dtype === 'float32' ? large * 12 : large);
    for (const pattern of all ? PATTERN_NAMES : ['random', 'few']) {
      turn++;
      const data = patterned(pattern, dtype, rows * width, turn);
      yield [{ data, dtype, width }, turn % 2 === 0, turn % 4 < 2 ? 'last' : undefined, turn % 3];
    }
  }
}

/** A larger GPU would rank so few items by counting, and not distribute them. */
function asBlockSortOnOneUnit(gpu, run) {
  gpu.addon.setComputeUnits(gpu.index, 1);
  try {
    withAlgorithm(gpu, 'blockSort', run);
  } finally {
    gpu.addon.setComputeUnits(gpu.index, 0);
  }
}

describe.skipIf(gpus.length === 0)('GPU algorithms', () => {
  test.for(SELECTIONS)('%s of %i × %i', ([algorithm, rows, width, ks, dtypes], { skip }) => {
    skip(tooLarge(rows * width));
    for (const gpu of gpus) {
      for (const [input, largest, nan, shift] of inputs(rows, width, dtypes)) {
        const placed = { ...input, places: [placeOn(gpu, shift)] };
        withAlgorithm(gpu, algorithm, () =>
          expectTopk(placed, ks, { largest, nan, sorted: shift !== 0 }),
        );
      }
    }
  });

  test.for(SORTS)('%s of %i × %i', ([algorithm, rows, width, dtypes], { skip }) => {
    skip(tooLarge(rows * width));
    for (const gpu of gpus) {
      for (const [input, descending, nan, shift] of inputs(rows, width, dtypes)) {
        const placed = { ...input, places: [placeOn(gpu, shift)] };
        withAlgorithm(gpu, algorithm, () => {
          expectArgsort(placed, { descending, nan });
          if (shift === 0) expectSort(placed, { descending, nan });
          if (shift === 1)
            expectSortPairs(placed, descending ? 'int16' : 'float64', { descending, nan });
          if (shift === 2) expectTopk(placed, [Math.ceil(width / 3)], { nan, width: width - 1 });
        });
      }
    }
  });

  // Arbitrary bits are interpolated by key, and finite floats of both signs by value.
  test.for(['float16', 'bfloat16', 'float32', 'float64'] as const)(
    'the block sort of %s, at every scale',
    (dtype) => {
      const [width, scales] = [300, [1, 1e-6, 3e4, 1e-36, 1e-42, 8e37, 1e-310, 4e307]];
      for (const gpu of gpus) {
        for (const [turn, scale] of scales.entries()) {
          const values = Float64Array.from(finiteFloats(3 * width, turn), (x) => x * scale);
          values.set([0, -0, 0], width);
          const input = { data: convert(values, dtype), dtype, width, places: [placeOn(gpu)] };
          asBlockSortOnOneUnit(gpu, () => {
            expectArgsort(input, { descending: turn % 2 === 0 });
            expectSort(input, { descending: turn % 2 === 1 });
          });
        }
      }
    },
  );

  // The first bins are too crowded for each of these, and the second ones for some.
  test.for<[string, (x: number, i: number) => number]>([
    ['ties', (x) => Math.round(x * 3) / 3],
    ['two values', (x) => (x > 0 ? 1.5 : -7)],
    ['ties in runs', (_, i) => (i >> 5) - 9],
    ['zeros', (x) => Math.max(x, 0)],
    ['a skew', (x) => Math.exp(2 * x)],
    ['a steep skew', (x) => Math.exp(12 * x)],
    ['a skew of both signs', (x) => x ** 21],
  ])('the block sort of floats with %s', ([, valueOf]) => {
    for (const gpu of gpus) {
      for (const [dtype, width] of [
        ['float32', 400],
        ['float64', 1500],
      ] as const) {
        const data = convert(Float64Array.from(finiteFloats(3 * width), valueOf), dtype);
        asBlockSortOnOneUnit(gpu, () =>
          expectArgsort({ data, dtype, width, places: [placeOn(gpu)] }),
        );
      }
    }
  });

  // A sort of keys alone leaves ties as they fall, unless two keys share a bin.
  test.for([30, 200, 600])('the sample sort of keys with %i values', (count) => {
    const [width, values] = [20_000, finiteFloats(count)];
    const tied = Float64Array.from({ length: width }, (_, i) => values[(i * 7919) % count]);
    for (const gpu of gpus) {
      for (const dtype of ['float32', 'float64'] as const) {
        const input = { data: convert(tied, dtype), dtype, width, places: [placeOn(gpu)] };
        withCrossovers(gpu, { groupedTiles: 0 }, () =>
          withAlgorithm(gpu, 'sampleSort', () => expectSort(input)),
        );
      }
    }
  });

  test.for([90, 1400])('the block sort of %i among crowds of infinities and NaN', (width) => {
    const extremes = [NaN, -Infinity, Infinity];
    const values = Float64Array.from(finiteFloats(6 * width), (x, i) => {
      const row = Math.floor(i / width);
      return i % 5 < row ? extremes[i % Math.min(row, 3)] : x;
    });
    for (const gpu of gpus) {
      for (const dtype of ['bfloat16', 'float32', 'float64'] as const) {
        const input = { data: convert(values, dtype), dtype, width, places: [placeOn(gpu)] };
        asBlockSortOnOneUnit(gpu, () => {
          expectArgsort(input);
          expectArgsort(input, { descending: true });
          expectSort(input, { descending: true, nan: 'last' });
        });
      }
    }
  });

  test('one that cannot take a shape refuses it', () => {
    using x = gpus[0].alloc('float32', [100_000]);
    withAlgorithm(gpus[0], 'blockSort', () =>
      expectCode(() => topk(x, 1), 'ERR_OUT_OF_RANGE', /blockSort/),
    );
  });
});
