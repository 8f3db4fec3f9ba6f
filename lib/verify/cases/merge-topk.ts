import { mergeTopk as call } from '../../out-of-core/index.js';
import type { Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import { positions } from '../reference/order.js';
import { referenceMergeTopk, type TopkPart } from '../reference/topk.js';
import { fixedBits } from './fixed.js';

/** `x` as the candidates of the first half of an array, and again of the second. */
export function twoParts(x: Tensor): TopkPart[] {
  const indices = positions(x.length).map((position) => position % x.width);
  return [0, x.width].map((start) => ({ values: x, indices, start }));
}

export const mergeTopk: OperationSpec<
  [parts: TopkPart[], k: number, options: { largest?: boolean }]
> = {
  call,
  onHost: true,

  reference: referenceMergeTopk,

  checks: (onGpu) => (onGpu ? [] : [{ args: [twoParts(fixedBits('float32', [3, 40])), 9, {}] }]),

  bench: {
    k: 50,
    args: (x, { k }) => [twoParts(x), k!, {}],
  },
};
