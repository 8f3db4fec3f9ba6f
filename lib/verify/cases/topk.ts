import { topk as call } from '../../ops/index.js';
import type { OperationSpec } from '../operation.js';
import { referenceTopk, verifyTopk, type TopkArgs } from '../reference/topk.js';
import { fixedBits, fixedMask, KEY_TYPES, SEGMENTS } from './fixed.js';

const GPU_PATHS: [algorithm: string, rows: number, width: number, k: number][] = [
  ['laneSelect', 300, 9, 1],
  ['laneSelect', 19, 501, 4],
  ['laneSelect', 131, 64, 8],
  ['laneSelect', 131, 40, 16],
  ['laneSelect', 131, 70, 32],
  ['radixSelect', 3, 5001, 50],
  ['radixSelect', 1, 20_001, 9000],
  ['treeSelect', 2, 50_257, 50],
  ['treeSelect', 1, 151_936, 1000],
  ['sampleSelect', 2, 50_257, 2048],
];

export const topk: OperationSpec<TopkArgs> = {
  call,
  reference: referenceTopk,

  *checks(onGpu) {
    for (const dtype of KEY_TYPES) {
      for (const [algorithm, rows, width, k] of onGpu ? GPU_PATHS : []) {
        if (algorithm === 'sampleSelect' && dtype.endsWith('8')) continue;
        if (algorithm === 'laneSelect' && k > 16 && dtype.endsWith('64')) continue;
        yield { algorithm, variant: `k = ${k}`, args: [fixedBits(dtype, [rows, width]), k, {}] };
      }
      const [rows, flat] = [fixedBits(dtype, [3, 5001]), fixedBits(dtype, [SEGMENTS.length])];
      yield { variant: 'least first', args: [rows, 50, { largest: false, nan: 'last' }] };
      yield { variant: 'lengths', args: [flat, 9, { lengths: [7] }] };
      yield { variant: 'a mask', args: [rows, 8, { mask: fixedMask(3, 5001) }] };
      yield { variant: 'a mask, k = 3,000', args: [rows, 3000, { mask: fixedMask(3, 5001) }] };
      if (onGpu) {
        const options = { mask: fixedMask(3, 5001) };
        yield { algorithm: 'treeSelect', variant: 'a mask', args: [rows, 50, options] };
      }
      const masked = { offsets: SEGMENTS.offsets, mask: fixedMask(1, SEGMENTS.length) };
      yield { variant: 'masked segments', args: [flat, 8, masked] };
      yield { variant: 'segments', args: [flat, 9, { offsets: SEGMENTS.offsets }] };
    }
  },

  bench: {
    k: 50,
    args: (x, { k, sorted }) => [x, k!, sorted ? {} : { sorted }],
    verify: verifyTopk,
  },
};
