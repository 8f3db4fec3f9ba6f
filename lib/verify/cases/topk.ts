import { topk as call } from '../../ops/index.js';
import {
  byValue,
  faster,
  FLIGHTS,
  firstInOrder,
  fixedBits,
  fixedMask,
  growthWithin,
  HOSTILE_PATTERNS,
  isSet,
  KEY_TYPES,
  numbersIn,
  ours,
  pick,
  scratchWithin,
  SEGMENTS,
  segmentsOf,
  sixFloats,
  SORT_OF_A_COPY,
  Tensor,
  within,
  worstDataWithin,
  wrongAnswer,
  zerosLike,
  evenSegments,
  type Answer,
  type Cut,
  type Data,
  type Integers,
  type Job,
  type Operation,
  type Order,
  type Segment,
  type Target,
} from './common/index.js';

interface Options extends Cut, Pick<Order, 'nan'> {
  largest?: boolean;
  sorted?: boolean;
  width?: number;
  lengths?: Integers;
  mask?: Tensor;
  axis?: number;
}

type Args = [x: Tensor, k: number, options: Options];

/** The part of each row that counts. */
function countedOf(x: Tensor, options: Options): Segment[] {
  const lengths = options.lengths && numbersIn(options.lengths);
  return segmentsOf(x, options).map(({ start, end, base }, row) => {
    const length = Math.min(end - start, options.width ?? Infinity, lengths?.[row] ?? Infinity);
    return { start, end: start + length, base };
  });
}

/** Whether the mask allows the element at a position. */
function allowedIn(
  x: Tensor,
  { mask, offsets }: Options,
  { base }: Segment,
  row: number,
): ((position: number) => boolean) | undefined {
  return mask && ((position) => isSet(mask, x.width, offsets ? 0 : row, position - base));
}

function worstOf({ dtype, data }: Tensor, largest: boolean): number | bigint {
  if (dtype.includes('float')) return largest ? -Infinity : Infinity;
  const span = 1n << BigInt(8 * data.BYTES_PER_ELEMENT);
  const worst = (dtype.startsWith('u') ? 0n : -span / 2n) + (largest ? 0n : span - 1n);
  return data.BYTES_PER_ELEMENT === 8 ? worst : Number(worst);
}

export function referenceTopk(...[x, k, options]: Args): { values: Data; indices: Int32Array } {
  const { largest = true, nan } = options;
  const segments = countedOf(x, options);
  const indices = new Int32Array(segments.length * k).fill(-1);
  const values = zerosLike(x.values, indices.length).fill(worstOf(x, largest) as never);
  segments.forEach((segment, row) => {
    const best = firstInOrder(
      x.values,
      segment,
      k,
      { descending: largest, nan },
      allowedIn(x, options, segment, row),
    );
    values.set(pick(x.values, best) as never, row * k);
    indices.set(
      best.map((position) => position - segment.base),
      row * k,
    );
  });
  return { values, indices };
}

/** In linear time on any data: the winners are in order, and no other element beats the last. */
function verify(answer: Answer, ...[x, k, options]: Args): void {
  const { largest = true, nan, sorted = true } = options;
  const compare = byValue(x.values, { descending: largest, nan });
  const rank = (i: number, j: number): number => compare(i, j) || i - j;
  const [values, indices] = [answer.values!.values, answer.indices!.values as Int32Array];
  countedOf(x, options).forEach((segment, row) => {
    const { start, end, base } = segment;
    const counts = allowedIn(x, options, segment, row) ?? (() => true);
    let counted = 0;
    for (let i = start; i < end && counted < k; i++) if (counts(i)) counted++;
    const own = indices.subarray(row * k, row * k + counted);
    const winners = own.map((index) => base + index);
    winners.forEach((position, i) => {
      if (
        position < start ||
        position >= end ||
        !counts(position) ||
        !Object.is(values[row * k + i], x.values[position])
      ) {
        throw wrongAnswer(`a value is not its index's, in row ${row}`);
      }
    });
    if (!sorted) winners.sort(rank);
    if (winners.some((position, i) => i > 0 && rank(winners[i - 1]!, position) >= 0)) {
      throw wrongAnswer(`row ${row} is out of order`);
    }
    const last = winners.at(-1)!;
    let ahead = 0;
    const [all, bound] = [x.values, x.values[last]!];
    for (let i = start; i < end; i++) {
      // Plain comparisons settle nearly every element, at a part of the cost of `rank`.
      const value = all[i]!;
      if ((largest ? value < bound : value > bound) || (value === bound && i > last)) continue;
      if (counts(i) && rank(i, last) <= 0) ahead++;
    }
    if (ahead !== winners.length) throw wrongAnswer(`better elements were left out of row ${row}`);
  });
}

const GPU_PATHS: [algorithm: string, rows: number, width: number, k: number][] = [
  ['laneSelect', 300, 9, 1],
  ['laneSelect', 19, 501, 4],
  ['laneSelect', 131, 64, 8],
  ['laneSelect', 131, 40, 16],
  ['cutoffSelect', 37, 33, 8],
  ['cutoffSelect', 9, 120, 8],
  ['cutoffSelect', 3, 2000, 32],
  ['radixSelect', 3, 5001, 50],
  ['radixSelect', 1, 20_001, 9000],
  ['treeSelect', 2, 50_257, 50],
  ['treeSelect', 1, 151_936, 1000],
  ['sampleSelect', 2, 50_257, 2048],
];

/** A job on normal data, and again on each hostile pattern. */
function onAllData(job: Job<Args> & { k: number }, ...targets: Target[]): Job<Args>[] {
  const frugal = job.k <= 1024 ? [scratchWithin(5)] : [];
  return [
    { ...job, targets: [...targets, worstDataWithin(2.5), ...frugal] },
    ...HOSTILE_PATTERNS.map((data) => ({ ...job, data })),
  ];
}

/** Top-50 of a vocabulary, whose half types must be `halfSpeedup` times faster. */
function vocabulary(rows: number, halfSpeedup: number, ...targets: Target[]): Job<Args>[] {
  const job = { rows, width: 151_936, k: 50 };
  const half = [faster(halfSpeedup, ours('float32', { dtype: 'float32' }))];
  return [
    ...onAllData(job, ...targets),
    ...(['float16', 'bfloat16'] as const).map((dtype) => ({ ...job, dtype, targets: half })),
  ];
}

/** What the indexer of a sparse attention keeps, within these many times the floor. */
function indexer(rows: number, width: number, float32: number, bfloat16: number): Job<Args>[] {
  const job = { rows, width, k: 2048, sorted: false };
  return [
    ...onAllData(job, within(float32, 'floor')),
    { ...job, dtype: 'bfloat16', targets: [within(bfloat16, 'floor')] },
  ];
}

const WIDE_BUFFER = { rows: 64, width: 262_144, k: 2048, sorted: false };

export const topk: Operation<Args> = {
  call,
  examples: () => [
    [sixFloats(), 2, { largest: true, sorted: true, nan: 'last', width: 5, lengths: [3] }],
    [sixFloats(), 2, { offsets: [0, 2, 6], mask: fixedMask(1, 6), axis: 0 }],
  ],
  reference: referenceTopk,

  *checks(onGpu) {
    for (const dtype of KEY_TYPES) {
      for (const [algorithm, rows, width, k] of onGpu ? GPU_PATHS : []) {
        if (algorithm === 'sampleSelect' && dtype.endsWith('8')) continue;
        yield { algorithm, variant: `k = ${k}`, args: [fixedBits(dtype, [rows, width]), k, {}] };
      }
      const [rows, flat] = [fixedBits(dtype, [3, 5001]), fixedBits(dtype, [SEGMENTS.length])];
      yield { variant: 'least first', args: [rows, 50, { largest: false, nan: 'last' }] };
      yield { variant: 'lengths', args: [flat, 9, { lengths: [7] }] };
      yield { variant: 'a mask', args: [rows, 8, { mask: fixedMask(3, 5001) }] };
      yield { variant: 'segments', args: [flat, 9, { offsets: SEGMENTS.offsets }] };
    }
  },

  bench: {
    k: 50,
    args: (x, { k, sorted }) => [x, k!, sorted ? {} : { sorted }],
    verify,
    // prettier-ignore
    jobs: [
      ...vocabulary(1, 1, faster(8, 'torch'), faster(2.4, 'deviceTopK'), faster(50, 'segmentedRadix')),
      ...vocabulary(8, 1, faster(8, 'torch')),
      ...vocabulary(64, 1, within(1.6, 'floor')),
      ...vocabulary(256, 1.6, within(1.25, 'floor')),
      ...indexer(1, 131_072, 3.4, 3.4),
      ...indexer(64, 131_072, 2.1, 2.7),
      ...indexer(2048, 8800, 2.5, 3.6),
      { ...WIDE_BUFFER, variant: 'with a width of 4,096', args: (x) => [x, 2048, { sorted: false, width: 4096 }] },
      { ...WIDE_BUFFER, variant: 'with lengths of 4,096', args: (x) => [x, 2048, { sorted: false, lengths: new Tensor(new Int32Array(x.rows).fill(4096)) }], targets: [within(1.5, ours('by width', { variant: 'with a width of 4,096' }))] },
      ...onAllData({ rows: 4096, width: 1024, k: 32 }, within(3, 'floor')),
      ...onAllData({ rows: 65_536, width: 256, k: 8 }, within(1.8, 'floor')),
      ...onAllData({ rows: 65_536, width: 256, k: 8, dtype: 'bfloat16' }, within(2.1, 'floor')),
      ...onAllData({ rows: 2 ** 20, width: 32, k: 4 }, within(3, 'floor')),
      ...onAllData({ width: 2 ** 24, k: 1000 }, faster(2, 'deviceTopK')),
      ...onAllData({ width: 2 ** 28, k: 1000 }, faster(2, 'deviceTopK'), within(1.3, 'floor')),
      ...[32, 1024, 65_536].flatMap((width): Job<Args>[] => [
        { rows: 2 ** 24 / width, width, k: 8 },
        { rows: 2 ** 24 / width, width, k: 8, variant: 'as segments', args: (x) => [x.flat(), 8, evenSegments(x)], targets: [within(2, ours('rows', { op: 'topk' }))] },
      ]),
      { width: 2 ** 24, k: 100, variant: 'with a mask', args: (x) => [x, 100, { mask: fixedMask(1, x.width) }] },
      { on: 'cpu', width: 151_936, k: 50, targets: [within(3, 'floor'), faster(10, 'javascript'), faster(4, 'onnx')] },
      { on: 'cpu', width: 1e7, k: 100, targets: [within(1.5, 'floor'), faster(1, 'polars'), faster(1, 'duckdb'), growthWithin(1.4, 1e7)] },
      { on: 'cpu', width: 100, k: 10, targets: [faster(1, SORT_OF_A_COPY)] },
      { on: 'cpu', width: FLIGHTS, dtype: 'int64', data: 'flights delay', k: 100 },
    ],
  },
};
