// A table whose order takes a GPU next to no time, so that moving its columns is most of the job.
import {
  DEVICE,
  generate,
  pick,
  positions,
  requireValues,
  verdict,
  wrongAnswer,
  type Answer,
  type Data,
  type Job,
  type Target,
} from '../common/index.js';
import { arrow, rowsOf, TableInput, type Key } from './tables.js';

const MOST_SECONDS = 0.4;

const inTime: Target = {
  peers: [],
  judge({ us }) {
    const seconds = us / 1e6;
    return verdict(
      `at most ${MOST_SECONDS} s, on 16 cores`,
      seconds,
      seconds <= MOST_SECONDS,
      ' s',
    );
  },
};

export const FOUR_COLUMNS: Job<[table: TableInput, by: Key[], options: object]> = {
  width: 2 ** 24,
  variant: 'four numeric columns',
  async args({ values, length }) {
    const table = (await arrow()).tableFromArrays({
      x: values,
      row: positions(length),
      price: generate('normal', 'float64', 1, length),
      time: generate('normal', 'int64', 1, length),
    });
    return [new TableInput(table), ['x'], { device: DEVICE }];
  },
  targets: [inTime],
};

/** For a table sorted by `x` that has its row numbers in `row`. The reference would take minutes. */
export function verifyByRows(answer: Answer, table: TableInput): void {
  const [x, rows] = [table.columns.x as Data, answer.row!.values as Int32Array];
  if (rows.length !== x.length) throw wrongAnswer(`it has ${rows.length} rows, not ${x.length}`);
  const sorted = pick(x, rows);
  for (let i = 1; i < rows.length; i++) {
    if (sorted[i - 1]! < sorted[i]! || (sorted[i - 1] === sorted[i] && rows[i - 1]! < rows[i]!))
      continue;
    throw wrongAnswer(`row ${rows[i - 1]} comes before row ${rows[i]}`);
  }
  requireValues(answer, rowsOf(table, rows));
}
