// With half its elements null or masked out, an operation takes at most 1.5 times as long.
import type { Case } from '../../lib/cli/bench/report.js';
import { fixedMask, withNulls } from '../../lib/verify/cases/fixed.js';
import { OPERATIONS } from '../../lib/verify/index.js';
import { Tensor } from '../../lib/verify/inputs.js';
import type { Arguments } from '../../lib/verify/operation.js';
import type { Job, Jobs } from '../job.js';
import { ours, within } from '../targets.js';

const targets = [within(1.5, ours('a full column', {}))];

/** As `uploadColumn` gives it: a null holds zero. */
function halfNull(full: Tensor): Tensor {
  const x = withNulls(full);
  const data = x.data.slice();
  for (let i = 0; i < data.length; i++) if (!x.isValid(i)) data[i] = 0;
  return new Tensor(data, x.shape, x.dtype, x.states);
}

async function usualArgs(x: Tensor, given: Case): Promise<Arguments> {
  return OPERATIONS.get(given.op)!.bench.args(x, given);
}

function nullable(job: Job): Job {
  return {
    ...job,
    variant: 'half null',
    args: (x, given) => usualArgs(halfNull(x), given),
    targets,
  };
}

/** A typed array has no nulls, and takes a mask instead. */
function masked(job: Job): Job {
  const args: Job['args'] = async (x, given) => {
    const usual = await usualArgs(x, given);
    return [
      ...usual.slice(0, -1),
      { ...(usual.at(-1) as object), mask: fixedMask(x.rows, x.width) },
    ];
  };
  return { ...job, on: 'cpu', variant: 'half masked out', args, targets, withoutJavaScript: true };
}

const LONG = { width: 2 ** 24 };
const SORTED = { width: 2 ** 22 };
const ROWS = { rows: 2 ** 14, width: 256 };
const CODES = { ...SORTED, dtype: 'int32', data: 'below-200' } as const;

export const NULL_JOBS: Jobs = {
  sum: [nullable(LONG), nullable(ROWS), masked(SORTED)],
  mean: [nullable(LONG), masked(SORTED)],
  argmax: [nullable(LONG), masked(SORTED)],
  cumsum: [nullable(LONG)],
  compare: [nullable(LONG)],
  gather: [nullable(LONG)],
  topk: [nullable({ ...LONG, k: 100 }), masked({ ...SORTED, k: 100 })],
  quantile: [nullable(LONG), masked(SORTED)],
  argsort: [nullable(SORTED), nullable(CODES), nullable(ROWS)],
  sort: [nullable(SORTED)],
  unique: [nullable(CODES), masked(CODES)],
  groupBy: [nullable(CODES)],
  rank: [nullable({ width: 2 ** 20 })],
  validity: [{ ...LONG, variant: 'half null', args: (x) => [halfNull(x), {}] }],
};
