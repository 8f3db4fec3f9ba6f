// `hipsort tune` times every kernel that is an alternative to another.
import { describe, expect, test, vi } from 'vitest';

import { withCrossovers } from '../../lib/cli/addon-calls.js';
import { timeAlgorithms } from '../../lib/cli/bench/sweep.js';
import { CHOICES } from '../../lib/cli/tune/choices.js';
import { Inputs } from '../../lib/cli/tune/inputs.js';
import { familyOf, kernelNames } from '../amd/support/sources.js';
import { gpus } from '../support/devices.js';
import { takeLaunches } from './controls.js';
import { simulated } from './simulated.js';

/** Tuning has no say over these. A kernel that another could replace needs a crossover instead. */
const NEVER_CHOSEN_BY_SPEED = [
  // Which of these run decides the order in which floats are added, and so their last bits.
  'joinChunksKernel',
  'logprobsKernel',
  'reduceEdgesKernel',
  'reduceRowsKernel',
  'reduceSpanKernel',
  'scanSpanKernel',
  'scoreRowsKernel',
  'stridedSumKernel',
  // Nothing else does their jobs.
  'acceptDraftsKernel',
  'applyMovesKernel',
  'applyRowOptionsKernel',
  'castKernel',
  'checkIndicesKernel',
  'compareKernel',
  'copyLogitsKernel',
  'drawRowChainKernel',
  'dryPenaltiesKernel',
  'fillMaskedKernel',
  'fillUpKernel',
  'gatherMaskKernel',
  'lookUpKernel',
  'makeMaskKernel',
  'orderWordsKernel',
  'packWordsKernel',
  'readOnceKernel',
  'repairMaskedResultKernel',
  'restoreMaskedKernel',
  'rowMomentsKernel',
  'splitLastTieKernel',
  'transposeKernel',
  'wideCosinesKernel',
];

describe.skipIf(!simulated)('hipsort tune', () => {
  const gpu = gpus[0];

  function launchesOf(run: () => Disposable): string[] {
    run()[Symbol.dispose]();
    using done = gpu.alloc('int32', [1]);
    done.downloadSync();
    return takeLaunches();
  }

  /** Of the last jobs for which the two sides launch something different. Three cover the key widths. */
  function launchesAround(name: string, inputs: Inputs): string[] {
    const differing: string[][] = [];
    for (const { run } of CHOICES[name](inputs).toReversed()) {
      const [below, from] = [Infinity, 0].map((size) =>
        withCrossovers(gpu, { [name]: size }, () => launchesOf(run)),
      );
      if (String(below) !== String(from)) differing.push([...below, ...from]);
      if (differing.length === 3) break;
    }
    expect(differing, `the jobs to which ${name} makes a difference`).not.toEqual([]);
    return differing.flat();
  }

  test('runs both sides of each crossover, and all kernels that have a rival', () => {
    gpu.addon.setComputeUnits(gpu.index, 2);
    takeLaunches();
    using inputs = new Inputs(gpu, 40_000);
    const names = Object.keys(gpu.addon.crossovers(gpu.index));
    const launches = names.flatMap((name) => launchesAround(name, inputs));

    // Emptying the caches would take far too long here.
    vi.spyOn(gpu, 'time').mockImplementation((run) => {
      run();
      return { medianUs: 1, minUs: 1, maxUs: 1 };
    });
    // These are among the shapes from which the costs are fitted.
    for (const [width, k] of [
      [96, 4],
      [24_576, 512],
      [6144, null],
    ] as const) {
      timeAlgorithms(inputs.array([1, width], 'normal', 'float64'), k);
    }
    launches.push(...launchesOf(() => gpu.alloc('int32', [1])));

    const launched = new Set(launches.map(familyOf));
    const missed = kernelNames().filter((name) => !launched.has(name));
    expect(missed.toSorted()).toEqual(NEVER_CHOSEN_BY_SPEED.toSorted());
  });
});
