import pl from 'nodejs-polars';

import type { Column } from '../data.js';
import type { Contender } from '../job.js';
import { measure } from '../measure.js';

export const time: Contender = async ({ op, x, k }) => {
  const series = pl.Series('x', x as ArrayLike<number> as number[]);
  const frame = pl.DataFrame([series]).withRowIndex('i');
  const call = {
    // The optimiser turns a sort and a head into a top-k.
    topk: () => frame.lazy().sort('x', true).head(k).collectSync().getColumn('i'),
    sort: () => series.sort(),
    argsort: () => series.argSort(),
  }[op];
  return { us: await measure(call), result: call().toTypedArray() as Column };
};

export function readIntegers(parquetFile: string, column: string): Column {
  return pl.readParquet(parquetFile).getColumn(column).cast(pl.Int64).toTypedArray() as Column;
}
