// What the simulated runs before this one reached. .ci/amd names their log in HIPSORT_KERNEL_LOG.
// If this fails after a change to the planner, add a shape to sizes.test.ts.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { gpuFiles } from '../amd/support/sources.js';
import { kernelsNotIn } from './kernel-instances.js';
import { simulatorBuild } from './simulated.js';

const log = process.env.HIPSORT_KERNEL_LOG ?? '';

interface Coverage {
  files: { file: string; lines: { line_number: number; unexecuted_block: boolean }[] }[];
}

function output(program: string, ...args: string[]): string {
  return execFileSync(program, args, { encoding: 'utf8', maxBuffer: 1 << 28 });
}

describe.skipIf(!log)('the simulated runs', () => {
  test.for(gpuFiles(/planner\/.*\.cpp$/))('took every branch of %s', (source) => {
    const objects = join(simulatorBuild, 'CMakeFiles/hipsort_backend.dir/native/gpu/planner');
    const counts = join(objects, `${basename(source)}.gcda`);
    const { files } = JSON.parse(output('gcov', '--json-format', '--stdout', counts)) as Coverage;
    const text = readFileSync(source, 'utf8').split('\n');
    const missed = files
      .find(({ file }) => file === source)!
      .lines.filter((line) => line.unexecuted_block);
    expect(missed.map(({ line_number: line }) => `${line}: ${text[line - 1]}`)).toEqual([]);
  });

  test('launched every instance of every kernel', () => {
    expect(kernelsNotIn(log)).toEqual([]);
  });
});
