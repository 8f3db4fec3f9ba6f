// `hipsort bench`, on small inputs. No test here looks at how long anything takes.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';

import { OPS } from '../../lib/cli/bench/cases.js';
import { readNpy } from '../../lib/cli/bench/npy.js';
import { nameOf } from '../../lib/cli/bench/report.js';
import { runCommand } from '../support/child.js';
import { randomBits } from '../support/data.js';
import { namedDevices, tooLarge } from '../support/devices.js';

const folder = mkdtempSync(join(tmpdir(), 'hipsort-bench-test-'));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(name, bytes) {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
}

/** As numpy.save writes it. */
function npy(descr, shape, data, { fortran = 'False', version = 1 } = {}) {
  const prefix = Buffer.from(
    `\x93NUMPY${String.fromCharCode(version)}\0${version > 1 ? '\0\0\0\0' : '\0\0'}`,
    'latin1',
  );
  const text = `{'descr': ${descr}, 'fortran_order': ${fortran}, 'shape': ${shape}, }`;
  const header = `${text.padEnd(127 - prefix.length)}\n`;
  prefix.writeUInt16LE(header.length, 8);
  return Buffer.concat([
    prefix,
    Buffer.from(header),
    new Uint8Array(data.buffer, 0, data.byteLength),
  ]);
}

const bench = (...args) => runCommand(['bench', '--runs', '1', '--peers', 'none', ...args]);

describe.skipIf(tooLarge(2 ** 21)).each(namedDevices)('on %s', (id) => {
  test('it checks and times each operation, and writes JSON and a chart', () => {
    const [json, svg] = [join(folder, 'run.json'), join(folder, 'run.svg')];
    // Emptying the CPU's caches is slow, so it times most operations on typed arrays, below.
    const ops = id === 'cpu' ? ['topk', 'next', 'upload'] : OPS;
    const run = bench(
      '--device',
      id,
      '--shape',
      '3x700',
      '--op',
      ops.join(),
      '--json',
      json,
      '--svg',
      svg,
    );
    expect(run).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('| top-50 float32 3 × 700'),
    });
    const report = JSON.parse(readFileSync(json, 'utf8'));
    expect(report.rows.map(({ op }) => op)).toEqual(ops);
    expect(report.rows.find(({ op }) => op === 'topk')).toMatchObject({
      dtype: 'float32',
      rows: 3,
      width: 700,
      k: 50,
      data: 'normal',
      peers: { floor: expect.any(Number) },
    });
    expect(readFileSync(svg, 'utf8')).toMatch(/^<svg.*top-50 float32/s);
  });

  test("it takes the user's array, and its name stays text", () => {
    const [file, svg] = [
      saved('<a|b>.npy', npy("'<i2'", '(2, 60)', randomBits('int16', 120))),
      join(folder, 'own.svg'),
    ];
    const run = bench('--device', id, '--input', file, '--ragged', '--json', '-', '--svg', svg);
    expect(JSON.parse(run.stdout).rows).toMatchObject([
      { dtype: 'int16', rows: 2, width: 60 },
      { ragged: true },
    ]);
    expect(readFileSync(svg, 'utf8')).toContain('&#60;a|b&#62;.npy');
  });
});

test.for([
  [['--op', 'shuffle'], /--op takes .*topk.*shuffle/],
  [['--shape', '2x0'], /--shape takes ROWSxWIDTH/],
  [['--op', 'topk', '--ragged'], /--ragged needs --op argsort/],
  [['--op', 'topk,sample', '--dtype', 'int32'], /^hipsort bench: --op sample takes float32/],
  [['--json', 'docs'], /docs is a folder/],
  [['--svg', '-'], /--svg needs a file/],
  [['--shape', '9', '--k', '10'], /--k 10 is more than the width/],
  [['--fail-above', '1.2'], /--fail-above needs --compare/],
  [['--compare', 'old.json', '--fail-above', '20%'], /a ratio from 1 up/],
  [['--threads', '0'], /--threads takes whole numbers/],
  [['--match', 'no such job'], /no case for this device/],
  [['--input', 'missing.npy'], /missing\.npy/],
  [['--compare', 'package.json'], /package\.json/],
])('%j is refused', ([args, message]) => {
  expect(bench('--device', 'cpu', ...args)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
});

describe('on typed arrays', () => {
  test('it checks and times each operation', () => {
    const run = bench('--typed', '--shape', '3x700', '--op', OPS.join(), '--json', '-');
    expect(run).toMatchObject({ status: 0 });
    expect(JSON.parse(run.stdout).rows.map(({ op }) => op)).toEqual(OPS);
  });

  test('a case that fails costs the exit status, but not the others', () => {
    const run = bench(
      '--typed',
      '--shape',
      '9',
      '--op',
      'topkLarge,sum',
      '--k',
      '10',
      '--json',
      '-',
    );
    expect(run).toMatchObject({ status: 2, stderr: expect.stringMatching(/failed:\ntopkLarge/) });
    expect(JSON.parse(run.stdout).rows).toMatchObject([{ op: 'sum' }]);
  });

  test('JavaScript is timed, and the settings are recorded', () => {
    const run = bench(
      ...'--typed --op sum --shape 5000 --peers javascript --threads 3 --json -'.split(' '),
    );
    const { rows, date, ...settings } = JSON.parse(run.stdout);
    expect(settings).toMatchObject({
      threads: 3,
      runs: 1,
      versions: { node: process.versions.node },
    });
    expect(Date.now() - Date.parse(date)).toBeLessThan(600_000);
    expect(rows).toMatchObject([
      { peers: { floor: expect.any(Number), javascript: expect.any(Number) } },
    ]);
  });

  test('with no shape it takes the usual ones that are wide enough', () => {
    const { rows } = JSON.parse(bench(...'--typed --op topk --k 2000 --json -'.split(' ')).stdout);
    expect(rows.map((row) => [row.rows, row.width])).toEqual([
      [1, 151_936],
      [64, 151_936],
    ]);
  });

  test('a repeated flag adds to its list, and commas in a number get a note', () => {
    const run = bench(
      '--typed',
      '--op',
      'topk',
      '--op',
      'sort',
      '--shape',
      '1,936',
      '--k',
      '1',
      '--json',
      '-',
    );
    expect(JSON.parse(run.stdout).rows.map(({ op, width }) => `${op} ${width}`)).toEqual([
      'topk 1',
      'sort 1',
      'topk 936',
      'sort 936',
    ]);
    expect(run.stderr).toContain('write "1936"');
  });
});

describe('--compare', () => {
  const RELEASED = 'test/release/bench.json';
  const released = JSON.parse(readFileSync(RELEASED, 'utf8'));
  const [first] = released.rows;
  const reportOf = (name, ...rows) => saved(name, JSON.stringify({ ...released, rows }));
  const taking = (minUs, us, maxUs) => ({ ...first, minUs, us, maxUs });

  test('opens a file that version 0.1.0 wrote, and knows its cases', () => {
    const slowed = released.rows.map((row) => ({ ...row, us: 1e9, minUs: 1e9 }));
    const flags = '--device cpu --shape 3x700 --op topk,sample,upload';
    const { stdout } = bench(...flags.split(' '), '--compare', reportOf('slowed.json', ...slowed));
    expect(stdout).toContain('3 of the 3 cases in both runs changed');
    expect(bench('--from', RELEASED, '--compare', RELEASED).stdout).toMatch(
      /\| top-50 float32 3 × 700.*No change beyond noise, in the 8 cases/s,
    );
  });

  test("and one from that version's benchmark of typed arrays", () => {
    const { stdout } = bench(
      '--typed',
      '--op',
      'argsort,sort',
      '--shape',
      '100',
      '--compare',
      'test/release/bench-cpu.json',
    );
    expect(stdout).toMatch(/ the 2 cases /);
  });

  test('and one with versions, targets and jobs that only the suite has', () => {
    const file = 'test/release/bench-suite.json';
    expect(bench('--from', file).stdout).toMatch(/\| top-10 float32 1 × 100, typed.*\| import/s);
    const { stdout } = bench(...'--typed --op argsort,sort --shape 100 --compare'.split(' '), file);
    expect(stdout).toMatch(/ the 2 cases /);
  });

  test.for([
    ['within its spread', taking(100, 150, 200), '1.1', 0, /No change/],
    ['slower', taking(190, 200, 210), '1.5', 1, /2.00× slower.*FAILED/s],
    ['slower, but below the limit', taking(190, 200, 210), '2.5', 0, /2.00× slower/],
    ['faster, but for one run', taking(30, 40, 5000), '1', 0, /2.50× faster/],
    ['faster', taking(45, 50, 55), '1', 0, /2.00× faster/],
    ['in one run only', { ...first, width: 701 }, '9', 1, /no case in common/],
  ])('a case that is %s', ([, now, limit, status, text]) => {
    const [before, after] = [
      reportOf('before.json', taking(95, 100, 110)),
      reportOf('after.json', now),
    ];
    expect(bench('--from', after, '--compare', before, '--fail-above', limit)).toMatchObject({
      status,
      stdout: expect.stringMatching(text),
    });
  });
});

describe('saved runs', () => {
  const usual = { dtype: 'float32', sorted: true, data: 'normal', us: 10 };
  const token = { ...usual, op: 'sample', rows: 1, width: 151_936, k: 50 };
  const experts = { ...usual, op: 'topk', rows: 65_536, width: 256, k: 8 };
  const runOf = (name, device, ...rows) => saved(name, JSON.stringify({ device, rows }));
  const first = runOf('first.json', 'Big <GPU> (hip:0, gfx1100)', token, { ...token, k: 3 });
  const second = runOf(
    'second.json',
    'Big <GPU> (hip:0, gfx1100)',
    { ...token, peers: { torch: 85 } },
    experts,
  );

  test('of one machine join, and the later has the say', () => {
    const { rows } = JSON.parse(bench('--from', first, '--from', second, '--json', '-').stdout);
    expect(rows).toMatchObject([{ k: 50, peers: { torch: 85 } }, { k: 3 }, { op: 'topk' }]);
  });

  test('keep a failure until a later one has its case', () => {
    const failures = [token, experts].map((given) => `${nameOf(given)}: wrong`);
    const device = 'Big <GPU> (hip:0, gfx1100)';
    const failed = saved('failed.json', JSON.stringify({ device, rows: [], failures }));
    const report = JSON.parse(bench('--from', failed, '--from', first, '--json', '-').stdout);
    expect(report.failures).toEqual(failures.slice(1));
    expect(bench('--from', failed, '--from', second)).toMatchObject({ status: 0 });
  });
});

describe('.npy files', () => {
  const read = (bytes) => readNpy(saved('array.npy', bytes));
  const six = Int16Array.of(1, 2, 3, 4, 5, 6);

  test.for(
    Object.entries({
      '<f2': 'float16',
      '<f4': 'float32',
      '<f8': 'float64',
      '|i1': 'int8',
      '|u1': 'uint8',
      '<i2': 'int16',
      '<u2': 'uint16',
      '<i4': 'int32',
      '<u4': 'uint32',
      '<i8': 'int64',
      '<u8': 'uint64',
    }),
  )('%s is %s', ([descr, dtype]) => {
    const data = randomBits(dtype, 6).slice();
    expect(read(npy(`'${descr}'`, '(2, 3)', data))).toEqual({ dtype, shape: [2, 3], data });
  });

  test('big-endian, Fortran order and format 2 give the same array', () => {
    for (const bytes of [
      npy(
        "'>i2'",
        '(2, 3)',
        six.map((n) => n << 8),
      ),
      npy("'<i2'", '(2, 3)', Int16Array.of(1, 4, 2, 5, 3, 6), { fortran: 'True' }),
      npy("'<i2'", '(2, 3)', six, { version: 2 }),
    ]) {
      expect(read(bytes).data).toEqual(six);
    }
  });

  test.for([
    [npy("'<i2'", '(7,)', six), /truncated/],
    [npy("'<c8'", '(1,)', six), /<c8/],
    [npy("'|O'", '(1,)', six), /\|O/],
    [Buffer.from('1,2,3\n4,5,6\n'), /npy/],
  ])('file %# is refused by cause', ([bytes, message]) => {
    expect(() => read(bytes)).toThrow(message);
  });

  test('any damage gives a whole array, or a message that names the file', () => {
    const whole = npy("'<i2'", '(2, 3)', six);
    const edit = fc.tuple(
      fc.nat(75),
      fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from("09(),'- "))),
    );
    const property = fc.property(
      fc.array(edit, { maxLength: 3 }),
      fc.nat(4 * whole.length),
      (edits, length) => {
        const bytes = Buffer.from(whole.subarray(0, length));
        for (const [at, byte] of edits) bytes[at] = byte;
        let outcome;
        try {
          const { shape, data } = read(bytes);
          outcome = data.length === shape.reduce((a, b) => a * b, 1);
        } catch (error) {
          outcome = error.message.includes('array.npy') || error;
        }
        expect(outcome).toBe(true);
      },
    );
    fc.assert(property, { seed: 8, numRuns: 3000 });
  });
});
