import { nonzero as call } from '../../ops/index.js';
import { faster, fixedMask, isSet, type Operation, type Tensor } from './common/index.js';

export const nonzero: Operation<[mask: Tensor, options: { size?: number }]> = {
  call,
  examples: () => [[fixedMask(1, 64), {}]],

  reference(mask) {
    const [width, indices] = [32 * mask.length, [] as number[]];
    for (let i = 0; i < width; i++) if (isSet(mask, width, 0, i)) indices.push(i);
    return { indices, count: indices.length };
  },

  checks: () => [{ args: [fixedMask(1, 100_000), {}] }],

  bench: {
    // A case's elements are the mask's words.
    args: (x) => [fixedMask(1, 32 * x.length), {}],
    jobs: [
      { width: 2 ** 19, dtype: 'uint32', targets: [faster(1.5, 'torch')] },
      { width: 312_500, dtype: 'uint32', on: 'cpu' },
    ],
  },
};
