// A table whose order takes a GPU next to no time, so that moving its columns is most of the job.
import { DEVICE, generate, positions, verdict, type Job, type Target } from '../common/index.js';
import { arrow, TableInput, type Key } from './tables.js';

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
