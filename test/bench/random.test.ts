// `npm run bench -- --random`. No test here looks at how long anything takes.
import { delimiter, dirname } from 'node:path';

import { beforeAll, describe, expect, test } from 'vitest';

import { drawCase, MOST_ELEMENTS } from '../../bench/random/draw.js';
import { KINDS } from '../../bench/random/kinds.js';
import { formatRandom } from '../../bench/random/summary.js';
import { OPERATIONS } from '../../lib/verify/index.js';
import { runSuite } from '../support/child.js';
import { range } from '../support/data.js';
import { isMissing } from '../support/neighbours.js';

test('it draws every operation that PyTorch and NumPy can do', () => {
  const undrawn = [...OPERATIONS.keys()].filter((name) => !KINDS.some(({ op }) => op === name));
  expect(undrawn.filter((name) => !/Table|Batches|Column|mergeTopk|validity/.test(name))).toEqual(
    [],
  );
});

describe.each(['gpu', 'cpu'])('cases for a %s', (place) => {
  const draw = (kind, seed) => range(200).map((number) => drawCase(kind, place, seed, number));

  test('follow from the seed', () => {
    expect(draw(KINDS[0], 1)).toEqual(draw(KINDS[0], 1));
    expect(draw(KINDS[0], 1)).not.toEqual(draw(KINDS[0], 2));
  });

  test('are as often below the geometric middle as above it, and never too large', () => {
    const sizes = KINDS.flatMap((kind) =>
      draw(kind, 3).map(({ rows, width }) => rows * width * (kind.bits ?? 1)),
    );
    const middle = Math.sqrt(1024 * MOST_ELEMENTS[place]);
    expect(sizes.filter((size) => size < middle).length / sizes.length).toBeCloseTo(0.5, 1);
    expect(sizes.filter((size) => !(size > 0 && size <= MOST_ELEMENTS[place]))).toEqual([]);
  });
});

test('the summary has the geometric mean, the worst case and the verdict', () => {
  const row = (op, width, torch) => ({
    op,
    dtype: 'int32',
    rows: 1,
    width,
    us: 2,
    clock: 'device',
    peers: { torch },
  });
  const rows = [row('argsort', 7, 1), row('argsort', 8, 64), row('sort', 9, 6), row('sum', 9)];
  const lines = formatRandom({ device: 'GPU', seed: 1, rows }).replace(/ +/g, ' ').split('\n');
  expect(lines.slice(4, 7)).toEqual([
    '| argsort | a device | 2 | 4.00 | 0.50 | int32 1 × 7 | MISSED: a mean of 5.5, and none under 0.9 |',
    '| sort | a device | 1 | 3.00 | 3.00 | int32 1 × 9 | met |',
    '| sum | a device | 0 of 1 | | | | not measured |',
  ]);
});

const python = process.env.HIPSORT_PYTHON;

describe('a run', () => {
  const PATH = python ? dirname(python) + delimiter + process.env.PATH : process.env.PATH;
  const flags = `--random --device cpu --count 1 --runs 1 --seed 1 --peers ${python ? 'numpy' : 'none'} --json -`;
  let run;
  beforeAll(() => void (run = runSuite(flags.split(' '), { PATH })));

  test('has each kind through typed arrays and through a device', () => {
    expect(run).toMatchObject({ status: 0 });
    const { rows, seed } = JSON.parse(run.stdout);
    const onHost = KINDS.filter(({ op }) => OPERATIONS.get(op).onHost);
    expect([seed, rows.length]).toEqual([1, 2 * KINDS.length - onHost.length]);
  });

  test.skipIf(isMissing(Boolean(python), 'set HIPSORT_PYTHON to a Python with NumPy'))(
    'has a time of NumPy for each',
    () => {
      expect(JSON.parse(run.stdout).rows.filter(({ peers }) => !(peers.numpy > 0))).toEqual([]);
    },
  );
});
