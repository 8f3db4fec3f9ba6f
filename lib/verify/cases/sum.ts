import * as ops from '../../ops/index.js';
import { Tensor } from '../inputs.js';
import type { Check, OperationSpec } from '../operation.js';
import { referenceMean, referenceSum, SUM_TOLERANCE, type SumArgs } from '../reference/reduce.js';
import { fixedBits, fixedNumbers, manySegments, SEGMENTS, withNulls } from './fixed.js';

/** A sum that overflows 64 bits is an error, so such integers lose their low bits. */
export function summable(x: Tensor): Tensor {
  if (!x.dtype.endsWith('int64')) return x;
  const shift = BigInt(32 - Math.clz32(x.length));
  return new Tensor(
    (x.data as BigInt64Array).map((value) => value >> shift),
    x.shape,
  ).with(x.states);
}

/** `cumsum` takes the same cases. Floats are finite, or one NaN would hide every other element. */
export function* sumChecks(): Iterable<Check<SumArgs>> {
  for (const dtype of [
    'int8',
    'int16',
    'int32',
    'bfloat16',
    'float32',
    'float64',
    'int64',
  ] as const) {
    const make = (...shape: number[]): Tensor =>
      dtype.includes('float')
        ? fixedNumbers(dtype, shape, 200, 0.1)
        : summable(fixedBits(dtype, shape));
    yield { args: [make(177, 113), {}] };
    yield { variant: 'long rows', args: [make(2, 16_500), {}] };
    yield { variant: 'segments', args: [make(SEGMENTS.length), { offsets: manySegments() }] };
  }
  // The last rows are padding.
  yield { variant: 'nulls', args: [withNulls(fixedBits('int32', [177, 113]), 500), {}] };
  const flat = withNulls(fixedBits('int16', [SEGMENTS.length]));
  yield { variant: 'nulls in segments', args: [flat, { offsets: SEGMENTS.offsets }] };
}

/** Long columns are summed in bands, and short ones at once. */
function* columnChecks(): Iterable<Check<SumArgs>> {
  for (const { variant, args } of sumChecks()) {
    if (variant?.includes('segments')) continue;
    const [x] = args;
    const columns = variant === 'long rows' ? new Tensor(x.data, [x.width, 2], x.dtype) : x;
    yield { variant: `${variant ?? 'all'} along axis 0`, args: [columns, { axis: 0 }] };
  }
}

export const sum: OperationSpec<SumArgs> = {
  call: ops.sum,
  reference: referenceSum,
  tolerance: SUM_TOLERANCE,
  checks: () => [...sumChecks(), ...columnChecks()],

  bench: {
    args: (x) => [summable(x), {}],
  },
};

export const mean: OperationSpec<SumArgs> = {
  ...sum,
  call: ops.mean,
  reference: referenceMean,
};
