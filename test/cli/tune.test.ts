import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';

import { fitCosts } from '../../lib/cli/tune/fit.js';
import { topk } from '../../lib/index.js';
import { loadCosts, storeCosts } from '../../lib/runtime/stored-costs.js';
import { expectArgsort, expectTopk, placeOn } from '../support/check.js';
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
  for (const { addon, index } of gpus) addon.setCosts(index, new Float64Array(0));
});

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

  test('stored costs are loaded, unless they are stale or damaged', () => {
    const [builtIn, wrong] = [costs(), wrongCosts()];
    const file = storeCosts(gpu, wrong);
    const text = readFileSync(file, 'utf8');
    const changed = (change) => JSON.stringify({ ...JSON.parse(text), ...change });
    for (const bad of [
      text.slice(0, 50),
      'null',
      changed({ hipsort: '0.0.1' }),
      changed({ format: 1 }),
      changed({ costs: [1, 2] }),
      changed({ costs: [...wrong].with(3, -1) }),
      changed({ costs: [...wrong].map(() => null) }),
    ]) {
      writeFileSync(file, bad);
      loadCosts(gpu);
      expect(costs()).toEqual(builtIn);
    }
    writeFileSync(file, text);
    loadCosts(gpu);
    expect(costs()).toEqual(wrong);
  });

  test('wrong costs change no result, not even the order of an unsorted one', () => {
    const input = { data: randomBits('float32', 6000), dtype: 'float32', width: 300 };
    using x = gpu.upload(input.data, { shape: [20, 300] });
    const unsorted = () =>
      [2, 16, 100].map((k) => topk(x, k, { sorted: false }).indices.downloadSync());
    const before = unsorted();
    // Each step in turn is made free, and all others dear.
    for (const step of range(6)) {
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
    // One launch, and 16 × log2(16 + 16) steps.
    expect([...factors].filter(Boolean).slice(0, 2)).toEqual([1, 80]);
  });

  test.skipIf(underSlowTool)('the command reports on both tables', () => {
    const { status, stdout } = runCommand(['tune', '--device', gpu.id, '--elements', '2000']);
    expect(status).toBe(0);
    expect(stdout).toMatch(/before .*× .* of \d+[^]*fitted .*× .* of \d+/);
  });
});
