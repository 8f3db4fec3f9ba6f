import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect } from 'vitest';

import { familyOf, kernelNames, shortName } from '../amd/support/sources.js';
import { simulatorBuild } from './simulated.js';

/** The instances of our kernels that the simulator's build has, and only the self-test, if anything, launched. */
export function kernelsNotIn(log: string): string[] {
  const families = kernelNames();
  const functions = execFileSync('nm', ['--demangle', join(simulatorBuild, 'Release/hip7.node')], {
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  const compiled = (functions.match(/(?<= t (?:void )?)hipsort::gpu::.*\)$/gm) ?? []).filter(
    (name) => families.includes(familyOf(name)),
  );
  expect(new Set(compiled.map(familyOf))).toEqual(new Set(families));
  const lines = readFileSync(log, 'utf8').trim().split('\n');
  const launched = new Set(lines.filter((line) => !line.endsWith('self-test')).map(shortName));
  return compiled.map(shortName).filter((name) => !launched.has(name));
}
