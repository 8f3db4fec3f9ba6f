import { searchsorted as call, sort } from '../../ops/index.js';
import {
  faster,
  fixedBits,
  fresh,
  KEY_TYPES,
  sixFloats,
  Tensor,
  type Operation,
} from './common/index.js';

type Args = [sorted: Tensor, values: Tensor, options: { side?: 'left' | 'right' }];

function sorted({ data, shape, dtype }: Tensor): Tensor {
  return new Tensor(sort(data, { shape, dtype }), shape, dtype);
}

const inRowOf =
  (width: number) =>
  (x: Tensor): Args => [sorted(x), fresh('normal', x.dtype, [width]), {}];

export const searchsorted: Operation<Args> = {
  call,
  examples: () => [[sorted(sixFloats()), sixFloats(), { side: 'right' }]],

  reference({ values: keys, rows, width }, { values }, { side }) {
    const isBelow = (a: number | bigint, b: number | bigint): boolean =>
      a < b || (Number.isNaN(b) && !Number.isNaN(a));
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
