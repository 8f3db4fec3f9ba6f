// The project's own suite, after `tsc -p bench`. No test here looks at how long anything takes.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { afterAll, describe, expect, test } from 'vitest';

import { EXTRAS } from '../../bench/extras.js';
import { HEADLINES } from '../../bench/headlines.js';
import { SUITE, SUITE_OPS } from '../../bench/suite.js';
import { faster, within } from '../../bench/targets.js';
import { nameOf } from '../../lib/cli/bench/report.js';
import { OPERATIONS } from '../../lib/verify/index.js';
import { root, runSuite } from '../support/child.js';

const folder = mkdtempSync(join(tmpdir(), 'hipsort-suite-test-'));
afterAll(() => rmSync(folder, { recursive: true }));

const bench = (...args) => runSuite(['--runs', '1', '--peers', 'none', ...args]);

test('every operation has a job', () => {
  expect(SUITE_OPS.toSorted()).toEqual([...OPERATIONS.keys(), ...EXTRAS.keys()].toSorted());
});

test('every headline is a job of the suite', () => {
  expect(SUITE.map(nameOf)).toEqual(expect.arrayContaining(HEADLINES.map(({ name }) => name)));
});

test('a target is met, missed, or not measured without its peer', () => {
  const row = { us: 10, peers: { cub: 25 } };
  const targets = [faster(2, 'cub'), faster(3, 'cub'), within(0.3, 'cub'), faster(1, 'torch')];
  expect(targets.map((target) => target.judge(row))).toMatchObject([
    { measured: '2.50×', met: true },
    { met: false },
    { measured: '0.40×', met: false },
    { met: null },
  ]);
});

test('a job is timed beside the peers that it names, and must be no slower than the release', () => {
  const { stdout } = bench(
    '--typed',
    '--match',
    'top-10 float32 1 × 100,',
    '--peers',
    'javascript',
    '--release',
    root,
    '--json',
    '-',
  );
  const time = expect.any(Number);
  expect(JSON.parse(stdout).rows).toMatchObject([
    {
      peers: { floor: time, javascript: time, 'a sort of a copy': time, release: time },
      targets: [{ target: expect.stringContaining('release'), met: expect.any(Boolean) }],
    },
  ]);
});

test('a job is judged by its neighbour', () => {
  expect(bench('--typed', '--match', 'sample k=257').stdout).toMatch(
    /k = 256 .* of 1 targets are met/s,
  );
});

describe('the chart of headlines', () => {
  const [token, , experts, , , , , , table] = HEADLINES.map(({ name }) => ({
    ...SUITE.find((given) => nameOf(given) === name),
    us: 10,
  }));
  function runOf(name, device, ...rows) {
    writeFileSync(join(folder, name), JSON.stringify({ device, rows }));
    return join(folder, name);
  }
  const onGpu = runOf(
    'gpu.json',
    'Big <GPU> (hip:0, gfx1100)',
    { ...token, peers: { torch: 85 } },
    experts,
  );
  const onCpu = runOf('cpu.json', 'Small CPU (cpu, avx2)', { ...table, peers: { duckdb: 5 } });

  test('is all that two machines share', () => {
    const [svg, both] = [join(folder, 'headlines.svg'), ['--from', onGpu, '--from', onCpu]];
    expect(bench(...both, '--headlines', '--svg', svg)).toMatchObject({ status: 0 });
    const texts = [
      ['Big &#60;GPU&#62;, with the data already on it'],
      [HEADLINES[0].title, 'hipsort 10 µs', 'PyTorch 85 µs', '8.5× faster'],
      [HEADLINES[2].title, 'hipsort 10 µs'],
      ['Small CPU'],
      [HEADLINES[8].title, 'hipsort 10 µs', 'DuckDB 5 µs', '2× slower'],
    ];
    expect(readFileSync(svg, 'utf8').match(/(?<=>)[^<\n]+/g)).toEqual(texts.flat());
    expect(bench(...both, '--json', '-')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/differ in device/),
    });
  });
});
