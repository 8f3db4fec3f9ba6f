import { copyFileSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';

import { root, run, runPackage } from './run.js';

/**
 * @param {string} backend
 * @param {string} out
 */
function configure(backend, out) {
  const werror = process.env.HIPSORT_WERROR ? 'ON' : 'OFF';
  const defines = [`--CDHIPSORT_BACKEND=${backend}`, `--CDHIPSORT_WERROR=${werror}`];
  try {
    runPackage('cmake-js', 'bin/cmake-js', ['configure', '--out', out, ...defines]);
  } catch (error) {
    // One of our own messages says it all, and would be lost among the rest.
    const ours = /^CMake Error at native\S+ \(message\):\n((?: .*\n)+)/m.exec(String(error))?.[1];
    throw ours ? new Error(ours.trim().replaceAll(/\s+/g, ' ')) : error;
  }
}

/**
 * Builds one backend in `out`, and puts its addon in `backends`, where the loader looks.
 * @param {string} backend
 */
export function buildAddon(
  backend,
  out = join(root, 'build', backend),
  backends = join(root, 'backends'),
) {
  configure(backend, out);
  const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL || String(availableParallelism());
  // cmake-js would answer a compile error by starting again from nothing.
  run('cmake', ['--build', out, '--parallel', jobs]);

  for (const file of readdirSync(join(out, 'Release')).filter((name) => name.endsWith('.node'))) {
    const folder = join(backends, basename(file, '.node'), 'build', 'Release');
    mkdirSync(folder, { recursive: true });
    // Overwriting the file in place would crash a process that has it loaded.
    const partial = join(folder, `${process.pid}.partial`);
    copyFileSync(join(out, 'Release', file), partial);
    renameSync(partial, join(folder, file));
  }
}
