// Parquet's threads on other runtimes, whose workers share no file descriptors and start in their own ways.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import manifest from '../../package.json' with { type: 'json' };
import {
  newFolder,
  readBatches,
  rowsOfBatches,
  sortedRows,
  tripBatches,
  writeBatches,
} from '../support/batches.js';
import { root } from '../support/child.js';

const { HIPSORT_CONSUMER: project = '' } = process.env;

test.skipIf(!project).for([
  ['Bun', `@oven/bun-linux-${process.arch}/bin/bun`, []],
  ['Deno', `@deno/linux-${process.arch}-glibc/deno`, ['run', '-A']],
])('%s writes and reads Parquet', ([, tool, flags]) => {
  const folder = newFolder();
  const trips = tripBatches([300, 200]);
  const env = {
    ...process.env,
    HIPSORT_BACKENDS_DIR: join(project, 'node_modules/hipsort/backends'),
    DO_NOT_TRACK: '1',
    DENO_NO_UPDATE_CHECK: '1',
    DENO_DIR: newFolder(),
  };
  function sort(files, by, name) {
    const args = [
      manifest.bin.hipsort,
      'sort',
      ...files,
      '--by',
      by,
      '--quiet',
      '--out',
      join(folder, name),
    ];
    const options = { cwd: root, encoding: 'utf8', env, timeout: 120_000 };
    const { status, stderr } = spawnSync(
      join(import.meta.dirname, 'node_modules', tool),
      [...flags, ...args],
      options,
    );
    expect([status, stderr]).toEqual([0, '']);
    return join(folder, name);
  }
  const parquet = sort(writeBatches(folder, trips), 'delay', 'out.parquet');
  const sorted = sort([parquet], 'city,row', 'out.arrow');
  expect(rowsOfBatches(readBatches(sorted))).toEqual(sortedRows(trips, ['city']));
});
