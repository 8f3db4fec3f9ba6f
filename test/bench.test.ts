// `hipsort bench`, on small inputs. No test here looks at how long anything takes.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';

import { readNpy } from '../lib/cli/bench/npy.js';
import { verifyArgsort, verifyDraws, verifySums, verifyTopk } from '../lib/cli/bench/verify.js';
import { runCommand } from './support/child.js';
import { randomBits } from './support/data.js';
import { namedDevices, tooLarge } from './support/devices.js';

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
  test('it checks and times each operation, and writes JSON, a chart and changes', () => {
    const [json, svg] = [join(folder, 'run.json'), join(folder, 'run.svg')];
    const ops = ['topk', 'argsort', 'sort', 'sample', 'cumsum', 'sum', 'argmax', 'upload'];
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
    expect(report.rows[0]).toMatchObject({
      dtype: 'float32',
      rows: 3,
      width: 700,
      k: 50,
      data: 'normal',
      peers: { floor: expect.any(Number) },
    });
    expect(readFileSync(svg, 'utf8')).toMatch(/^<svg.*top-50 float32/s);

    for (const row of report.rows) row.us = row.minUs = 1e9;
    const compared = bench(
      '--device',
      id,
      '--shape',
      '3x700',
      '--op',
      'sort',
      '--compare',
      saved('old.json', JSON.stringify(report)),
    );
    expect(compared.stdout).toMatch(/faster/);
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
  [['--op', 'shuffle'], /--op takes topk/],
  [['--shape', '2x0'], /--shape takes ROWSxWIDTH/],
  [['--op', 'topk', '--ragged'], /--ragged needs --op argsort/],
  [['--op', 'topk,sample', '--dtype', 'int32'], /^hipsort bench: --op sample takes float32/],
  [['--json', 'docs'], /docs is a folder/],
  [['--svg', '-'], /--svg needs a file/],
  [['--shape', '9', '--k', '10'], /--k 10 is more than the width/],
  [['--input', 'missing.npy'], /missing\.npy/],
  [['--compare', 'package.json'], /package\.json/],
])('%j is refused', ([args, message]) => {
  expect(bench('--device', 'cpu', ...args)).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  });
});

test('a wrong result would stop a run', () => {
  const values = Float32Array.of(1, 9, 4);
  expect(() => verifyArgsort(values, 3, Int32Array.of(0, 1, 2))).toThrow(/out of order/);
  expect(() => verifyTopk(values, 3, { indices: Int32Array.of(2) }, true)).toThrow(/left out/);
  expect(() => verifyDraws(values, 3, Int32Array.of(2), 3, 0.9)).toThrow(/filtered out/);
  expect(() => verifySums(values, 3, Float32Array.of(1, 10, 15))).toThrow(/element 2/);
});

test('a float32 sum that overflows is no wrong result', () => {
  const masked = Float32Array.of(-3e38, -3e38);
  expect(() => verifySums(masked, 2, Float32Array.of(-Infinity))).not.toThrow();
  expect(() => verifySums(masked, 2, Float32Array.of(Infinity))).toThrow(/differs/);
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
