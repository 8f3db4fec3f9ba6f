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
  pick,
  Tensor,
} from './common/index.js';

type Args = [x: Tensor, options: Cut & Pick<Order, 'nan'> & { axis?: number }];

function transposed({ data, dtype, rows, width }: Tensor): Tensor {
  const positions = Int32Array.from(
    { length: rows * width },
    (_, i) => (i % rows) * width + Math.floor(i / rows),
  );
  return new Tensor(pick(data, positions), [width, rows], dtype);
}

function entry(call: Operation['call'], descending: boolean): Operation<Args> {
  return {
    call,
    examples: () => [[sixFloats(), { offsets: [0, 2, 6], nan: 'last' }]],

    reference: (given, options) => {
      const x = options.axis === 0 ? transposed(given) : given;
      return Int32Array.from(segmentsOf(x, options), (segment) => {
        const [first] = firstInOrder(x.values, segment, 1, { descending, nan: options.nan });
        return first === undefined ? -1 : first - segment.base;
      });
    },

    *checks() {
      for (const dtype of KEY_TYPES) {
        const flat = fixedBits(dtype, [SEGMENTS.length]);
        yield { args: [fixedBits(dtype, [177, 113]), {}] };
        yield { variant: 'axis 0', args: [fixedBits(dtype, [77, 13]), { axis: 0 }] };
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
