// Bun and Deno lack the call of V8 that keeps a table's memory alive, so their jobs go in steps.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { newFolder } from '../support/batches.js';
import { LOSES_BUFFERS } from '../support/lost-buffers.js';

const { HIPSORT_CONSUMER: project = '' } = process.env;

test.skipIf(!project).for([
  ['Bun', `@oven/bun-linux-${process.arch}/bin/bun`, []],
  ['Deno', `@deno/linux-${process.arch}-glibc/deno`, ['run', '-A', '--v8-flags=--expose-gc']],
])(
  'on %s, a buffer that is lost under a job gives the right rows or an error',
  ([, tool, flags]) => {
    writeFileSync(join(project, 'loses-buffers.mjs'), LOSES_BUFFERS);
    const env = {
      ...process.env,
      DO_NOT_TRACK: '1',
      DENO_NO_UPDATE_CHECK: '1',
      DENO_DIR: newFolder(),
    };
    const { status, stdout, stderr } = spawnSync(
      join(import.meta.dirname, 'node_modules', tool),
      [...flags, 'loses-buffers.mjs'],
      { cwd: project, encoding: 'utf8', env, timeout: 240_000 },
    );
    expect([status, stdout + stderr]).toEqual([0, '[]\n']);
  },
);
