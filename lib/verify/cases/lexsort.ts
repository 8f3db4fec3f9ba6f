import { lexsort as call } from '../../ops/index.js';
import {
  byValue,
  fixedBits,
  fixedNumbers,
  flatOrder,
  fresh,
  KEY_TYPES,
  sixFloats,
  withinRows,
  type Operation,
  type Order,
  type Tensor,
} from './common/index.js';

/** Each is one value, or one a column. */
export type LexsortOptions = { [Name in keyof Order]?: Order[Name] | Order[Name][] };

/** Compares two positions by each column in turn. */
export function byColumns(
  columns: readonly Tensor[],
  { descending, nan }: LexsortOptions,
): (i: number, j: number) => number {
  const compares = columns.map(({ values }, i) =>
    byValue(values, {
      descending: Array.isArray(descending) ? descending[i] : descending,
      nan: Array.isArray(nan) ? nan[i] : nan,
    }),
  );
  return (i, j) => compares.reduce((order, compare) => order || compare(i, j), 0);
}

export const lexsort: Operation<[columns: Tensor[], options: LexsortOptions]> = {
  call,
  examples: () => [[[sixFloats(), sixFloats()], { descending: [true, false], nan: 'last' }]],
  reference: (columns, options) =>
    withinRows(flatOrder(columns[0]!, {}, byColumns(columns, options)), columns[0]!),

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
  },

  bench: {
    args: (x) => [[fresh('1000-values', x.dtype, x.shape), x], {}],
    jobs: [{ width: 2 ** 22 }, { width: 1e6, on: 'cpu' }],
  },
};
