import pl from 'nodejs-polars';

import { frameOf } from '../flights.js';
import {
  plainColumn,
  type TableInput,
  type Calls,
  type Column,
  type Contender,
  type Tensor,
} from '../harness.js';

export const { version } = pl;

/** `prepare` gets the column as the series `x`, and gives the call to time. */
function onColumn(
  x: Tensor,
  options: object,
  checked: 'picks' | 'result',
  prepare: (series: pl.Series) => () => pl.Series,
): Contender | undefined {
  const column = plainColumn(x, options);
  if (!column) return undefined;
  const run = prepare(pl.Series('x', column as ArrayLike<number> as number[]));
  return { run, [checked]: () => run().toTypedArray() as Column };
}

export const CALLS: Calls = {
  argsortTable([{ columns }, by]: [TableInput, string[]], { data }) {
    if (!data.startsWith('flights')) return undefined;
    const frame = frameOf(Object.keys(columns));
    const order = (keys: string[]): pl.DataFrame =>
      frame.lazy().withRowIndex('i').sort(keys).select('i').collectSync();
    return {
      run: () => order(by),
      result: () =>
        order([...by, 'i'])
          .getColumn('i')
          .toTypedArray(),
    };
  },
  argsort: ([x, options]: [Tensor, object]) =>
    onColumn(x, options, 'picks', (series) => () => series.argSort()),
  sort: ([x, options]: [Tensor, object]) =>
    onColumn(x, options, 'result', (series) => () => series.sort()),
  topk: ([x, k, options]: [Tensor, number, object]) =>
    onColumn(x, options, 'picks', (series) => {
      const frame = pl.DataFrame([series]).withRowIndex('i');
      // The optimiser turns a sort and a head into a top-k.
      return () => frame.lazy().sort('x', true).head(k).collectSync().getColumn('i');
    }),
};
