import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';

import { withCrossovers } from '../../lib/cli/addon-calls.js';
import { CHOICES } from '../../lib/cli/tune/choices.js';
import { fitCrossover } from '../../lib/cli/tune/crossovers.js';
import { fitCosts } from '../../lib/cli/tune/fit.js';
import { Inputs } from '../../lib/cli/tune/inputs.js';
import { DeviceArray, topk } from '../../lib/index.js';
import {
  BUILT_IN_TUNING,
  loadTuning,
  setTuning,
  storeTuning,
  tuningOf,
} from '../../lib/runtime/stored-tuning.js';
import { expectArgsort, expectSameBits, expectTopk, placeOn } from '../support/check.js';
import { runCommand } from '../support/child.js';
import { randomBits, range } from '../support/data.js';
import { gpus, underSlowTool } from '../support/devices.js';

let cache;
beforeEach(() => {
  cache = mkdtempSync(join(tmpdir(), 'hipsort-cache-'));
  vi.stubEnv('XDG_CACHE_HOME', cache);
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(cache, { recursive: true });
  for (const gpu of gpus) {
    setTuning(gpu, BUILT_IN_TUNING);
    gpu.addon.setComputeUnits(gpu.index, 0);
  }
});

function downloaded(run) {
  using result = run();
  const arrays = result instanceof DeviceArray ? [result] : Object.values(result);
  return arrays.filter((x) => x instanceof DeviceArray).map((x) => x.downloadSync());
}

test('the fit finds the costs that made the times, and keeps one that none involves', () => {
  const contests = range(40).map((i) => {
    const work = 1.3 ** i;
    return [
      { factors: Float64Array.of(1, work, 0, 0, 0), ns: 4000 + 3 * work },
      { factors: Float64Array.of(0, 0, 1, work, 0), ns: 9000 + 0.5 * work },
    ];
  });
  const costs = fitCosts(contests, Float64Array.of(1e6, 0, 1, 900, 7));
  expect([...costs]).toEqual([4000, 3, 9000, 0.5, 7].map((cost) => expect.closeTo(cost, 3)));
});

describe('a crossover', () => {
  const duelsOf = (fromUs, weight = 1) =>
    range(20).map((i) => ({ size: 2 ** i, weight, belowUs: 2 ** i, fromUs: fromUs(2 ** i) }));

  test('moves to where the times cross, from either side', () => {
    const duels = duelsOf((size) => 350 + size / 2);
    for (const before of [0, 30, 50_000, 1e9]) {
      expect(fitCrossover(duels, before).after).toBeCloseTo(Math.sqrt(512 * 1024));
    }
    expect(fitCrossover(duels, 1500).gain).toBeCloseTo(1024 / 862);
  });

  test('stays without a clear gain, and goes no further than was timed', () => {
    expect(fitCrossover([], 30)).toEqual({ after: 30, gain: undefined });
    expect(
      fitCrossover(
        duelsOf((size) => size * 0.98),
        30,
      ).after,
    ).toBe(30);
    expect(
      fitCrossover(
        duelsOf((size) => size / 2),
        30,
      ).after,
    ).toBe(1);
    expect(
      fitCrossover(
        duelsOf((size) => size * 2),
        30,
      ).after,
    ).toBeCloseTo(2 ** 19.5);
    expect(
      fitCrossover(
        duelsOf((size) => size * 2),
        1e9,
      ).after,
    ).toBe(1e9);
  });

  test('waits longer for a gamble that seldom wins', () => {
    const afterAt = (share) =>
      fitCrossover(
        [...duelsOf((size) => 100 + size / 4, share), ...duelsOf((size) => 100 + size, 1 - share)],
        0,
      ).after;
    expect(afterAt(0.9)).toBeLessThan(256);
    expect(afterAt(0.1)).toBeGreaterThan(512);
  });
});

test('the CPU is refused', () => {
  expect(runCommand(['tune', '--device', 'cpu'])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/needs no tuning/),
  });
});

describe.skipIf(gpus.length === 0)('on a GPU', () => {
  const gpu = gpus[0];
  const costs = () => gpu.addon.costs(gpu.index);
  const wrongCosts = () => costs().map((cost, i) => cost * 30 ** ((i % 7) / 3 - 1));
  const everyCrossoverAt = (size) =>
    Object.fromEntries(Object.keys(tuningOf(gpu).crossovers).map((name) => [name, size]));

  test('a stored tuning is loaded, unless it is stale or damaged', () => {
    const builtIn = tuningOf(gpu);
    const wrong = { costs: [...wrongCosts()], crossovers: everyCrossoverAt(7) };
    setTuning(gpu, wrong);
    const file = storeTuning(gpu);
    setTuning(gpu, BUILT_IN_TUNING);
    const text = readFileSync(file, 'utf8');
    const changed = (change) => JSON.stringify({ ...JSON.parse(text), ...change });
    for (const bad of [
      text.slice(0, 50),
      'null',
      changed({ hipsort: '0.0.1' }),
      changed({ format: 2, crossovers: undefined }),
      changed({ costs: [1, 2] }),
      changed({ costs: wrong.costs.with(3, -1) }),
      changed({ costs: wrong.costs.map(() => null) }),
      changed({ crossovers: null }),
      changed({ crossovers: { searchTree: -1 } }),
      changed({ crossovers: { searchTree: '5' } }),
      changed({ crossovers: { bogoSort: 5 } }),
    ]) {
      writeFileSync(file, bad);
      loadTuning(gpu);
      expect(tuningOf(gpu)).toEqual(builtIn);
    }
    writeFileSync(file, text);
    loadTuning(gpu);
    expect(tuningOf(gpu)).toEqual(wrong);
  });

  test.for(gpu ? Object.keys(everyCrossoverAt(0)) : [])(
    '%s has jobs that come to it, with the same bits on both sides',
    (name) => {
      expect(CHOICES).toHaveProperty(name);
      // On a GPU this small, small jobs come to every choice.
      gpu.addon.setComputeUnits(gpu.index, 2);
      using inputs = new Inputs(gpu, 40_000);
      const all = CHOICES[name](inputs);
      let compared = 0;
      for (const { run } of all.toReversed()) {
        if (underSlowTool && compared > 0) break;
        gpu.addon.takeAskedSize(gpu.index, name);
        const below = withCrossovers(gpu, { [name]: Infinity }, () => downloaded(run));
        if (gpu.addon.takeAskedSize(gpu.index, name) === 0) continue;
        const from = withCrossovers(gpu, { [name]: 0 }, () => downloaded(run));
        from.forEach((array, i) => expectSameBits(array, below[i]));
        compared++;
      }
      expect(compared).toBeGreaterThan(0);
    },
  );

  test('a wrong tuning changes no result, not even the order of an unsorted one', () => {
    const input = { data: randomBits('float32', 6000), dtype: 'float32', width: 300 };
    using x = gpu.upload(input.data, { shape: [20, 300] });
    const unsorted = () =>
      [2, 16, 100].map((k) => topk(x, k, { sorted: false }).indices.downloadSync());
    const before = unsorted();
    // Each step in turn is made free, and all others dear.
    for (const step of range(costs().length / 3)) {
      gpu.addon.setCrossovers(gpu.index, everyCrossoverAt(step % 2 === 0 ? 0 : Infinity));
      gpu.addon.setCosts(
        gpu.index,
        costs().map((_, i) => (Math.floor(i / 3) === step ? 0 : 100)),
      );
      expect(unsorted()).toEqual(before);
    }
    gpu.addon.setCosts(gpu.index, wrongCosts().reverse());
    expectTopk({ ...input, places: [placeOn(gpu)] }, [8]);
    expectArgsort({ ...input, places: [placeOn(gpu)] });
  });

  test("an estimate's factors count the work of a launch", () => {
    const factors = gpu.addon.costFactors(gpu.index, 'blockSort', 'float32', 1, 16, 16);
    // One launch of the rank sort, and (16 + 8) × 16 steps.
    expect([...factors].filter(Boolean).slice(0, 2)).toEqual([1, 384]);
  });

  test.skipIf(underSlowTool)('the command reports on the costs and the crossovers', () => {
    const { status, stdout } = runCommand(['tune', '--device', gpu.id, '--elements', '2000']);
    expect(status).toBe(0);
    expect(stdout).toMatch(/before .*× .* of \d+[^]*fitted .*× .* of \d+/);
    expect(stdout).toMatch(/searchTree .*2,048/);
  });
});
