import { copyFileSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';

import { root, run, runPackage } from './run.js';

/**
 * Builds one backend in build/, and puts its addon where the loader looks.
 * @param {string} backend
 */
export function buildAddon(backend) {
  const out = join(root, 'build', backend);
  const werror = process.env.HIPSORT_WERROR ? 'ON' : 'OFF';
  const defines = [`--CDHIPSORT_BACKEND=${backend}`, `--CDHIPSORT_WERROR=${werror}`];
  runPackage('cmake-js', 'bin/cmake-js', ['configure', '--out', out, ...defines]);
  // cmake-js would answer a compile error by starting again from nothing.
  run('cmake', ['--build', out, '--parallel', String(availableParallelism())]);

  for (const file of readdirSync(join(out, 'Release')).filter((name) => name.endsWith('.node'))) {
    const folder = join(root, 'backends', basename(file, '.node'), 'build', 'Release');
    mkdirSync(folder, { recursive: true });
    // Overwriting the file in place would crash a process that has it loaded.
    const partial = join(folder, `${process.pid}.partial`);
    copyFileSync(join(out, 'Release', file), partial);
    renameSync(partial, join(folder, file));
  }
}
