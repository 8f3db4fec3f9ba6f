import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';

import { folderOfPackage, root, run } from './run.js';

/** @param {string} program */
const isInstalled = (program) => !spawnSync(program, ['--version']).error;

/**
 * @param {string} backend
 * @param {string} out
 * @param {string[]} headers Node-API's folders. Without them, only the libraries are built.
 */
function configure(backend, out, headers) {
  if (!isInstalled('cmake'))
    throw new Error('Building needs CMake 3.22 or later, but there is no cmake on PATH.');
  const isNew = !existsSync(join(out, 'CMakeCache.txt'));
  try {
    run('cmake', [
      `-B${out}`,
      ...(isNew && isInstalled('ninja') ? ['-GNinja'] : []),
      `-DCMAKE_LIBRARY_OUTPUT_DIRECTORY=${join(out, 'Release')}`,
      `-DHIPSORT_BACKEND=${backend}`,
      `-DHIPSORT_NODE_HEADERS=${headers.join(';')}`,
      `-DHIPSORT_WERROR=${process.env.HIPSORT_WERROR ? 'ON' : 'OFF'}`,
    ]);
  } catch (error) {
    // CMake would keep this compiler, even after the user has named another.
    if (isNew) rmSync(join(out, 'CMakeCache.txt'), { force: true });
    // One of our own messages says it all, and would be lost among the rest.
    const ours = /^CMake Error at native\S+ \(message\):\n((?: .*\n)+)/m.exec(String(error))?.[1];
    throw ours ? new Error(ours.trim().replaceAll(/\s+/g, ' ')) : error;
  }
}

/** @param {string} out */
function compile(out, target = 'all') {
  const jobs = process.env.CMAKE_BUILD_PARALLEL_LEVEL || String(availableParallelism());
  run('cmake', ['--build', out, '--target', target, '--parallel', jobs]);
}

/** Builds the core of the CPU's addon, which needs no npm package. */
export function buildCore() {
  const out = join(root, 'build', 'cpu');
  configure('cpu', out, []);
  compile(out, 'hipsort_core');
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
  configure(backend, out, [
    join(folderOfPackage('node-api-headers'), 'include'),
    folderOfPackage('node-addon-api'),
  ]);
  compile(out);

  for (const file of readdirSync(join(out, 'Release')).filter((name) => name.endsWith('.node'))) {
    const folder = join(backends, basename(file, '.node'), 'build', 'Release');
    mkdirSync(folder, { recursive: true });
    // Overwriting the file in place would crash a process that has it loaded.
    const partial = join(folder, `${process.pid}.partial`);
    copyFileSync(join(out, 'Release', file), partial);
    renameSync(partial, join(folder, file));
  }
}
