import { copyFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, join } from 'node:path';

import { root, runPackage } from './run.js';

/**
 * @param {'configure' | 'build'} command
 * @param {string} out
 * @param {string[]} args
 */
function cmakeJs(command, out, args) {
  // On Windows, cmake-js would choose Visual Studio, whose compiler lacks GNU's vector types.
  const generator = process.platform === 'win32' ? ['--generator=Ninja'] : [];
  const common = ['--out', out, '--log-level=error', ...generator];
  try {
    runPackage('cmake-js', 'bin/cmake-js', [command, ...common, ...args]);
  } catch (cause) {
    if (Object(cause).code !== 'MODULE_NOT_FOUND') throw cause;
    const cure = 'Run `npm install --no-save cmake-js@8`, and build again.';
    throw new Error(`Building needs cmake-js, which a release leaves out. ${cure}`, { cause });
  }
}

/**
 * @param {string} backend
 * @param {string} out
 */
function configure(backend, out) {
  const isNew = !existsSync(join(out, 'CMakeCache.txt'));
  try {
    cmakeJs('configure', out, [
      `--CDHIPSORT_BACKEND=${backend}`,
      `--CDHIPSORT_WERROR=${process.env.HIPSORT_WERROR ? 'ON' : 'OFF'}`,
    ]);
  } catch (error) {
    // CMake would keep this compiler, even after the user has named another.
    if (isNew) rmSync(join(out, 'CMakeCache.txt'), { force: true });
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
  cmakeJs('build', out, ['--parallel', jobs]);

  for (const file of readdirSync(join(out, 'Release')).filter((name) => name.endsWith('.node'))) {
    const folder = join(backends, basename(file, '.node'), 'build', 'Release');
    mkdirSync(folder, { recursive: true });
    // Overwriting the file in place would crash a process that has it loaded.
    const partial = join(folder, `${process.pid}.partial`);
    copyFileSync(join(out, 'Release', file), partial);
    renameSync(partial, join(folder, file));
  }
}
