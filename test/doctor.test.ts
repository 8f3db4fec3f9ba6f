// The doctor on this machine. test/simulator/broken.test.ts has it meet broken GPUs.
import { describe, expect, test } from 'vitest';

import type { Report } from '../lib/cli/doctor/report.js';
import { listDevices } from '../lib/index.js';
import { folderOf } from './amd/support/scratch.js';
import { runNode } from './support/child.js';
import { runDoctor } from './support/doctor.js';

test('it checks every device, and gives a reason for every backend without one', () => {
  const { status, stdout } = runDoctor(['--json']);
  const { healthy, backends } = JSON.parse(stdout) as Report;
  const checked = backends.flatMap(({ devices }) => devices).filter(({ problem }) => !problem);
  expect(checked).toMatchObject(listDevices().map(({ id }) => ({ id, failures: [] })));
  expect(Math.min(...checked.map(({ passed }) => passed))).toBeGreaterThan(10);
  for (const { available, reason } of backends) expect(Boolean(reason)).toBe(!available);
  expect([status, healthy]).toEqual([0, true]);
});

test('it names addons that are missing or unloadable, and fails without the CPU', () => {
  const HIPSORT_BACKENDS_DIR = folderOf({ 'hip6/build/Release/hip6.node': 'not a library' });
  const { status, stdout } = runDoctor([], {
    HIPSORT_BACKENDS_DIR,
    HSA_OVERRIDE_GFX_VERSION: '11.0.0',
  });
  expect(stdout).toContain("HSA_OVERRIDE_GFX_VERSION='11.0.0'");
  expect(stdout).toMatch(/hip\n {2}no runtime: .*Install ROCm/);
  expect(stdout).toMatch(/cuda\n {2}not built: .*HIPSORT_BACKENDS=cuda/);
  expect(stdout).toMatch(/cpu\n .*npx hipsort build/);
  expect(status).toBe(1);
});

/** `files` maps the device files of a made-up machine to whether they can be opened. */
function explain(files: Record<string, boolean>, env: Record<string, string> = {}): string {
  const source = `
    import fs from 'node:fs';
    import { syncBuiltinESMExports } from 'node:module';
    import { explainNoGpu } from './dist/runtime/hardware.js';
    const files = ${JSON.stringify(files)};
    fs.existsSync = (path) => Object.keys(files).some((file) => file.startsWith(path));
    fs.readdirSync = () => Object.keys(files).map((file) => file.split('/').at(-1));
    fs.accessSync = (path) => { if (!files[path]) throw new Error('EACCES'); };
    syncBuiltinESMExports();
    process.env = ${JSON.stringify(env)};
    console.log(explainNoGpu('hip', 'no GPU'));`;
  return runNode(['--input-type=module', '-e', source]).stdout;
}

describe('when the runtime sees no GPU', () => {
  const open = { '/dev/kfd': true, '/dev/dri/renderD128': true, '/dev/dri/renderD129': false };

  test.for([
    [{}, {}, /^no GPU\. There is no \/dev\/kfd/],
    [{ ...open, '/dev/kfd': false }, {}, /^no permission: .*open \/dev\/kfd\. .*-aG render/],
    [{ ...open, '/dev/dri/renderD128': false }, {}, /^no permission: .*renderD128/],
    [open, { HIP_VISIBLE_DEVICES: '' }, /^hidden: .*HIP_VISIBLE_DEVICES=''\. Unset/],
    [{ '/dev/dxg': true }, {}, /^no GPU\. This is WSL2: .*HSA_ENABLE_DXG_DETECTION=1/],
    [open, {}, /^no GPU\. Check that this runtime supports/],
  ] as const)('%j and %j give %s', ([files, env, explanation]) => {
    expect(explain(files, env)).toMatch(explanation);
  });
});
