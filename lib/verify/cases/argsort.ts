import { argsort as call } from '../../ops/index.js';
import {
  byValue,
  evenSegments,
  faster,
  FLIGHTS,
  fixedBits,
  flatOrder,
  growthWithin,
  KEY_TYPES,
  ours,
  scratchWithin,
  SEGMENTS,
  segmentsOf,
  sixFloats,
  SORT_OF_A_COPY,
  Tensor,
  within,
  withinRows,
  wrongAnswer,
  zerosLike,
  zipfOffsets,
  type Answer,
  type Check,
  type Cut,
  type Job,
  type Operation,
  type Order,
  type Target,
} from './common/index.js';

export type SortArgs = [x: Tensor, options: Cut & Order];

type Path = [algorithm: string | undefined, rows: number, width: number];

const GPU_PATHS: Path[] = [
  ['blockSort', 70, 33],
  ['blockSort', 1, 4900],
  ['sampleSort', 2, 9001],
  // rocPRIM changes its algorithm at 1,024, 100,000 and 1,048,576 keys, and by 3,000 segments.
  ['radixSort', 2, 1000],
  ['radixSort', 1, 5001],
  ['radixSort', 1, 1_048_577],
  ['segmentedSort', 3, 9001],
  ['segmentedSort', 3001, 33],
];

const CPU_PATHS: Path[] = [
  [undefined, 70, 33],
  [undefined, 1, 70_001],
];

/** `sort` takes the same ways through the kernels. */
export function* sortChecks(onGpu: boolean): Iterable<Check<SortArgs>> {
  for (const dtype of KEY_TYPES) {
    for (const [algorithm, rows, width] of onGpu ? GPU_PATHS : CPU_PATHS) {
      const unrecordable = algorithm === 'segmentedSort';
      yield { algorithm, unrecordable, args: [fixedBits(dtype, [rows, width]), {}] };
    }
    if (onGpu && dtype === 'int64') {
      // A narrower range takes fewer passes.
      const { data, shape } = fixedBits(dtype, [2, 7001]);
      const narrowed = (data as BigInt64Array).map((value, i) => value >> (i < 7001 ? 40n : 20n));
      const x = new Tensor(narrowed, shape);
      yield { algorithm: 'radixSort', variant: 'small ranges', args: [x, {}] };
    }
    const [rows, flat] = [fixedBits(dtype, [3, 333]), fixedBits(dtype, [SEGMENTS.length])];
    yield { variant: 'descending', args: [rows, { descending: true, nan: 'last' }] };
    yield { variant: 'segments', args: [flat, { offsets: SEGMENTS.offsets }] };
  }
}

/** In linear time. The order is strict, so indices that are in range and in order can't repeat. */
export function verifyOrder(answer: Answer, ...[x, options]: SortArgs): void {
  const order = answer.result!.values as Int32Array;
  const picked = zerosLike(x.values, x.length);
  const [{ values }, compare] = [x, byValue(picked, options)];
  segmentsOf(x, options).forEach(({ start, end, base }, row) => {
    // In a loop of its own, the cache misses of a huge row overlap.
    for (let at = start; at < end; at++) {
      const position = base + order[at]!;
      if (!(position >= start && position < end)) {
        throw wrongAnswer(`index ${order[at]} is out of range, in row ${row}`);
      }
      picked[at] = values[position]!;
    }
    for (let at = start + 1; at < end; at++) {
      if ((compare(at - 1, at) || order[at - 1]! - order[at]!) >= 0) {
        throw wrongAnswer(`rank ${at - start} is out of order, in row ${row}`);
      }
    }
  });
}

/** Scratch is two copies of the keys and one of the indices, and 5% more. */
function job(rows: number, width: number, ...targets: Target[]): Job<SortArgs> {
  return { rows, width, targets: [...targets, scratchWithin(315)] };
}

const fewWideRows = faster(1.5, 'torch', 'cub');
const narrowRows = faster(2, 'torch', 'cub');
const large = [within(1.15, 'cub'), faster(1, 'torch')];
const onCpu = [faster(25, 'javascript'), faster(3, 'polars'), faster(3, 'duckdb')];

export const argsort: Operation<SortArgs> = {
  call,
  examples: () => [[sixFloats(), { descending: true, nan: 'last', offsets: [0, 2, 6] }]],
  reference: (x, options) => withinRows(flatOrder(x, options, byValue(x.values, options)), x),
  checks: sortChecks,

  bench: {
    args: (x, { ragged }) =>
      ragged ? [x.flat(), { offsets: new Tensor(zipfOffsets(x.length)) }] : [x, {}],
    verify: verifyOrder,
    jobs: [
      ...[1, 8, 64].map((rows) => job(rows, 151_936, fewWideRows)),
      job(256, 151_936, ...large),
      job(64, 131_072),
      job(2048, 8800, narrowRows),
      job(4096, 1024, narrowRows),
      job(65_536, 256, narrowRows),
      job(2 ** 20, 32, narrowRows),
      job(1, 2 ** 24, ...large),
      job(1, 2 ** 28, ...large),
      { width: 2 ** 24, dtype: 'int64', targets: [within(1.15, 'cub')] },
      {
        width: 2 ** 24,
        dtype: 'int64',
        data: 'below-1000000',
        targets: [within(1.15, ours('int32', { op: 'argsort', dtype: 'int32' }))],
      },
      { width: 2 ** 24, ragged: true, targets: [faster(3, 'cub')] },
      ...[32, 1024, 65_536].flatMap((width): Job<SortArgs>[] => [
        { rows: 2 ** 24 / width, width },
        {
          rows: 2 ** 24 / width,
          width,
          variant: 'as segments',
          args: (x) => [x.flat(), evenSegments(x)],
          targets: [within(1.6, ours('rows', { op: 'argsort' }))],
        },
      ]),
      { on: 'cpu', width: 1e7, targets: [...onCpu, growthWithin(1.4, 1e7)] },
      { on: 'cpu', width: 1e7, dtype: 'float64', targets: onCpu },
      { on: 'cpu', width: 1e7, dtype: 'int64', targets: onCpu },
      { on: 'cpu', width: 100, targets: [faster(1, SORT_OF_A_COPY)] },
      { on: 'cpu', width: FLIGHTS, dtype: 'int64', data: 'flights delay' },
    ],
  },
};
