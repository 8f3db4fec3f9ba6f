import * as ops from '../../ops/index.js';
import type { OperationSpec } from '../operation.js';
import { referenceArgmax, type ArgmaxArgs } from '../reference/reduce.js';
import { fixedBits, KEY_TYPES, manySegments, SEGMENTS, withNulls } from './fixed.js';

function entry(call: OperationSpec['call'], descending: boolean): OperationSpec<ArgmaxArgs> {
  return {
    call,
    reference: (...args) => referenceArgmax(descending, ...args),

    *checks() {
      for (const dtype of KEY_TYPES) {
        const flat = fixedBits(dtype, [SEGMENTS.length]);
        yield { args: [fixedBits(dtype, [177, 113]), {}] };
        yield { variant: 'long rows', args: [fixedBits(dtype, [2, 16_500]), {}] };
        yield { variant: 'axis 0', args: [fixedBits(dtype, [77, 13]), { axis: 0 }] };
        yield { variant: 'segments', args: [flat, { offsets: manySegments() }] };
      }
      yield { variant: 'nulls', args: [withNulls(fixedBits('float32', [77, 13])), { axis: 0 }] };
    },

    bench: {
      args: (x) => [x, {}],
    },
  };
}

export const argmax = entry(ops.argmax, true);
export const argmin = entry(ops.argmin, false);
