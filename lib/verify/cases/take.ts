import { take as call } from '../../ops/index.js';
import {
  fixedBits,
  fixedNumbers,
  numbersIn,
  sixFloats,
  Tensor,
  within,
  zerosLike,
  type Operation,
} from './common/index.js';

export const take: Operation<[x: Tensor, rows: Tensor, options: object]> = {
  call,
  examples: () => [[new Tensor(sixFloats().data, [3, 2]), new Tensor(Int32Array.of(2, -1)), {}]],

  reference({ values, shape }, rows) {
    const size = values.length / shape[0]!;
    const taken = zerosLike(values, rows.length * size);
    numbersIn(rows).forEach((row, i) => {
      if (row !== -1) taken.set(values.subarray(row * size, (row + 1) * size) as never, i * size);
    });
    return taken;
  },

  *checks() {
    // Each width moves in units of another size.
    for (const width of [3, 6, 12, 24, 48]) {
      const rows = fixedNumbers('int64', [700], 501);
      rows.data[9] = -1n;
      yield { args: [fixedBits('int8', [501, width]), rows, {}] };
    }
  },

  bench: {
    args: (x) => [x, fixedNumbers('int32', x.shape.slice(0, 1), x.shape[0]!), {}],
    jobs: [
      { rows: 2 ** 14, width: 1024, targets: [within(1.3, 'copy')] },
      { rows: 10_000, width: 1000, on: 'cpu' },
    ],
  },
};
