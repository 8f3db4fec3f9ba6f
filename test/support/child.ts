import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

import manifest from '../../package.json' with { type: 'json' };

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** Debian's ROCm 7.2 prints this as any program exits. */
const ROCM_NOISE = /^Warning: Resource leak detected by SharedSignalPool, \d+ Signals leaked\.\n/gm;

/** Runs Node in the package's root, where `import 'hipsort'` finds the build. */
export function runNode(args, env = {}, cwd = root) {
  const options = { cwd, encoding: 'utf8', env: { ...process.env, ...env }, timeout: 240_000 };
  const { status, signal, stdout, stderr } = spawnSync(process.execPath, args, options);
  return {
    status: status ?? signal,
    stdout: stdout.trim(),
    stderr: stderr.replace(ROCM_NOISE, ''),
  };
}

export function runCommand(args, env = {}) {
  return runNode([manifest.bin.hipsort, ...args], env);
}

export function runModule(source, env = {}) {
  return runNode(
    ['--input-type=module', '-e', `import * as hipsort from 'hipsort';${source}`],
    env,
  );
}

/** `npm run bench`, as `tsc -p bench` builds it. */
export function runSuite(args, env = {}) {
  return runNode(['build/suite/bench/main.js', ...args], env);
}
