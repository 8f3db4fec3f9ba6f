// groupBy, unique and rank.
import * as ops from '../../ops/index.js';
import type { DeviceArray } from '../../runtime/array.js';
import { flightsTable } from './tables/tables.js';
import { disposeOf } from '../calls.js';
import {
  byValue,
  faster,
  fixedBits,
  fixedNumbers,
  flatOrder,
  FLIGHTS,
  KEY_TYPES,
  pick,
  positions,
  SEGMENTS,
  segmentsOf,
  sixFloats,
  Tensor,
  type Answer,
  type Cut,
  type Operation,
  type Order,
} from './common/index.js';
import { byColumns, type LexsortOptions } from './lexsort.js';
import { quantile } from './quantile.js';
import { verifyPlaces } from './searchsorted.js';
import { referenceSort } from './sort.js';

type Compare = (i: number, j: number) => number;

/** Where the runs of ties in `order` start, and then its length. */
function runOffsets(order: Int32Array, compare: Compare): number[] {
  const offsets = [0];
  for (let at = 1; at <= order.length; at++) {
    if (at === order.length || compare(order[at - 1]!, order[at]!) !== 0) offsets.push(at);
  }
  return offsets;
}

function groupsOf(x: Tensor, compare: Compare): ops.Groups {
  const order = flatOrder(x, {}, compare);
  const offsets = Int32Array.from(runOffsets(order, compare));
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

const TAILS = [0.5, 0.9, 0.99];

/** The flights' origins as codes in alphabetical order, and their delays. */
async function delaysByOrigin(delay: Tensor): Promise<[Tensor[], object]> {
  const origins = (await flightsTable(['origin'])).columns.origin as string[];
  const codes = new Map([...new Set(origins)].toSorted().map((name, code) => [name, code]));
  return [[new Tensor(Int32Array.from(origins, (name) => codes.get(name)!)), delay.flat()], {}];
}

/** It also takes typed arrays, and then no options. */
function takeTails(
  [keys, x]: [DeviceArray, DeviceArray],
  { size, out }: { size?: number; out?: DeviceArray<'float64'> },
): unknown {
  const groups = ops.groupBy([keys], { size });
  const grouped = ops.gather(x, groups.order);
  try {
    return ops.quantile(grouped, TAILS, { offsets: groups.offsets, out });
  } finally {
    [groups, grouped].forEach(disposeOf);
  }
}

const tailsByGroup = {
  call: takeTails,
  /** The keys are codes from 0, so a counting sort groups the values. */
  reference([keys, x]: [Tensor, Tensor]): unknown {
    const codes = keys.values as Int32Array;
    const counts: number[] = [];
    for (let i = 0; i < codes.length; i++) counts[codes[i]!] = (counts[codes[i]!] ?? 0) + 1;
    const offsets = [0];
    for (const count of counts) offsets.push(offsets.at(-1)! + count);
    const [order, next] = [new Int32Array(codes.length), offsets.slice()];
    for (let i = 0; i < codes.length; i++) order[next[codes[i]!]!++] = i;
    return quantile.reference(new Tensor(pick(x.values, order)), TAILS, { offsets });
  },
};

export const groupBy: Operation<[columns: Tensor[], options: LexsortOptions & { size?: number }]> =
  {
    call: ops.groupBy,
    examples: () => [[[sixFloats(), sixFloats()], { descending: [true, false], nan: 'last' }]],
    reference: (columns, options) => groupsOf(columns[0]!, byColumns(columns, options)),

    *checks() {
      for (const dtype of KEY_TYPES) {
        const columns = [fixedNumbers(dtype, [5001], 50), fixedNumbers('int32', [5001], 7)];
        yield { args: [columns, { descending: [false, true] }] };
      }
    },

    bench: {
      args: (x) => [[x.flat()], {}],
      jobs: [
        { width: 2 ** 22, data: '1000-values' },
        {
          width: 2 ** 24,
          variant: 'and three quantiles of 1,000 groups',
          args: (x) => [[fixedNumbers('int32', [x.length], 1000), x.flat()], { size: 1000 }],
          pipeline: tailsByGroup,
        },
        {
          on: 'cpu',
          width: FLIGHTS,
          dtype: 'int64',
          data: 'flights delay',
          variant: 'and three quantiles by origin',
          args: delaysByOrigin,
          pipeline: tailsByGroup,
          targets: [faster(1.5, 'duckdb')],
        },
      ],
    },
  };

export const unique: Operation<[x: Tensor, options: { inverse?: boolean }]> = {
  call: ops.unique,
  examples: () => [[sixFloats(), { inverse: true }]],

  reference({ values }, options) {
    // A Map holds all NaNs equal, and both zeros.
    const groups = new Map<number | bigint, { first: number; count: number; place: number }>();
    for (let i = 0; i < values.length; i++) {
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
        options.inverse && positions(values.length).map((i) => groups.get(values[i]!)!.place),
    };
  },

  *checks() {
    for (const dtype of [...KEY_TYPES, 'float64'] as const)
      yield { args: [fixedBits(dtype, [5001]), {}] };
    yield { variant: 'inverse', args: [fixedBits('float32', [5001]), { inverse: true }] };
  },

  bench: {
    args: (x) => [x.flat(), {}],
    jobs: [
      { width: 2 ** 24, data: '100000-values', targets: [faster(1.3, 'torch')] },
      { width: 2 ** 24, data: '100000-values', dtype: 'int32', targets: [faster(1.3, 'torch')] },
      { width: 1e7, data: '100000-values', on: 'cpu', targets: [faster(2, 'polars')] },
    ],
  },
};

/** For rows and the default options: a rank is one more than the count of lesser values. */
function verifyRanks({ result }: Answer, x: Tensor): void {
  const sorted = new Tensor(referenceSort(x, {}), x.shape);
  const counts = (result!.values as Int32Array).map((own) => own - 1);
  verifyPlaces({ result: new Tensor(counts) }, sorted, x, {});
}

export const rank: Operation<[x: Tensor, options: Cut & Order & Pick<ops.RankOptions, 'ties'>]> = {
  call: ops.rank,
  examples: () => [
    [sixFloats(), { ties: 'max', descending: true, nan: 'last', offsets: [0, 2, 6] }],
  ],

  reference(x, { ties = 'min', ...options }) {
    const compare = byValue(x.values, options);
    const [order, ranks] = [flatOrder(x, options, compare), new Int32Array(x.length)];
    for (const { start, end } of segmentsOf(x, options)) {
      const own = order.subarray(start, end);
      const offsets = runOffsets(own, compare);
      for (let at = 0, run = 0; at < own.length; at++) {
        if (at === offsets[run + 1]) run++;
        const [min, max] = [offsets[run]! + 1, offsets[run + 1]!];
        ranks[own[at]!] = { min, max, dense: run + 1, ordinal: at + 1 }[ties];
      }
    }
    return ranks;
  },

  *checks() {
    yield { args: [fixedNumbers('float32', [7, 701], 300), { descending: true }] };
    for (const ties of ['max', 'dense', 'ordinal'] as const) {
      const x = fixedNumbers('int32', [SEGMENTS.length], 300);
      yield { variant: `${ties} in segments`, args: [x, { ties, offsets: SEGMENTS.offsets }] };
    }
  },

  bench: {
    args: (x) => [x, {}],
    verify: verifyRanks,
    jobs: [{ width: 2 ** 22 }, { width: 1e7, on: 'cpu', targets: [faster(2, 'polars')] }],
  },
};
