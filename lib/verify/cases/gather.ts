import { gather as call } from '../../ops/index.js';
import {
  fixedBits,
  fixedNumbers,
  KEY_TYPES,
  pick,
  sixFloats,
  Tensor,
  type Operation,
} from './common/index.js';

export const gather: Operation<[x: Tensor, indices: Tensor, options: object]> = {
  call,
  examples: () => [[sixFloats(), new Tensor(Int32Array.of(5, -1, 0)), {}]],

  reference(x, indices) {
    const [own, { width }] = [indices.values as Int32Array, indices];
    const startOf = (i: number): number => (x.rows === 1 ? 0 : Math.floor(i / width) * x.width);
    return pick(
      x.values,
      own.map((index, i) => (index === -1 ? -1 : startOf(i) + index)),
    );
  },

  *checks() {
    for (const dtype of KEY_TYPES) {
      const indices = fixedNumbers('int32', [3, 700], 5001);
      indices.data[9] = -1;
      yield { args: [fixedBits(dtype, [3, 5001]), indices, {}] };
    }
  },

  bench: {
    args: (x) => [x, fixedNumbers('int32', x.shape, x.width), {}],
    jobs: [{ width: 2 ** 24 }, { width: 10_000_000, on: 'cpu' }],
  },
};
