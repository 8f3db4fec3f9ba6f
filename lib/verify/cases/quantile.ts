import { quantile as call } from '../../ops/index.js';
import type { OperationSpec } from '../operation.js';
import { referenceQuantile, type QuantileArgs } from '../reference/quantile.js';
import { fixedBits, KEY_TYPES, SEGMENTS, withNulls } from './fixed.js';

/** So many quantiles take a sort. */
const MANY = Array.from({ length: 13 }, (_, i) => i / 12);

export const quantile: OperationSpec<QuantileArgs> = {
  call,
  reference: referenceQuantile,

  *checks() {
    for (const dtype of KEY_TYPES) {
      yield { args: [fixedBits(dtype, [66_001]), [0.01, 0.5, 0.7], { nan: 'omit' }] };
      for (const width of [7, 3001]) {
        yield {
          variant: `rows of ${width}`,
          args: [fixedBits(dtype, [5, width]), [0.2, 0.5], { nan: 'omit' }],
        };
      }
      yield { variant: 'many', args: [fixedBits(dtype, [3, 70]), MANY, { nan: 'omit' }] };
      const options = { nan: 'omit', method: 'nearest', offsets: SEGMENTS.offsets } as const;
      yield { variant: 'segments', args: [fixedBits(dtype, [SEGMENTS.length]), 0.3, options] };
    }
    yield { variant: 'nulls', args: [withNulls(fixedBits('int32', [66_001])), [0.01, 0.7], {}] };
  },

  bench: {
    args: (x) => [x, 0.5, {}],
  },
};
