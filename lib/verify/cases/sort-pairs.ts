import { sortPairs as call } from '../../ops/index.js';
import {
  byValue,
  fixedBits,
  flatOrder,
  fresh,
  KEY_TYPES,
  pick,
  SEGMENTS,
  sixFloats,
  type Cut,
  type Operation,
  type Order,
  type Tensor,
} from './common/index.js';

export const sortPairs: Operation<[keys: Tensor, values: Tensor, options: Cut & Order]> = {
  call,
  examples: () => [
    [sixFloats(), fixedBits('int32', [6]), { descending: true, nan: 'last', offsets: [0, 2, 6] }],
  ],

  reference(keys, values, options) {
    const order = flatOrder(keys, options, byValue(keys.values, options));
    return { keys: pick(keys.values, order), values: pick(values.values, order) };
  },

  *checks() {
    for (const [i, dtype] of KEY_TYPES.entries()) {
      const values = fixedBits(KEY_TYPES.at(i - 1)!, [3, 333], 1);
      yield { args: [fixedBits(dtype, [3, 333]), values, { descending: true }] };
    }
    const [keys, values] = [
      fixedBits('float32', [SEGMENTS.length]),
      fixedBits('int32', [SEGMENTS.length], 1),
    ];
    yield { variant: 'segments', args: [keys, values, { offsets: SEGMENTS.offsets }] };
  },

  bench: {
    args: (x) => [x, fresh('uniform', 'int32', x.shape), {}],
    jobs: [{ width: 2 ** 22 }, { width: 1e6, on: 'cpu' }],
  },
};
