// Inspects a real HIP build. HIPSORT_AMD_BUILD names its folder, and HIPSORT_GPU_TARGETS its GPUs.
import { spawnSync } from 'node:child_process';
import { dirname, join } from 'node:path';

import { beforeAll, describe, expect, test } from 'vitest';

import { readBuild, readKernels, type Kernel } from './support/code-objects.js';
import { emptyVendorStages, missingKernels, problemsOfKernel } from './support/code-problems.js';
import { isHeldBackByLds } from './support/occupancy.js';
import { folderOf } from './support/scratch.js';
import { gpuFiles, kernelNames, shortName } from './support/sources.js';

const build = process.env.HIPSORT_AMD_BUILD ?? '';
const targets = process.env.HIPSORT_GPU_TARGETS?.match(/gfx\w+/g) ?? [];

describe.skipIf(!build)('a HIP build', () => {
  let compiler: string[];
  let kernels: Kernel[];

  function compile(...args: string[]): string {
    const { status, stderr } = spawnSync(compiler.at(0)!, [...compiler.slice(1), ...args]);
    return status === 0 ? '' : `failed: ${String(stderr)}`;
  }

  const compileAlone = (header: string): string =>
    compile(
      '--cuda-host-only',
      '-fsyntax-only',
      '-Wno-unused-command-line-argument',
      '-x',
      'hip',
      '-include',
      header,
      '/dev/null',
    );

  beforeAll(() => {
    ({ compiler, kernels } = readBuild(build));
  }, 300_000);

  test('has code for the targets that were asked for', () => {
    expect(new Set(kernels.map(({ target }) => target))).toEqual(new Set(targets));
  });

  test.for(targets)("%s has every kernel of ours, and the vendor's sorts", (target) => {
    expect(kernelNames()).toContain('lookUpKernel');
    expect(missingKernels(kernels, target, kernelNames())).toEqual([]);
    expect(emptyVendorStages(kernels, target)).toEqual([]);
  });

  test('no kernel is empty, spills, loads narrowly or takes too much LDS', () => {
    expect(kernels.flatMap(problemsOfKernel)).toEqual([]);
  });

  test.for(gpuFiles(/\.h$/))('%s compiles alone', (header) => {
    expect(compileAlone(header)).toBe('');
  });

  describe('the checks find', () => {
    test('a stub, a spill, narrow loads and too few waves', () => {
      const object = join(folderOf({}), 'bad.o');
      const source = join(import.meta.dirname, 'planted/bad_kernels.hip');
      expect(compile('-x', 'hip', '-c', source, '-o', object)).toBe('');
      const planted = readKernels(object, dirname(compiler.at(0)!));
      const problems = planted.flatMap(problemsOfKernel);
      const heldBack = planted
        .filter((kernel) => isHeldBackByLds(kernel, { threads: 256, launchBytes: 0 }))
        .map(({ name, target }) => `${target}: ${shortName(name)}`);
      const rdna = targets.filter((target) => target.startsWith('gfx1'));
      expect(heldBack.sort()).toEqual(rdna.map((target) => `${target}: crowdedKernel`).sort());
      for (const target of targets) {
        expect(problems).toContain(`${target}: stubKernel writes nothing`);
        expect(problems).toContain(`${target}: groupBestKernel has no 16-byte load`);
        expect(problems.join()).toContain(`${target}: spillingKernel spills`);
      }
    });

    test("a missing kernel, too much LDS, and a vendor's sort that is empty", () => {
      const fewer = kernels.filter(({ name }) => !name.includes('lookUpKernel'));
      expect(missingKernels(fewer, targets.at(0)!, kernelNames())).toEqual(['lookUpKernel']);
      expect(problemsOfKernel({ ...kernels.at(0)!, ldsBytes: 65_540 }).join()).toContain('LDS');
      const emptied = kernels.map((kernel) =>
        /onesweep.*unsigned short/.test(kernel.name) ? { ...kernel, codeBytes: 4 } : kernel,
      );
      expect(emptyVendorStages(emptied, targets.at(0)!)).toEqual([
        'onesweep_iteration of unsigned short',
      ]);
    });

    test('a header that leans on another', () => {
      const folder = folderOf({ 'leaning.h': 'hipcub::DoubleBuffer<int> buffer;' });
      expect(compileAlone(join(folder, 'leaning.h'))).toContain('hipcub');
    });
  });
});
