import type { DType } from '../../lib/common/dtype.js';
import { withK } from '../../lib/verify/cases/nearest.js';
import { freshSearch, VECTOR_TYPES } from '../../lib/verify/cases/scores.js';
import type { Tensor } from '../../lib/verify/inputs.js';
import type { Arguments } from '../../lib/verify/operation.js';
import type { Job, Jobs } from '../job.js';
import { nearNeighbour } from '../targets.js';

type Size = Pick<Job, 'rows' | 'width' | 'on'> & { dtype: DType };

/** Top-10 for `n` queries, by dot product and by cosine. */
function searches(size: Size, n: number, peers: string[]): Job[] {
  const metrics = size.dtype === 'uint8' ? (['hamming'] as const) : (['dot', 'cosine'] as const);
  return metrics.map((metric) => ({
    ...size,
    k: 10,
    variant: `${metric}, ${n} ${n === 1 ? 'query' : 'queries'}`,
    args: (x, { k }) => withK(freshSearch(x, n, metric), k!),
    peers,
    withoutJavaScript: n > 1 || size.dtype !== 'float32',
  }));
}

function onGpu(dtype: DType, n: number): Job[] {
  const size = { rows: 1_000_000, width: dtype === 'uint8' ? 768 / 8 : 768, dtype };
  return searches(size, n, dtype.includes('float') ? ['torch'] : []);
}

function onCpu(dtype: DType): Job[] {
  const size: Size = { on: 'cpu', rows: 200_000, width: dtype === 'uint8' ? 384 / 8 : 384, dtype };
  return [1, 8].flatMap((n) => searches(size, n, ['usearch']));
}

const eightQueries = (x: Tensor): Arguments => freshSearch(x, 8);

export const VECTOR_JOBS: Jobs = {
  nearest: [
    ...[1, 8, 64].flatMap((n) => onGpu('float16', n)),
    ...[1, 8].flatMap((n) => onGpu('float32', n)),
    ...onGpu('int8', 1),
    ...onGpu('uint8', 1),
    ...searches({ rows: 100_000, width: 384, dtype: 'float16' }, 1, ['torch']),
    ...VECTOR_TYPES.flatMap(onCpu),
  ],
  scores: [
    // A model's output matrix.
    { rows: 151_936, width: 2048, dtype: 'bfloat16' },
    {
      on: 'cpu',
      rows: 65_536,
      width: 16,
      variant: '8 queries',
      args: eightQueries,
      targets: [nearNeighbour('65,000 rows', { rows: 65_000, args: eightQueries })],
    },
  ],
};
