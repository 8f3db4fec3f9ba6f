import { lexsort as call } from '../../ops/index.js';
import { fresh, type Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import { referenceLexsort, verifyLexsort, type LexsortOptions } from '../reference/sort.js';
import { fixedBits, fixedNumbers, KEY_TYPES, withNulls } from './fixed.js';

export const lexsort: OperationSpec<[columns: Tensor[], options: LexsortOptions]> = {
  call,
  reference: referenceLexsort,

  *checks() {
    // The leading columns have few values, so that each later one decides something.
    for (const dtype of KEY_TYPES) {
      const shape = [5001];
      const columns = [
        fixedNumbers(dtype, shape, 5),
        fixedNumbers('int32', shape, 7),
        fixedBits(dtype, shape),
      ];
      yield { args: [columns, { descending: [false, true, true], nan: 'last' }] };
    }
    const rows = [fixedNumbers('uint8', [7, 113], 3), fixedBits('float32', [7, 113])];
    yield { args: [rows, {}] };
    yield { variant: 'nulls', args: [[withNulls(rows[0]!), rows[1]!], {}] };
  },

  bench: {
    args: (x) => [[fresh('1000-values', x.dtype, x.shape), x], {}],
    verify: verifyLexsort,
  },
};
