// The occupancy of the kernels in HIPSORT_AMD_BUILD, as HIPSORT_KERNEL_LOG saw them launched.
import { readFileSync } from 'node:fs';

import { beforeAll, describe, expect, test } from 'vitest';

import { readBuild, type Kernel } from './support/code-objects.js';
import { isOurs } from './support/code-problems.js';
import {
  instanceOf,
  isHeldBackByLds,
  largestBlocks,
  occupancyOf,
  type Block,
} from './support/occupancy.js';

const { HIPSORT_AMD_BUILD: build = '', HIPSORT_KERNEL_LOG: log = '' } = process.env;

/** Instances that LDS may hold under 8 waves, and why. */
const EXCUSED: [instances: RegExp, reason: string][] = [
  [
    /^(chooseSplitters|sortBuckets|sortTiles|mergeRuns)Kernel</,
    'They take about 110 bytes a thread, but the length of a row or segment decides their size, and whole blocks of some sizes leave 6 or 7 waves.',
  ],
];

describe.skipIf(!build || !log)('the kernels of a HIP build', () => {
  let launched: { instance: string; kernel: Kernel; block: Block }[];

  beforeAll(() => {
    const blocks = largestBlocks(readFileSync(log, 'utf8'));
    launched = readBuild(build)
      .kernels.filter(isOurs)
      .map((kernel) => {
        const instance = instanceOf(kernel.name);
        const block = blocks.get(instance);
        if (!block) throw new Error(`${log} has no launch of ${instance}`);
        return { instance, kernel, block };
      });
  }, 300_000);

  test('have enough waves, as far as LDS decides', () => {
    const lines = new Map<string, string>();
    for (const { instance, kernel, block } of launched) {
      const { waves, limit = 'full' } = occupancyOf(kernel, block);
      const cell = `${kernel.target} ${waves} (${limit})`.padEnd(24);
      lines.set(instance, cell + (lines.get(instance) ?? `${instance}, ${block.threads} threads`));
    }
    console.log(['Waves a SIMD, and what limits them:', ...lines.values()].join('\n'));

    const heldBack = launched
      .filter(({ kernel, block }) => isHeldBackByLds(kernel, block))
      .map(({ instance }) => instance)
      .filter((instance) => !EXCUSED.some(([instances]) => instances.test(instance)));
    expect(launched.length).toBeGreaterThan(0);
    expect(heldBack).toEqual([]);
  });
});

describe('occupancy', () => {
  test.for([
    ['gfx1100', 96, 0, 0, { waves: 16 }, false],
    ['gfx1100', 97, 0, 0, { waves: 12, limit: 'registers' }, false],
    ['gfx1030', 97, 0, 0, { waves: 9, limit: 'registers' }, false],
    ['gfx1100', 32, 32_768, 0, { waves: 8, limit: 'LDS' }, false],
    ['gfx1100', 32, 32_769, 0, { waves: 6, limit: 'LDS' }, true],
    ['gfx1151', 32, 9216, 36_864, { waves: 4, limit: 'LDS' }, true],
    ['gfx1100', 256, 32_769, 0, { waves: 5, limit: 'registers' }, false],
    ['gfx942', 64, 0, 0, { waves: 8 }, false],
    ['gfx942', 64, 32_768, 0, { waves: 2, limit: 'LDS' }, false],
  ] as const)(
    'of 256 threads on %s, with %i registers and %i + %i bytes of LDS',
    ([target, registers, ldsBytes, launchBytes, occupancy, heldBack]) => {
      const [kernel, block] = [
        { target, registers, ldsBytes },
        { threads: 256, launchBytes },
      ];
      expect(occupancyOf(kernel, block)).toEqual(occupancy);
      expect(isHeldBackByLds(kernel, block)).toBe(heldBack);
    },
  );

  test('is taken at the largest block, with its most LDS', () => {
    const launches = ['64\t9000', '256\t700', '256\t80', '128\t0'].map(
      (block) => `void hipsort::gpu::aKernel<B<int> >(Launch)\t${block}\n`,
    );
    expect([...largestBlocks(launches.join(''))]).toEqual([
      ['aKernel<B<int>>', { threads: 256, launchBytes: 700 }],
    ]);
  });
});
