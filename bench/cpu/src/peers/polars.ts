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

function seriesOf(x: Tensor, options: object): pl.Series | undefined {
  const column = plainColumn(x, options);
  return column && pl.Series('x', column as ArrayLike<number> as number[]);
}

/** `prepare` gets the column as the series `x`, and gives the call to time. */
function onColumn(
  x: Tensor,
  options: object,
  checked: 'indices' | 'result',
  prepare: (series: pl.Series) => () => pl.Series,
): Contender | undefined {
  const series = seriesOf(x, options);
  if (!series) return undefined;
  const run = prepare(series);
  return { run, [checked]: () => run().toTypedArray() as Column };
}

export const CALLS: Calls = {
  argsortTable([{ names }, by]: [TableInput, string[]], { data }) {
    if (!data.startsWith('flights')) return undefined;
    const frame = frameOf(names);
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
    onColumn(x, options, 'indices', (series) => () => series.argSort()),
  quantile([x, q, options]: [Tensor, number, object]) {
    const series = seriesOf(x, options);
    const run = (): number => series!.quantile(q, 'linear');
    return series && { run, result: run };
  },
  rank: ([x, options]: [Tensor, object]) =>
    onColumn(x, options, 'result', (series) => () => series.rank('min')),
  sort: ([x, options]: [Tensor, object]) =>
    onColumn(x, options, 'result', (series) => () => series.sort()),
  topk: ([x, k, options]: [Tensor, number, object]) =>
    onColumn(x, options, 'indices', (series) => {
      const frame = pl.DataFrame([series]).withRowIndex('i');
      // The optimiser turns a sort and a head into a top-k.
      return () => frame.lazy().sort('x', true).head(k).collectSync().getColumn('i');
    }),
  // The timed counts are in no order.
  unique([x, options]: [Tensor, object]) {
    const series = seriesOf(x, options);
    const run = (): pl.DataFrame => series!.valueCounts(false, true);
    return (
      series && {
        run,
        result: () => ({ counts: run().sort('x').getColumn('count').toTypedArray() }),
      }
    );
  },
};
