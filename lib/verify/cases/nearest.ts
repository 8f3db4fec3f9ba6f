import { nearest as call, type Metric } from '../../ops/index.js';
import {
  faster,
  firstInOrder,
  fixedMask,
  isSet,
  ours,
  within,
  wrongAnswer,
  type Answer,
  type Job,
  type Operation,
  type Target,
  type Tensor,
} from './common/index.js';
import {
  fixedSearch,
  freshSearch,
  referenceScores,
  SCORE_TOLERANCE,
  scorerOf,
  slackOf,
  someRows,
  VECTOR_TYPES,
} from './scores.js';

type Args = [
  vectors: Tensor,
  queries: Tensor,
  k: number,
  options: { metric?: Metric; mask?: Tensor },
];

function isDistance(metric: Metric | undefined): boolean {
  return metric === 'l2' || metric === 'hamming';
}

function reference(...[vectors, queries, k, options]: Args): unknown {
  const [{ rows }, { metric, mask }] = [vectors, options];
  const all = referenceScores(vectors, queries, options);
  const order = { descending: !isDistance(metric), nan: 'last' } as const;
  const indices = new Int32Array(queries.rows * k).fill(-1);
  const values = new Float32Array(indices.length).fill(order.descending ? -Infinity : Infinity);
  for (let query = 0; query < queries.rows; query++) {
    const own = all.subarray(query * rows, (query + 1) * rows);
    const counts = mask && ((row: number): boolean => isSet(mask, rows, query, row));
    firstInOrder(own, { start: 0, end: rows }, k, order, counts).forEach((row, rank) => {
      indices[query * k + rank] = row;
      values[query * k + rank] = own[row]!;
    });
  }
  return { values, indices };
}

/** The winners have their own scores, in order, and none of some other rows beats the last. */
function verify({ values, indices }: Answer, ...[vectors, queries, k, options]: Args): void {
  const sign = isDistance(options.metric) ? -1 : 1;
  for (let query = 0; query < queries.rows; query++) {
    const scoreOf = scorerOf(query, vectors, queries, options);
    const winners = indices!.data.subarray(query * k, query * k + Math.min(k, vectors.rows));
    let last = sign * Infinity;
    (winners as Int32Array).forEach((row, rank) => {
      const found = values!.data[query * k + rank] as number;
      if (!(Math.abs(found - scoreOf(row)) <= slackOf(found)) || sign * found > sign * last) {
        throw wrongAnswer(`row ${row} has a wrong score or rank`);
      }
      last = found;
    });
    for (const row of someRows(vectors)) {
      if (sign * (scoreOf(row) - last) > slackOf(last) && !winners.includes(row as never)) {
        throw wrongAnswer(`row ${row} was left out`);
      }
    }
  }
}

function withK(
  [vectors, queries, options]: ReturnType<typeof fixedSearch>,
  k: number,
  mask?: Tensor,
): Args {
  return [vectors, queries, k, mask ? { ...options, mask } : options];
}

type Size = Pick<Job<Args>, 'rows' | 'width' | 'dtype' | 'on'>;

/** Top-10 by dot product and by cosine. `targets` also gets the same job with one query. */
function jobsOf(size: Size, n: number, targets: (alone: Partial<Job>) => Target[]): Job<Args>[] {
  const metrics = size.dtype === 'uint8' ? (['hamming'] as const) : (['dot', 'cosine'] as const);
  const peers = size.on !== 'cpu' && size.dtype!.includes('float') ? ['torch'] : [];
  return metrics.map((metric) => {
    const asking = (count: number): Pick<Job<Args>, 'variant' | 'args'> => ({
      variant: `${metric}, ${count} ${count === 1 ? 'query' : 'queries'}`,
      args: (x, { k }) => withK(freshSearch(x, count, metric), k!),
    });
    const withoutJavaScript = n > 1 || size.dtype !== 'float32';
    return { ...size, k: 10, ...asking(n), peers, withoutJavaScript, targets: targets(asking(1)) };
  });
}

function onGpu(dtype: Size['dtype'] & {}, n: number, ...targets: Target[]): Job<Args>[] {
  const size = { rows: 1_000_000, width: dtype === 'uint8' ? 768 / 8 : 768, dtype };
  return jobsOf(size, n, () => targets);
}

function onCpu(dtype: Size['dtype'] & {}): Job<Args>[] {
  const size = {
    on: 'cpu',
    rows: 200_000,
    width: dtype === 'uint8' ? 384 / 8 : 384,
    dtype,
  } as const;
  const floor = dtype === 'uint8' ? [] : [within(1.3, 'floor')];
  // From JavaScript, its exact search takes only these.
  const usearch = dtype === 'float32' || dtype === 'int8' ? [faster(1, 'usearch')] : [];
  return [
    ...jobsOf(size, 1, () => [...floor, ...usearch]),
    ...jobsOf(size, 8, (alone) => [within(2.5, ours('one query', alone)), ...usearch]),
  ];
}

export const nearest: Operation<Args> = {
  call,
  examples: () => [withK(fixedSearch('float32', 3, 2, 'l2'), 2, fixedMask(1, 101))],
  reference,
  tolerance: SCORE_TOLERANCE,

  *checks() {
    yield { args: withK(fixedSearch('float16', 40, 1, 'dot'), 10) };
    yield { variant: 'mask', args: withK(fixedSearch('int8', 37, 9, 'l2'), 80, fixedMask(9, 101)) };
  },

  bench: {
    k: 10,
    dtypes: VECTOR_TYPES,
    args: (x, { k }) => withK(freshSearch(x), k!),
    verify,
    jobs: [
      ...onGpu('float16', 1, within(1.15, 'floor')),
      ...onGpu('float16', 8, faster(1, 'torch')),
      ...onGpu('float16', 64, within(2.5, 'torch')),
      ...onGpu('float32', 1, within(1.1, 'floor')),
      ...onGpu('float32', 8, within(1.3, 'floor')),
      ...onGpu('int8', 1, within(1.2, 'floor')),
      ...onGpu('uint8', 1, within(1.8, 'floor')),
      ...jobsOf({ rows: 100_000, width: 384, dtype: 'float16' }, 1, () => [faster(2, 'torch')]),
      ...VECTOR_TYPES.flatMap(onCpu),
    ],
  },
};
