import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/**
 * Runs a program in the package's root, and throws with its output if it fails.
 * @param {string} program
 * @param {string[]} args
 */
export function run(program, args) {
  const result = spawnSync(program, args, { cwd: root, encoding: 'utf8', maxBuffer: 1 << 28 });
  if (result.error) throw result.error;
  if (result.status !== 0) throw new Error(result.stdout + result.stderr);
}

/** @param {string} name */
export function folderOfPackage(name) {
  return dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
}

/**
 * Runs the command of an installed package.
 * @param {string} name
 * @param {string} file
 * @param {string[]} args
 */
export function runPackage(name, file, args) {
  run(process.execPath, [join(folderOfPackage(name), file), ...args]);
}
