// A process picks its instruction set once, so each level gets processes of its own.
import { describe, expect, test } from 'vitest';

import { listDevices } from '../../lib/index.js';
import { runModule, runNode } from '../support/child.js';

const LEVELS = ['portable', 'avx2', 'avx512'];
const printLevel = `console.log(hipsort.openDevice('cpu').arch);`;

const best = runModule(printLevel, { HIPSORT_CPU_ISA: '' }).stdout;
const supported = LEVELS.slice(0, LEVELS.indexOf(best) + 1);
const current = listDevices().find(({ id }) => id === 'cpu')?.arch;

describe('HIPSORT_CPU_ISA', () => {
  test('the default is a known level', () => {
    expect(LEVELS).toContain(best);
  });

  test.each(supported)('forces %s', (level) => {
    expect(runModule(printLevel, { HIPSORT_CPU_ISA: level }).stdout).toBe(level);
  });

  test.each(['sse9', ...LEVELS.slice(supported.length)])('refuses %s', (level) => {
    const { stdout } = runModule(
      `try { hipsort.sort(new Int32Array(3)); } catch (error) { console.log(error.code, error.message); }`,
      { HIPSORT_CPU_ISA: level },
    );
    expect(stdout).toMatch(
      new RegExp(`^ERR_INVALID_ARG_VALUE HIPSORT_CPU_ISA .*'portable'.* got '${level}'$`),
    );
  });
});

// The run that this file is part of covers the current level.
test.each(supported.filter((level) => level !== current))('the suite passes at %s', (level) => {
  const files = [
    'cpu/shapes',
    'ops/cast',
    'ops/compare',
    'ops/scores',
    'sampling/sample',
    'sampling/sample-bits',
    'sampling/sampler',
  ].map((name) => `test/${name}.test.ts`);
  const { status, stdout, stderr } = runNode(['node_modules/vitest/vitest.mjs', 'run', ...files], {
    HIPSORT_CPU_ISA: level,
    HIPSORT_DEVICE: 'cpu',
    HIPSORT_TEST_PLACES: 'queued',
  });
  expect(status, `${stdout}\n${stderr}`).toBe(0);
});
