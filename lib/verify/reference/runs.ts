// groupBy, unique and rank.
import type { Groups, RankOptions } from '../../ops/index.js';
import { requireValues } from '../answers.js';
import { PADDING, Tensor, type Answer } from '../inputs.js';
import {
  byElement,
  byValue,
  flatOrder,
  masked,
  pick,
  positions,
  segmentsOf,
  type Masked,
  type Direction,
  type Segmented,
} from './order.js';
import { verifyPlaces } from './searchsorted.js';
import { byColumns, referenceSort, requireSorted, type LexsortOptions } from './sort.js';

type Compare = (i: number, j: number) => number;

/** Where the runs of ties in `order` start, and then its length. */
function runOffsets(order: Int32Array, compare: Compare): number[] {
  const offsets = [0];
  for (let at = 1; at <= order.length; at++) {
    if (at === order.length || compare(order[at - 1]!, order[at]!) !== 0) offsets.push(at);
  }
  return offsets;
}

export function referenceGroupBy(columns: Tensor[], options: LexsortOptions): Groups {
  const compare = byColumns(columns, options);
  const isPadding = (i: number): boolean => columns.some((x) => x.stateAt(i) === PADDING);
  const rows = positions(columns[0]!.length);
  const grouped = rows.filter((i) => !isPadding(i)).sort(compare);
  const order = new Int32Array(rows.length);
  order.set(grouped);
  order.set(rows.filter(isPadding), grouped.length);
  return groupsAt(order, runOffsets(grouped, compare));
}

/** In linear time, for columns without padding. */
export function verifyGroups(answer: Answer, columns: Tensor[], options: LexsortOptions): void {
  const order = answer.order!.values as Int32Array<ArrayBuffer>;
  const compare = requireSorted(answer.order!, columns, options);
  requireValues(answer, groupsAt(order, runOffsets(positions(columns[0]!.length), compare)));
}

function groupsAt(order: Int32Array<ArrayBuffer>, cuts: number[]): Groups {
  const offsets = Int32Array.from(cuts);
  const starts = offsets.slice(0, -1);
  const counts = starts.map((start, i) => offsets[i + 1]! - start);
  return {
    order,
    offsets,
    first: starts.map((start) => order[start]!),
    counts,
    count: starts.length,
  };
}

export function referenceUnique(given: Tensor, options: Masked & { inverse?: boolean }): object {
  const x = masked(given, options);
  const { values } = x;
  // A Map holds all NaNs equal, and both zeros.
  const groups = new Map<number | bigint, { first: number; count: number; place: number }>();
  for (let i = 0; i < values.length; i++) {
    if (!x.isValid(i)) continue;
    const group = groups.get(values[i]!);
    if (group) group.count++;
    else groups.set(values[i]!, { first: i, count: 1, place: 0 });
  }
  const compare = byValue(values, {});
  const sorted = [...groups.values()].toSorted((a, b) => compare(a.first, b.first));
  sorted.forEach((group, place) => (group.place = place));
  return {
    values: pick(
      values,
      sorted.map(({ first }) => first),
    ),
    counts: sorted.map(({ count }) => count),
    count: sorted.length,
    inverse:
      options.inverse &&
      positions(values.length).map((i) => (x.isValid(i) ? groups.get(values[i]!)!.place : -1)),
  };
}

export type RankArgs = [
  x: Tensor,
  options: Segmented & Masked & Direction & Pick<RankOptions, 'ties'>,
];

export function referenceRank(...[given, { ties = 'min', ...options }]: RankArgs): Int32Array {
  const x = masked(given, options);
  const compare = byElement(x, options);
  const [order, ranks] = [flatOrder(x, options, compare), new Int32Array(x.length)];
  for (const { start, end } of segmentsOf(x, options)) {
    const own = order.subarray(start, end);
    const offsets = runOffsets(own, compare);
    for (let at = 0, run = 0; at < own.length; at++) {
      if (at === offsets[run + 1]) run++;
      const [min, max] = [offsets[run]! + 1, offsets[run + 1]!];
      if (x.isValid(own[at]!))
        ranks[own[at]!] = { min, max, dense: run + 1, ordinal: at + 1 }[ties];
    }
  }
  return ranks;
}

/** For rows and the default options: a rank is one more than the count of lesser values. */
export function verifyRanks({ result }: Answer, x: Tensor): void {
  if (x.states) {
    requireValues({ result: result! }, referenceRank(x, {}));
    return;
  }
  const sorted = new Tensor(referenceSort(x, {}), x.shape);
  const counts = (result!.values as Int32Array).map((own) => own - 1);
  verifyPlaces({ result: new Tensor(counts) }, sorted, x, {});
}
