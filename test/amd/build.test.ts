// Inspects a real HIP build. HIPSORT_AMD_BUILD names its folder, and HIPSORT_GPU_TARGETS its GPUs.
import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';

import { beforeAll, describe, expect, test } from 'vitest';

import { readKernels, type Kernel } from './support/code-objects.js';
import { emptyVendorStages, missingKernels, problemsOfKernel } from './support/code-problems.js';
import { folderOf } from './support/scratch.js';
import { gpuFiles, kernelNames } from './support/sources.js';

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
    const commands = JSON.parse(readFileSync(join(build, 'compile_commands.json'), 'utf8')) as {
      file: string;
      command: string;
    }[];
    const { command } = commands.find(({ file }) => file.endsWith('.hip'))!;
    compiler = command.slice(0, command.indexOf(' -o ')).split(/ +/);
    const addon = readdirSync(join(build, 'Release')).find((name) => name.endsWith('.node'))!;
    kernels = readKernels(resolve(build, 'Release', addon), dirname(compiler.at(0)!));
  }, 300_000);

  test('has code for the targets that were asked for', () => {
    expect(new Set(kernels.map(({ target }) => target))).toEqual(new Set(targets));
  });

  test.for(targets)("%s has every kernel of ours, and the vendor's sorts", (target) => {
    expect(kernelNames()).toContain('gatherKernel');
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
    test('a stub, a spill and narrow loads', () => {
      const object = join(folderOf({}), 'bad.o');
      const source = join(import.meta.dirname, 'planted/bad_kernels.hip');
      expect(compile('-x', 'hip', '-c', source, '-o', object)).toBe('');
      const problems = readKernels(object, dirname(compiler.at(0)!)).flatMap(problemsOfKernel);
      for (const target of targets) {
        expect(problems).toContain(`${target}: stubKernel writes nothing`);
        expect(problems).toContain(`${target}: groupBestKernel has no 16-byte load`);
        expect(problems.join()).toContain(`${target}: spillingKernel spills`);
      }
    });

    test("a missing kernel, too much LDS, and a vendor's sort that is empty", () => {
      const fewer = kernels.filter(({ name }) => !name.includes('gatherKernel'));
      expect(missingKernels(fewer, targets.at(0)!, kernelNames())).toEqual(['gatherKernel']);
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
