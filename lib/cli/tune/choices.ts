// For each crossover of native/gpu/planner/crossovers.h, jobs on both sides of it. The addon tells
// each job's size, and jobs that never come to the choice are left out.
import type { DType } from '../../common/dtype.js';
import {
  argsort,
  groupBy,
  quantile,
  rank,
  scores,
  searchsorted,
  sort,
  topk,
  unique,
} from '../../ops/index.js';
import type { DeviceArray } from '../../runtime/array.js';
import { sample } from '../../sampling/sample.js';
import type { Pattern } from '../../verify/patterns.js';
import { ladder, type Inputs, type Shape } from './inputs.js';

interface Job {
  run: () => Disposable;
  /** How much it counts. The default is 1. */
  weight?: number;
}

/** Kinds of data, each with the share of calls that it stands for. */
type Mix = readonly (readonly [pattern: Pattern, dtype: DType, weight: number])[];

const NORMAL: Mix = [['normal', 'float32', 1]];

const ANY_KEY_WIDTH: Mix = [
  ['normal', 'bfloat16', 0.25],
  ['normal', 'float32', 0.5],
  ['normal', 'float64', 0.25],
];

/** Examining the keys is a gamble: a narrow range repays it, and a wide one pays for it. */
const SOME_NARROW: Mix = [
  ['below-200', 'int32', 0.2],
  ['below-60000', 'int32', 0.2],
  ['normal', 'bfloat16', 0.2],
  ['normal', 'int32', 0.4],
];

function sometimes(pattern: Pattern, share: number, dtype: DType = 'float32'): Mix {
  return [
    [pattern, dtype, share],
    ['normal', dtype, 1 - share],
  ];
}

function jobsOf(
  inputs: Inputs,
  shapes: readonly Shape[],
  call: (x: DeviceArray) => Disposable,
  mix = NORMAL,
): Job[] {
  return shapes.flatMap((shape) =>
    mix.map(([pattern, dtype, weight]) => {
      const x = inputs.array(shape[0] > 1 ? shape : [shape[1]], pattern, dtype);
      return { run: () => call(x), weight };
    }),
  );
}

function argsorts(inputs: Inputs, shapes: readonly Shape[], mix = NORMAL): Job[] {
  return jobsOf(inputs, shapes, (x) => argsort(x), mix);
}

function medians(inputs: Inputs, shapes: readonly Shape[]): Job[] {
  return jobsOf(inputs, shapes, (x) => quantile(x, 0.5), ANY_KEY_WIDTH);
}

function topksOfSegments(inputs: Inputs, k: number, meanLengths: readonly number[]): Job[] {
  return inputs.filling([2 ** 19, 2 ** 22], meanLengths).map((shape) => {
    const { x, offsets } = inputs.segments(shape);
    return { run: () => topk(x, k, { offsets }) };
  });
}

function draws(inputs: Inputs, shapes: readonly Shape[]): Job[] {
  return [{ topK: 10 }, { topK: 100, topP: 0.9 }, { topK: 500, topP: 0.9 }].flatMap((request) =>
    jobsOf(inputs, shapes, (x) => sample(x as DeviceArray<'float32'>, { ...request, seed: 1 })),
  );
}

function fewGroups(inputs: Inputs, lengths: readonly number[], sizes: readonly number[]): Job[] {
  return sizes.flatMap((size) =>
    jobsOf(inputs, inputs.grid([1], lengths), (x) => groupBy([x], { size }), [
      [`below-${size}`, 'int32', 1],
    ]),
  );
}

const LONG = ladder(2 ** 13, 2 ** 24);

const shortMedians = (inputs: Inputs): Job[] =>
  medians(inputs, inputs.filling(ladder(2 ** 11, 2 ** 24, 6), ladder(32, 512)));

const longMedians = (inputs: Inputs): Job[] =>
  medians(inputs, inputs.grid([1, 2, 10, 40, 100, 160], ladder(2 ** 14, 2 ** 19)));

/** They are measured in this order, each with the values that those before it were given. */
export const CHOICES: Record<string, (inputs: Inputs) => Job[]> = {
  fullDevice: (inputs) =>
    argsorts(inputs, inputs.filling(ladder(2 ** 15, 2 ** 22), [200, 700, 2500, 30_000])),

  blockSortOfSmallJobs: (inputs) =>
    argsorts(inputs, inputs.filling(ladder(2 ** 10, 2 ** 19, 2), [12, 35, 100, 300, 900])),

  blockSortOfLargeJobs: (inputs) =>
    argsorts(inputs, inputs.filling([2 ** 21, 2 ** 23], [2, 3, 4, 5, 6, 8, 11, 16]), ANY_KEY_WIDTH),

  distributionSort: (inputs) =>
    // A few values crowd the bins, and are merged after all.
    argsorts(inputs, inputs.filling([2 ** 18, 2 ** 22], ladder(16, 512)), [
      ...ANY_KEY_WIDTH,
      ['8-values', 'float32', 0.2],
    ]),

  groupedTiles: (inputs) =>
    argsorts(inputs, inputs.grid([1, 2, 5, 12, 30, 70], [7000, 12_000, 20_000, 35_000, 55_000])),

  joinedBuckets: (inputs) =>
    argsorts(inputs, inputs.filling(ladder(2 ** 16, 2 ** 23), [9000, 50_000, 300_000])),

  rangeSort: (inputs) => argsorts(inputs, inputs.grid([1], LONG), SOME_NARROW),

  rangeSortOfFloats: (inputs) =>
    argsorts(inputs, inputs.grid([1], LONG), sometimes('below-200', 0.2, 'float64')),

  rangeSortOfFloat32: (inputs) =>
    argsorts(inputs, inputs.grid([1], LONG), sometimes('below-200', 0.1)),

  rangeSortOfRows: (inputs) =>
    argsorts(inputs, inputs.filling([2 ** 22, 2 ** 24], ladder(2 ** 13, 2 ** 21)), SOME_NARROW),

  tallyForSort: (inputs) =>
    jobsOf(inputs, inputs.grid([1], LONG), (x) => sort(x), sometimes('1000-values', 0.3)),

  tallyForRuns: (inputs) =>
    [(x: DeviceArray) => unique(x), (x: DeviceArray) => rank(x)].flatMap((call) =>
      jobsOf(inputs, inputs.grid([1], LONG), call, sometimes('1000-values', 0.6)),
    ),

  histogram: (inputs) =>
    inputs.grid([1], ladder(2 ** 10, 2 ** 18)).flatMap(([, width]) => {
      const x = inputs.array([width], 'normal', 'float16');
      return [{ run: () => sort(x) }, { run: () => unique(x) }, { run: () => rank(x) }];
    }),

  tallyOfFewGroups: (inputs) => fewGroups(inputs, ladder(2 ** 9, 2 ** 18), [5, 100, 1000]),

  sortOfFewGroups: (inputs) => fewGroups(inputs, ladder(2 ** 15, 2 ** 24, 2), [5, 100, 1000]),

  sampleSortOfSegments: (inputs) =>
    inputs.filling([2 ** 20, 2 ** 23], ladder(2 ** 12, 2 ** 17)).map((shape) => {
      const { x, offsets } = inputs.segments(shape);
      return { run: () => argsort(x, { offsets }) };
    }),

  selectOfSegments: (inputs) =>
    [300, 1000].flatMap((k) => topksOfSegments(inputs, k, ladder(k, 32 * k))),

  radixSelectOfSegments: (inputs) =>
    [1, 2, 4, 8].flatMap((k) => topksOfSegments(inputs, k, [30, 500, 8000])),

  quantileBlocksOfSmallJobs: shortMedians,
  quantileBlocksOfLargeJobs: shortMedians,
  quantileBracketsOfFewRows: longMedians,
  quantileBracketsOfManyRows: longMedians,

  sortForQuantiles: (inputs) =>
    [5, 6, 8, 10, 12].flatMap((length) => {
      const fractions = Array.from({ length }, (_, i) => (i + 0.5) / length);
      const shapes = inputs.filling([2 ** 18, 2 ** 23], [500, 3000, 20_000]);
      return jobsOf(inputs, shapes, (x) => quantile(x, fractions));
    }),

  narrowDraws: (inputs) =>
    draws(inputs, inputs.grid(ladder(4, 2 ** 15, 4), ladder(30, 13_000, 2.5))),

  searchTree: (inputs) =>
    inputs.grid([1], [3000, 100_000, 1_000_000]).flatMap(([, width]) => {
      const sorted = inputs.own(sort(inputs.array([width])));
      const shapes = inputs.grid([1], ladder(2 ** 13, 2 ** 23));
      return jobsOf(inputs, shapes, (x) => searchsorted(sorted, x));
    }),

  scoresByTeams: (inputs) =>
    inputs.grid(ladder(2 ** 8, 2 ** 17), [128, 384, 1024]).map(([rows, width]) => {
      const [vectors, query] = [inputs.array([rows, width]), inputs.array([width])];
      return { run: () => scores(vectors, query) };
    }),
};
