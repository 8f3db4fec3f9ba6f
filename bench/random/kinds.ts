// The kinds of job that --random draws. The Python peers know each by its operation and variant.
import type { Case } from '../../lib/cli/bench/report.js';
import type { DType } from '../../lib/common/dtype.js';
import { fixedMask } from '../../lib/verify/cases/fixed.js';
import { LOGIT_TYPES } from '../../lib/verify/cases/sampling/sample.js';
import { summable } from '../../lib/verify/cases/sum.js';
import type { Job } from '../job.js';
import { inGroups, SUMS_BY_GROUP } from '../jobs/by-group.js';

type Place = 'gpu' | 'cpu';

export interface Kind extends Pick<Job, 'variant' | 'args' | 'pipeline'> {
  op: string;
  /** `flat` is one row, and `matrix` at least two. The default is any number. */
  layout?: 'flat' | 'matrix';
  /** The default is every dtype that the place's peer is quick on. */
  dtypes?: readonly DType[];
  /** It takes a k, up to this and to the length of what it chooses from. */
  mostK?: number;
  /** The count of distinct values is drawn too. */
  tied?: true;
  /** Each element of the case stands for this many. */
  bits?: number;
  /** The target for the geometric mean of the peer's time over ours. */
  mean?: Partial<Record<Place, number>>;
  /** Only the mean has a target, because the peers assume more than we do. */
  meanOnly?: true;
}

const FLOATS = ['float16', 'bfloat16', 'float32', 'float64'] as const;
const SAMPLING = { dtypes: LOGIT_TYPES, mostK: 1024 };
const VECTORS = { layout: 'matrix', dtypes: ['float16', 'bfloat16', 'float32'] } as const;

// prettier-ignore
export const KINDS: readonly Kind[] = [
  { op: 'topk', mostK: 4096, mean: { cpu: 1.5 } },
  { op: 'topk', variant: 'with a mask', mostK: 4096, dtypes: FLOATS, args: (x, { k }) => [x, k, { mask: fixedMask(x.rows, x.width) }] },
  { op: 'argsort', mean: { gpu: 5.5, cpu: 1.5 } },
  { op: 'sort', mean: { cpu: 1.5 } },
  { op: 'sortPairs' },
  { op: 'lexsort' },
  { op: 'quantile', variant: 'median', args: (x) => [x, 0.5, { method: 'lower' }], mean: { gpu: 4, cpu: 1.5 } },
  { op: 'unique', layout: 'flat', tied: true, mean: { gpu: 2.5, cpu: 1.5 } },
  { op: 'groupBy', layout: 'flat', tied: true },
  { op: 'groupBy', variant: 'and sums', layout: 'flat', dtypes: ['float32', 'float64'], mostK: 2 ** 20, mean: { gpu: 1, cpu: 0.6 }, meanOnly: true,
    args: (x, given) => inGroups(x, given.k!, given), pipeline: SUMS_BY_GROUP },
  { op: 'rank', layout: 'flat', tied: true },
  { op: 'searchsorted', layout: 'flat' },
  { op: 'cumsum', mean: { cpu: 1.5 } },
  { op: 'sum' },
  { op: 'sum', variant: 'along axis 0', layout: 'matrix', args: (x) => [summable(x), { axis: 0 }] },
  { op: 'mean', dtypes: FLOATS },
  { op: 'argmax' },
  { op: 'argmin' },
  { op: 'gather' },
  { op: 'take', layout: 'matrix' },
  { op: 'cast' },
  { op: 'compare' },
  { op: 'nonzero', layout: 'flat', dtypes: ['uint32'], bits: 32 },
  { op: 'scores', ...VECTORS },
  { op: 'nearest', ...VECTORS, mostK: 1024 },
  { op: 'sample', ...SAMPLING },
  { op: 'next', ...SAMPLING },
  { op: 'verify', ...SAMPLING },
  { op: 'tokenLogprobs', dtypes: LOGIT_TYPES },
  { op: 'sortLarge', layout: 'flat' },
  { op: 'argsortLarge', layout: 'flat' },
  { op: 'topkLarge', layout: 'flat', mostK: 4096 },
];

export function titleOf({ op, variant }: Pick<Kind, 'op' | 'variant'>): string {
  return variant ? `${op}, ${variant}` : op;
}

export function kindOf(given: Case): Kind {
  return KINDS.find((kind) => titleOf(kind) === titleOf(given))!;
}
