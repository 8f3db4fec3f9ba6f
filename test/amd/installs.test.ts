// The prebuilds find ROCm in made-up installations around the real runtimes, 6.4 and 7.2.
// HIPSORT_AMD_SYSTEM names the system of setup-7.sh. This needs root, and both ROCm builds.
import { spawnSync } from 'node:child_process';
import { cpSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { root } from '../support/child.js';
import { folderOf } from './support/scratch.js';

const system = process.env.HIPSORT_AMD_SYSTEM;
const runtimeOf = (major: number): string =>
  realpathSync(`${system}/usr/lib/x86_64-linux-gnu/libamdhip64.so.${major}`);

const BACKENDS = [
  'backends/cpu',
  ...[6, 7].map((at) => `build/prebuilds/hip${at}/backends/hip${at}`),
];

const PROGRAM = `
  import { readFileSync } from 'node:fs';
  import { backendStatus, openDevice } from 'hipsort';
  const [{ reason, versions }] = backendStatus();
  openDevice();
  const loaded = new Set(readFileSync('/proc/self/maps', 'utf8').match(/\\S+libamdhip64\\S+/g));
  console.log(JSON.stringify({ reason, ...versions, loaded: [...loaded].join() }));`;

/**
 * What a program finds on a machine whose only ROCm is in /opt. `runtimes` maps folders there to
 * major versions. The mounts are private to the program.
 */
function survey(runtimes: Record<string, number>, { env = [], files = {}, wsl = false } = {}) {
  const opt = folderOf({ 'dev/null': '', 'dev/urandom': '', 'dev/dxg': '', ...files });
  for (const [folder, major] of Object.entries(runtimes))
    cpSync(runtimeOf(major), join(opt, folder, `libamdhip64.so.${major}`));
  for (const folder of BACKENDS)
    cpSync(join(root, folder), join(opt, 'backends', basename(folder)), { recursive: true });

  const mounts = [6, 7].map((major) => ['/dev/null', runtimeOf(major)]);
  mounts.push([opt, `${system}/opt`]);
  if (wsl) {
    mounts.push(['/dev/null', `${opt}/dev/null`], ['/dev/urandom', `${opt}/dev/urandom`]);
    mounts.push([`${opt}/dev`, '/dev']);
  }
  const script = `${mounts.map(([from, to]) => `mount --rbind '${from}' '${to}'`).join(';')}; exec "$@"`;
  const inSystem = ['scripts/rocm/with-7.sh', 'env', 'HIPSORT_BACKENDS_DIR=/opt/backends', ...env];
  const { status, stdout, stderr } = spawnSync(
    'unshare',
    [
      '--mount',
      'sh',
      '-ec',
      script,
      '-',
      ...inSystem,
      'node',
      '--input-type=module',
      '-e',
      PROGRAM,
    ],
    { cwd: root, encoding: 'utf8' },
  );
  expect({ status, stderr }).toMatchObject({ status: 0 });
  return { ...JSON.parse(stdout), stderr };
}

const PIP_SDK = 'venv/lib/python3.12/site-packages/_rocm_sdk_core/lib';
const inVenv = {
  files: { 'venv/bin/rocm-sdk': '' },
  env: ['PATH=/opt/venv/bin:/usr/local/bin:/usr/bin'],
};

describe.skipIf(!system)('with no help from the dynamic loader', () => {
  test.for([
    ['/opt/rocm', { 'rocm/lib': 7, 'rocm-7.9.0/lib': 7 }, {}, 'rocm/lib'],
    ['an older ROCm in /opt/rocm', { 'rocm/lib': 6 }, {}, 'rocm/lib'],
    ['/opt/rocm/core', { 'rocm/core/lib': 7 }, {}, 'rocm/core/lib'],
    [
      'the newest of several lean installs',
      { 'rocm/core-7.14/lib': 6, 'rocm/core-10.0/lib': 7, 'rocm-7.2.0/lib': 7 },
      {},
      'rocm/core-10.0/lib',
    ],
    ['the newest version', { 'rocm-7.2.0/lib': 7, 'rocm-7.10.0/lib': 7 }, {}, 'rocm-7.10.0/lib'],
    ["pip's SDK, before /opt/rocm", { [PIP_SDK]: 7, 'rocm/lib': 7 }, inVenv, PIP_SDK],
    [
      'ROCM_PATH, before all those',
      { 'mine/lib': 6, [PIP_SDK]: 7, 'rocm/lib': 7 },
      { ...inVenv, env: [...inVenv.env, 'ROCM_PATH=/opt/mine'] },
      'mine/lib',
    ],
    [
      'LD_LIBRARY_PATH, before ROCM_PATH',
      { 'mine/lib': 7, 'listed/lib': 6 },
      { env: ['ROCM_PATH=/opt/mine', 'LD_LIBRARY_PATH=/opt/listed/lib'] },
      'listed/lib',
    ],
    [
      'the next one, after one that is broken',
      { 'rocm-6.4.0/lib': 6 },
      { files: { 'rocm/lib/libamdhip64.so.7': 'damaged' } },
      'rocm-6.4.0/lib',
    ],
  ])('a prebuild finds %s', ([, runtimes, machine, folder]) => {
    const version = { 6: '6.4', 7: '7.2' }[runtimes[folder]];
    expect(survey(runtimes, machine)).toMatchObject({
      loaded: `/opt/${folder}/libamdhip64.so.${runtimes[folder]}`,
      built: version,
      runtime: version,
      reason: expect.stringMatching(/^no GPU: the HIP runtime loaded/),
    });
  });

  test('a wrong ROCM_PATH is named, and a failed build does not hide the cure', () => {
    const files = { 'backends/hip-build.log': 'error: no compiler' };
    expect(survey({ 'rocm/lib': 7 }, { env: ['ROCM_PATH=/typo'], files }).reason).toMatch(
      /^no runtime: .*set ROCM_PATH to its folder if that is not \/typo\..*error: no compiler/,
    );
  });

  test('a ROCm that no addon is for is named', () => {
    expect(survey({}, { files: { 'rocm/lib/libamdhip64.so.5': '' } }).reason).toContain(
      '/opt/rocm/lib/libamdhip64.so.5 needs a hip5 addon',
    );
  });

  test("on WSL2, 'auto' warns of the GPU that it can't use, with the cure there", () => {
    const { reason, stderr } = survey({ 'rocm/lib': 7 }, { wsl: true });
    expect(reason).toMatch(/This is WSL2: .*HSA_ENABLE_DXG_DETECTION=1.*driver in Windows/);
    expect(stderr).toContain('HIPSORT_GPU_UNUSED');
    expect(survey({ 'rocm/lib': 7 }).stderr).not.toContain('HIPSORT_GPU_UNUSED');
  });
});
