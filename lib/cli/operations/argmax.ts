import * as ops from '../../ops/index.js';
import {
  firstInOrder,
  fixedBits,
  KEY_TYPES,
  SEGMENTS,
  segmentsOf,
  sixFloats,
  within,
  type Cut,
  type Operation,
  type Order,
  type Tensor,
} from './common/index.js';

type Args = [x: Tensor, options: Cut & Pick<Order, 'nan'>];

function entry(call: Operation['call'], descending: boolean): Operation<Args> {
  return {
    call,
    examples: () => [[sixFloats(), { offsets: [0, 2, 6] }]],

    reference: (x, options) =>
      Int32Array.from(segmentsOf(x, options), (segment) => {
        const [first] = firstInOrder(x.values, segment, 1, { descending, nan: options.nan });
        return first === undefined ? -1 : first - segment.base;
      }),

    *checks() {
      for (const dtype of KEY_TYPES) {
        const flat = fixedBits(dtype, [SEGMENTS.length]);
        yield { args: [fixedBits(dtype, [177, 113]), {}] };
        yield { variant: 'segments', args: [flat, { offsets: SEGMENTS.offsets }] };
      }
    },

    bench: {
      args: (x) => [x, {}],
      jobs: [
        { width: 2 ** 26, targets: [within(1.5, 'floor')] },
        { rows: 2 ** 18, width: 256, targets: [within(1.5, 'floor')] },
        { width: 1e7, on: 'cpu' },
      ],
    },
  };
}

export const argmax = entry(ops.argmax, true);
export const argmin = entry(ops.argmin, false);
