import { take as call } from '../../ops/index.js';
import type { Tensor } from '../inputs.js';
import type { OperationSpec } from '../operation.js';
import { referenceTake } from '../reference/columns.js';
import { fixedBits, fixedNumbers } from './fixed.js';

export const take: OperationSpec<[x: Tensor, rows: Tensor, options: object]> = {
  call,

  reference: referenceTake,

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
  },
};
