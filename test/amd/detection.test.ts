// How the build finds ROCm and picks its GPUs, tried on made-up installations.
import { spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { root, runNode } from '../support/child.js';
import { folderOf } from './support/scratch.js';

const printing = (text: string): string => `#!/bin/sh\necho '${text}'`;

function rocm(version: string, more: Record<string, string> = {}): string {
  const [major, minor] = version.split('.');
  return folderOf({
    'include/hip/hip_version.h': `#define HIP_VERSION_MAJOR ${major}\n#define HIP_VERSION_MINOR ${minor}\n`,
    'include/hipcub/hipcub_version.hpp': '#define HIPCUB_VERSION_MAJOR 4\n',
    'include/rocprim/rocprim_version.hpp': '',
    'bin/rocm_agent_enumerator': printing('gfx000'),
    ...more,
  });
}

/** What the build would use, or its complaint. `places` stands for /opt/rocm and /usr. */
function detect(env: Record<string, string>, places: string[] = ['/nowhere']): string {
  const folder = folderOf({
    'detect.cmake': `cmake_minimum_required(VERSION 3.22)
      include(${root}native/gpu/vendor/rocm/locate.cmake)
      include(${root}native/gpu/vendor/rocm/targets.cmake)
      message("\${rocm_version} \${hip_targets} \${libhipcxx_include}")
      if(DEFINED ENV{SHOW_HIPCUB})
        message("\${hipcub_include}")
      endif()`,
    'rocm-sdk': env.PIP_SAYS
      ? `${printing(env.PIP_SAYS)} >&2; exit 1`
      : printing(env.PIP_SDK ?? ''),
  });
  const { stderr } = spawnSync(
    'cmake',
    [`-DHIPSORT_ROCM_PLACES=${places.join(';')}`, '-P', join(folder, 'detect.cmake')],
    { encoding: 'utf8', env: { PATH: `${folder}:${process.env.PATH}`, ...env } },
  );
  return stderr.replaceAll(/\s+/g, ' ').trim();
}

describe.skipIf(process.platform !== 'linux')('finding ROCm', () => {
  test("ROCM_PATH comes first, then pip's SDK, then the usual places in turn", () => {
    const places = ['/nowhere', rocm('7.0'), rocm('6.4')];
    const PIP_SDK = rocm('7.10');
    expect(detect({ ROCM_PATH: rocm('7.2'), PIP_SDK }, places)).toMatch(/^7\.2 /);
    expect(detect({ PIP_SDK }, places)).toMatch(/^7\.10 /);
    expect(detect({}, places)).toMatch(/^7\.0 /);
  });

  test('a missing, old or partial one is named, with the cure', () => {
    expect(detect({})).toMatch(/needs ROCm 6\.4 or later.*\/nowhere.*ROCM_PATH/);
    expect(detect({ ROCM_PATH: '/typo' }, [rocm('7.2')])).toMatch(/no include.* in \/typo\./);
    expect(detect({ ROCM_PATH: rocm('5.7') })).toMatch(/needs ROCm 6\.4 or later.* has 5\.7/);
    const withoutHipcub = folderOf({
      'include/hip/hip_version.h': 'HIP_VERSION_MAJOR 7 HIP_VERSION_MINOR 2',
    });
    expect(detect({ ROCM_PATH: withoutHipcub })).toMatch(/Install hipcub-dev.*amdrocm-hipccl-dev/);
  });

  test('of several versions side by side, the newest is taken', () => {
    const opt = folderOf({});
    for (const version of ['7.2', '7.10', '6.4'])
      symlinkSync(rocm(version), join(opt, `rocm-${version}.0`));
    expect(detect({}, [join(opt, 'rocm-*')])).toMatch(/^7\.10 /);
  });

  test("pip's own hint is passed on", () => {
    expect(detect({ PIP_SAYS: 'Could not load the devel package' })).toMatch(
      /needs rocm\[devel\], and rocm-sdk said: Could not load the devel package/,
    );
  });

  test('headers in include/hipccl need no links at their old place', () => {
    const ROCM_PATH = folderOf({
      'include/hip/hip_version.h': 'HIP_VERSION_MAJOR 7 HIP_VERSION_MINOR 14',
      'include/hipccl/hipcub/hipcub_version.hpp': '#define HIPCUB_VERSION_MAJOR 5\n',
      'include/hipccl/rocprim/rocprim_version.hpp': '',
      'include/hipccl/cuda/std/limits': '',
    });
    expect(detect({ ROCM_PATH, HIPSORT_GPU_TARGETS: 'gfx942', SHOW_HIPCUB: '1' })).toMatch(
      RegExp(`^7.14 gfx942( ${ROCM_PATH}/include/hipccl/?){2}$`),
    );
  });

  test.for(['HIPCUB_VERSION_MAJOR 5', 'HIPCUB_CCCL_VERSION_MAJOR 3'])(
    '%s needs libhipcxx',
    (macro) => {
      const hipcub = { 'include/hipcub/hipcub_version.hpp': `#define ${macro}\n` };
      expect(detect({ ROCM_PATH: rocm('7.14', hipcub) })).toMatch(/needs libhipcxx/);
      const ROCM_PATH = rocm('7.14', { ...hipcub, 'include/libhipcxx/cuda/std/limits': '' });
      expect(detect({ ROCM_PATH })).toContain(`${ROCM_PATH}/include/libhipcxx`);
    },
  );

  test('a failed build prints the one message and nothing else', () => {
    const script = `import { buildAddon } from './scripts/build-addon.js';
      try { buildAddon('hip', '${folderOf({})}'); } catch (error) { console.log(error.message); }`;
    const { stdout } = runNode(['--input-type=module', '-e', script], { ROCM_PATH: '/typo' });
    expect(stdout).toMatch(/^The HIP backend needs ROCm 6\.4 [^\n]* to its folder\.$/);
  });
});

describe.skipIf(process.platform !== 'linux')('picking GPUs', () => {
  const listing = 'gfx000\ngfx1100\ngfx11-generic\ngfx1100\ngfx90c';
  const withGpus = (env: Record<string, string>): string =>
    detect({ ROCM_PATH: rocm('7.2', { 'bin/rocm_agent_enumerator': printing(listing) }), ...env });

  test.for([
    [{}, 'gfx1100;gfx90c'],
    [{ HIPSORT_GPU_TARGETS: 'sm_90' }, 'gfx1100;gfx90c'],
    [{ HIPSORT_GPU_TARGETS: 'gfx942:xnack-, sm_90;gfx1151' }, 'gfx942:xnack-;gfx1151'],
    [{ HSA_OVERRIDE_GFX_VERSION: '10.3.0' }, 'gfx1030'],
    [{ HSA_OVERRIDE_GFX_VERSION: '9.0.10' }, 'gfx90a'],
  ] as const)('%o gives %s', ([env, targets]) => {
    expect(withGpus(env)).toBe(`7.2 ${targets}`);
  });

  test('a machine without one gets the usual three, and a release the iGPUs too', () => {
    expect(detect({ ROCM_PATH: rocm('7.2') })).toBe('7.2 gfx1100;gfx1151;gfx942');
    expect(withGpus({ HIPSORT_GPU_TARGETS: 'release' })).toMatch(/gfx942.*gfx1201.*gfx1036/);
  });

  test('on WSL2, where only the runtime sees the GPU, rocminfo is asked', () => {
    const rocminfo = `#!/bin/sh\n[ "$HSA_ENABLE_DXG_DETECTION" = 1 ] && echo '  Name: gfx1201'`;
    expect(detect({ ROCM_PATH: rocm('7.2', { 'bin/rocminfo': rocminfo }) })).toBe('7.2 gfx1201');
  });

  test('generic and misspelt targets are refused', () => {
    expect(withGpus({ HIPSORT_GPU_TARGETS: 'gfx11-generic' })).toMatch(/generic.*do nothing/);
    expect(withGpus({ HIPSORT_GPU_TARGETS: 'navi31' })).toMatch(/but has 'navi31'/);
  });
});
