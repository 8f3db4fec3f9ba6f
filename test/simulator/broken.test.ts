// The self-test and the doctor, on a simulated GPU that works and on ones that don't.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import type { DoctorReport } from '../../lib/cli/doctor/report.js';
import { folderOf } from '../amd/support/scratch.js';
import { familyOf, kernelNames } from '../amd/support/sources.js';
import { runModule } from '../support/child.js';
import { runDoctor } from '../support/doctor.js';
import { kernelsNotIn } from './kernel-instances.js';
import { simulated } from './simulated.js';

/** Only the doctor runs these. They need a sampler's state, a large input, or the benchmark. */
const BEYOND_THE_SELF_TEST = [
  'acceptDraftsKernel',
  'applyRowOptionsKernel',
  'checkIndicesKernel',
  'copyLogitsKernel',
  'dryPenaltiesKernel',
  'readOnceKernel',
];

describe.skipIf(!simulated)('the self-test', () => {
  // The least and the most compute units that the targets have.
  test.for(['20', '304'])('launches every kernel on %s compute units', (units) => {
    const log = join(folderOf({}), 'kernels');
    const env = { HIPSORT_SIMULATOR_LOG: log, HIPSORT_SIMULATOR_UNITS: units };
    expect(runModule(`hipsort.openDevice('hip');`, env)).toMatchObject({ status: 0 });
    const launched = readFileSync(log, 'utf8').trim().split('\n').map(familyOf);
    const missed = kernelNames().filter((name) => !launched.includes(name));
    expect(missed.toSorted()).toEqual(BEYOND_THE_SELF_TEST);
  });

  test.for([
    ['emptyKernels', '\\w+Select', true],
    ['emptySorts', 'radixSort', false],
  ] as const)('refuses a GPU with %s', ([fault, algorithm, hipcubHelps]) => {
    const { stdout, stderr } = runModule(
      `try { hipsort.openDevice('hip'); } catch (error) { console.log(error.code, error.message); }
       console.log(hipsort.openDevice().id);`,
      { HIPSORT_SIMULATOR_FAULT: fault, HIPSORT_DEVICE: '', CUDA_VISIBLE_DEVICES: '-1' },
    );
    expect(stdout).toMatch(
      new RegExp(`^ERR_DEVICE_UNAVAILABLE wrong answer.* ${algorithm}.*\\ncpu$`),
    );
    expect(stdout.includes('HIPSORT_ALGORITHM=hipcub')).toBe(hipcubHelps);
    expect(stderr).toMatch(/HIPSORT_GPU_UNUSED.*wrong answer/);
  });
});

describe.skipIf(!simulated)('the doctor', () => {
  test("runs every kernel but the benchmark's, and finds just the ones that are wrong", () => {
    const log = join(folderOf({}), 'kernels');
    const { status, stdout } = runDoctor(['--json'], {
      HIPSORT_SIMULATOR_FAULT: 'emptyWideSorts',
      HIPSORT_SIMULATOR_LOG: log,
      // The doctor also plans for this size on any GPU, so every GPU gets at least these kernels.
      HIPSORT_SIMULATOR_UNITS: '304',
    });
    const { passed, failures } = (JSON.parse(stdout) as DoctorReport).backends
      .at(0)!
      .devices.at(0)!;
    expect(failures.length).toBeGreaterThan(0);
    expect(passed).toBeGreaterThan(failures.length);
    expect(failures).toContainEqual(
      expect.stringMatching(/^radixSort, sort .* int64: wrong answer/),
    );
    // Other operations may pack their keys into 64 bits, but a forced algorithm keeps their width.
    const forced = failures.filter((failure) => /^\w+(Sort|Select),/.test(failure));
    for (const failure of forced) expect(failure).toMatch(/^(radix|segmented)Sort.* int64/);
    expect(status).toBe(1);
    expect(stdout).toContain('HIPSORT_ALGORITHM=hipcub');
    expect(stdout).toContain('ROCm 7.2 fails calls on every GPU');
    expect(kernelsNotIn(log).filter((name) => !name.startsWith('readOnceKernel'))).toEqual([]);
  });

  test.for([
    ['abort', 1, /FAILED opening the device: the process ended with SIGABRT .*memory access fault/],
    ['emptySorts', 1, /FAILED opening the device: wrong answer/],
    ['noCode', 0, /no code for this GPU.*HIPSORT_GPU_TARGETS=simulated .*ROCR_VISIBLE_DEVICES/],
    [
      'noCodeForFirst',
      0,
      /hip:0 .*no code for this GPU.*\n(.*\n)*.*hip:1 .*disabled by another GPU.* hide GPU 0 \(gfx1036\)/,
    ],
    ['noDevice', 0, /hip \(built against 7\.2, CUB level 2\.8, running on 7\.2\)\n {2}no GPU/],
  ] as const)('reports the fault %s, with status %i', ([fault, status, text]) => {
    expect(runDoctor([], { HIPSORT_SIMULATOR_FAULT: fault })).toMatchObject({
      status,
      stdout: expect.stringMatching(text),
    });
  });
});
