import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect } from 'vitest';

import { familyOf, kernelNames, shortName } from '../amd/support/sources.js';
import { simulatorBuild } from './simulated.js';

/** The instances of our kernels that the simulator's build has, and its log of launches lacks. */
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
  const launched = new Set(readFileSync(log, 'utf8').trim().split('\n').map(shortName));
  return compiled.map(shortName).filter((name) => !launched.has(name));
}
