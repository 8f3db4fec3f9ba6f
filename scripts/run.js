import { spawnSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

/**
 * Runs the command of an installed package in our root, and throws with its output if it fails.
 * @param {string} name
 * @param {string} file
 * @param {string[]} args
 */
export function runPackage(name, file, args) {
  const folder = dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
  const result = spawnSync(process.execPath, [join(folder, file), ...args], {
    cwd: root,
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  if (result.error) throw result.error;
  if (result.status !== 0) throw new Error(result.stdout + result.stderr);
}
