import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';

import { buildAddon } from './build-addon.js';
import { root } from './run.js';

/**
 * Builds a backend in build/NAME, where only HIPSORT_BACKENDS_DIR leads the loader to it. Returns
 * the value for that variable.
 * @param {string} backend
 * @param {string} name
 */
export function buildApart(backend, name) {
  const out = join(root, 'build', name);
  const backends = join(out, 'backends');
  buildAddon(backend, out, backends);
  if (backend === 'cpu') return backends;
  rmSync(join(backends, 'cpu'), { force: true });
  symlinkSync('../../../backends/cpu', join(backends, 'cpu'));
  return backends;
}
