import * as ops from '../../ops/index.js';
import {
  fixedBits,
  fixedNumbers,
  SEGMENTS,
  segmentsOf,
  sixFloats,
  within,
  type Check,
  type Cut,
  type Data,
  type Operation,
  type Segment,
  type Tensor,
} from './common/index.js';

type Args = [x: Tensor, options: Cut];

/** float32 sums are rounded once, and float64 ones are added in another order than the reference's. */
export const SUM_TOLERANCE = 1e-6;

/** Zeros, in the class that sums of `x` have. Storing a sum there rounds or wraps it. */
export function sumsFor({ dtype }: Tensor, length: number): Data {
  if (dtype.includes('float'))
    return new (dtype === 'float64' ? Float64Array : Float32Array)(length);
  return new (dtype.startsWith('u') ? BigUint64Array : BigInt64Array)(length);
}

function total({ values, dtype }: Tensor, { start, end }: Segment): number | bigint {
  let [float, integer] = [0, 0n];
  if (dtype.includes('float')) {
    for (let i = start; i < end; i++) float += values[i] as number;
    return float;
  }
  for (let i = start; i < end; i++) integer += BigInt(values[i]!);
  return integer;
}

/** `cumsum` takes the same cases. Floats are finite, or one NaN would hide every other element. */
export function* sumChecks(): Iterable<Check<Args>> {
  for (const dtype of ['int8', 'bfloat16', 'float32', 'float64', 'int64'] as const) {
    const make = (...shape: number[]): Tensor =>
      dtype.includes('float') ? fixedNumbers(dtype, shape, 200, 0.1) : fixedBits(dtype, shape);
    yield { args: [make(177, 113), {}] };
    yield { variant: 'segments', args: [make(SEGMENTS.length), { offsets: SEGMENTS.offsets }] };
  }
}

export const sum: Operation<Args> = {
  call: ops.sum,
  examples: () => [[sixFloats(), { offsets: [0, 2, 6] }]],
  reference(x, options) {
    const segments = segmentsOf(x, options);
    const sums = sumsFor(x, segments.length);
    segments.forEach((segment, i) => (sums[i] = total(x, segment)));
    return sums;
  },
  tolerance: SUM_TOLERANCE,
  checks: sumChecks,

  bench: {
    args: (x) => [x, {}],
    jobs: [
      { width: 2 ** 26, targets: [within(1.5, 'floor')] },
      { rows: 2 ** 18, width: 256, targets: [within(1.5, 'floor')] },
      { width: 1e7, on: 'cpu' },
    ],
  },
};

export const mean: Operation<Args> = {
  ...sum,
  call: ops.mean,
  reference: (x, options) =>
    segmentsOf(x, options).map((own) => Number(total(x, own)) / (own.end - own.start)),
};
