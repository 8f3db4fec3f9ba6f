import { quantile as call } from '../../ops/index.js';
import type { OperationSpec } from '../operation.js';
import { referenceQuantile, type QuantileArgs } from '../reference/quantile.js';
import { fixedBits, KEY_TYPES, SEGMENTS, withNulls } from './fixed.js';

export const quantile: OperationSpec<QuantileArgs> = {
  call,
  reference: referenceQuantile,

  *checks() {
    for (const dtype of KEY_TYPES) {
      yield { args: [fixedBits(dtype, [66_001]), [0.01, 0.5, 0.7], { nan: 'omit' }] };
      const options = { nan: 'omit', method: 'nearest', offsets: SEGMENTS.offsets } as const;
      yield { variant: 'segments', args: [fixedBits(dtype, [SEGMENTS.length]), 0.3, options] };
    }
    yield { variant: 'nulls', args: [withNulls(fixedBits('int32', [66_001])), [0.01, 0.7], {}] };
  },

  bench: {
    args: (x) => [x, 0.5, {}],
  },
};
