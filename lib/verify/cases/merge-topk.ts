import { mergeTopk as call } from '../../out-of-core/index.js';
import {
  fixedBits,
  ours,
  positions,
  sixFloats,
  Tensor,
  within,
  zerosLike,
  type Operation,
} from './common/index.js';
import { referenceTopk } from './topk.js';

interface Part {
  values: Tensor;
  indices: Int32Array;
  start: number;
}

/** `x` as the candidates of the first half of an array, and again of the second. */
function twoParts(x: Tensor): Part[] {
  const indices = positions(x.length).map((position) => position % x.width);
  return [0, x.width].map((start) => ({ values: x, indices, start }));
}

export const mergeTopk: Operation<[parts: Part[], k: number, options: { largest?: boolean }]> = {
  call,
  onHost: true,
  examples: () => [[twoParts(sixFloats()), 1, { largest: true }]],

  /** For parts that hold each element of their stretch, in its order. */
  reference(parts, k, options) {
    const { data, rows, width, dtype } = parts[0]!.values;
    const whole = zerosLike(data, parts.length * data.length);
    for (let row = 0; row < rows; row++) {
      for (const { values, start } of parts) {
        const own = values.data.subarray(row * width, (row + 1) * width);
        whole.set(own as never, row * parts.length * width + start);
      }
    }
    return referenceTopk(new Tensor(whole, [rows, parts.length * width], dtype), k, options);
  },

  checks: (onGpu) => (onGpu ? [] : [{ args: [twoParts(fixedBits('float32', [3, 40])), 9, {}] }]),

  bench: {
    k: 50,
    args: (x, { k }) => [twoParts(x), k!, {}],
    jobs: [
      {
        on: 'cpu',
        rows: 100_000,
        width: 10,
        k: 10,
        targets: [within(3, ours('topk', { op: 'topk', width: 20 }))],
      },
    ],
  },
};
