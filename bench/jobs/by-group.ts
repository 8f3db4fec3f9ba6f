// Pipelines that group values by a key, and then reduce each group.
import type { Case } from '../../lib/cli/bench/report.js';
import { gather, groupBy, quantile, sum } from '../../lib/ops/index.js';
import type { DeviceArray } from '../../lib/runtime/array.js';
import { disposeOf } from '../../lib/verify/calls.js';
import { fixedNumbers } from '../../lib/verify/cases/fixed.js';
import { Tensor } from '../../lib/verify/inputs.js';
import type { Arguments } from '../../lib/verify/operation.js';
import { pick, positions, type Segmented } from '../../lib/verify/reference/order.js';
import { referenceQuantile } from '../../lib/verify/reference/quantile.js';
import { referenceSum, SUM_TOLERANCE } from '../../lib/verify/reference/reduce.js';
import type { Job } from '../job.js';

type Reduce = (
  grouped: DeviceArray,
  options: { offsets: DeviceArray<'int32'>; out?: never },
) => unknown;

/**
 * The pipeline takes `[keys, x]`, where the keys are codes from 0 that all occur. Resident arrays
 * also need the option `size`.
 */
function byGroup(
  reduce: Reduce,
  reference: (x: Tensor, options: Segmented) => unknown,
): Job['pipeline'] & {} {
  return {
    call([keys, x]: [DeviceArray, DeviceArray], { size, ...output }: { size?: number }) {
      const groups = groupBy([keys], { size });
      const grouped = gather(x, groups.order);
      try {
        return reduce(grouped, { ...output, offsets: groups.offsets });
      } finally {
        [groups, grouped].forEach(disposeOf);
      }
    },
    // A counting sort groups the values.
    reference([keys, x]: [Tensor, Tensor]) {
      const codes = keys.values as Int32Array;
      const counts: number[] = [];
      for (let i = 0; i < codes.length; i++) counts[codes[i]!] = (counts[codes[i]!] ?? 0) + 1;
      const offsets = [0];
      for (const count of counts) offsets.push(offsets.at(-1)! + count);
      const [order, next] = [new Int32Array(codes.length), offsets.slice()];
      for (let i = 0; i < codes.length; i++) order[next[codes[i]!]!++] = i;
      return reference(new Tensor(pick(x.values, order)), { offsets });
    },
  };
}

/** Arguments for those pipelines, with about as many values in each group. */
export function inGroups(x: Tensor, size: number, { typed }: Case): Arguments {
  const keys = fixedNumbers('int32', [x.length], size);
  (keys.data as Int32Array).set(positions(size));
  return [[keys, x.flat()], typed ? {} : { size }];
}

const TAILS = [0.5, 0.9, 0.99];

export const TAILS_BY_GROUP = byGroup(
  (x, options) => quantile(x, TAILS, options),
  (x, options) => referenceQuantile(x, TAILS, options),
);

export const SUMS_BY_GROUP = { ...byGroup(sum, referenceSum), tolerance: SUM_TOLERANCE };
