import { searchsorted as call, sort } from '../../ops/index.js';
import {
  faster,
  fixedBits,
  fresh,
  KEY_TYPES,
  sixFloats,
  Tensor,
  wrongAnswer,
  type Answer,
  type Operation,
} from './common/index.js';

type Args = [sorted: Tensor, values: Tensor, options: { side?: 'left' | 'right' }];

function sorted({ data, shape, dtype }: Tensor): Tensor {
  return new Tensor(sort(data, { shape, dtype }), shape, dtype);
}

const inRowOf =
  (width: number) =>
  (x: Tensor): Args => [sorted(x), fresh('normal', x.dtype, [width]), {}];

function isBelow(a: number | bigint, b: number | bigint): boolean {
  return a < b || (Number.isNaN(b) && !Number.isNaN(a));
}

/** In linear time, for the left side: each value lies between its position's two keys. */
export function verifyPlaces(
  { result }: Answer,
  ...[{ values: keys, rows, width }, { values }]: Args
): void {
  const places = result!.values as Int32Array;
  for (let i = 0; i < values.length; i++) {
    const [start, at] = [Math.floor((i * rows) / values.length) * width, places[i]!];
    const isBehind =
      at === 0 || (at > 0 && at <= width && isBelow(keys[start + at - 1]!, values[i]!));
    const isAhead = at === width || !isBelow(keys[start + at]!, values[i]!);
    if (!isBehind || !isAhead) throw wrongAnswer(`value ${i} doesn't belong at ${at}`);
  }
}

export const searchsorted: Operation<Args> = {
  call,
  examples: () => [[sorted(sixFloats()), sixFloats(), { side: 'right' }]],

  reference({ values: keys, rows, width }, { values }, { side }) {
    return new Int32Array(values.length).map((_, i) => {
      const start = Math.floor((i * rows) / values.length) * width;
      let [low, high] = [0, width];
      while (low < high) {
        const middle = (low + high) >>> 1;
        const [key, value] = [keys[start + middle]!, values[i]!];
        if (side === 'right' ? !isBelow(value, key) : isBelow(key, value)) low = middle + 1;
        else high = middle;
      }
      return low;
    });
  },

  *checks() {
    for (const dtype of KEY_TYPES) {
      yield { args: [sorted(fixedBits(dtype, [3, 333])), fixedBits(dtype, [3, 100]), {}] };
      yield {
        args: [sorted(fixedBits(dtype, [5001])), fixedBits(dtype, [17_000]), { side: 'right' }],
      };
    }
  },

  bench: {
    args: (x) => [sorted(x), fresh('normal', x.dtype, x.shape), {}],
    verify: verifyPlaces,
    jobs: [
      {
        width: 1024,
        variant: '2^24 values',
        args: inRowOf(2 ** 24),
        targets: [faster(2, 'torch')],
      },
      { width: 2 ** 24, targets: [faster(2, 'torch')] },
      // Polars has this search, but its Node package doesn't, so the report leaves these unmeasured.
      {
        width: 1024,
        variant: '10M values',
        args: inRowOf(1e7),
        on: 'cpu',
        targets: [faster(2, 'polars')],
      },
      { width: 1e7, on: 'cpu', targets: [faster(2, 'polars')] },
    ],
  },
};
