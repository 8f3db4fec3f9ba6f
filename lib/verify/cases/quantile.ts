import { quantile as call, type QuantileOptions } from '../../ops/index.js';
import {
  faster,
  fixedBits,
  KEY_TYPES,
  SEGMENTS,
  segmentsOf,
  sixFloats,
  type Cut,
  type Data,
  type Operation,
  type Tensor,
} from './common/index.js';

type Options = Pick<QuantileOptions, 'method' | 'nan'>;
type Args = [x: Tensor, q: number | number[], options: Cut & Options];

function quantileOf(sorted: Data, q: number, { method = 'linear', nan }: Options): number {
  const numbers = sorted.findLastIndex((value) => !Number.isNaN(value)) + 1;
  if (numbers === 0 || (numbers < sorted.length && nan !== 'omit')) return NaN;
  const at = q * (numbers - 1);
  const [lower, higher] = [Number(sorted[Math.floor(at)]), Number(sorted[Math.ceil(at)])];
  const linear = lower === higher ? lower : lower + (higher - lower) * (at % 1);
  return { linear, lower, higher, nearest: at % 1 < 0.5 || at % 2 === 0.5 ? lower : higher }[
    method
  ];
}

const three = { variant: 'three quantiles', args: (x: Tensor): Args => [x, [0.5, 0.9, 0.99], {}] };

export const quantile: Operation<Args> = {
  call,
  examples: () => [[sixFloats(), [0.5, 1], { method: 'lower', nan: 'omit', offsets: [0, 2, 6] }]],
  reference: (x, qs, options) =>
    segmentsOf(x, options).flatMap(({ start, end }) => {
      const sorted = x.values.slice(start, end).sort();
      return [qs].flat().map((q) => quantileOf(sorted, q, options));
    }),

  *checks() {
    for (const dtype of KEY_TYPES) {
      yield { args: [fixedBits(dtype, [66_001]), [0.01, 0.5, 0.7], { nan: 'omit' }] };
      const options = { nan: 'omit', method: 'nearest', offsets: SEGMENTS.offsets } as const;
      yield { variant: 'segments', args: [fixedBits(dtype, [SEGMENTS.length]), 0.3, options] };
    }
  },

  bench: {
    args: (x) => [x, 0.5, {}],
    jobs: [
      { width: 2 ** 24, targets: [faster(5, 'torch')] },
      { width: 2 ** 24, ...three, targets: [faster(5, 'torch')] },
      { width: 1e7, on: 'cpu', targets: [faster(2, 'polars')] },
    ],
  },
};
