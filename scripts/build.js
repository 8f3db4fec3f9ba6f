// Installs and builds whatever is missing or stale. A GPU backend is built where it is asked for
// (HIPSORT_BACKENDS, or HIPSORT_DEVICE), or where that vendor's GPU is present.
import { existsSync } from 'node:fs';
import { join } from 'node:path';

import { buildAddon } from './build-addon.js';
import { root, run, runPackage } from './run.js';

/** @type {readonly ('hip' | 'cuda')[]} */
const GPU_BACKENDS = ['hip', 'cuda'];

function askedBackends() {
  const listed = process.env.HIPSORT_BACKENDS?.split(/[\s,]+/).filter(Boolean) ?? [];
  const ofDevice = GPU_BACKENDS.filter((name) => process.env.HIPSORT_DEVICE?.startsWith(name));
  return new Set(['cpu', ...listed, ...ofDevice]);
}

async function build() {
  if (!existsSync(join(root, 'node_modules', 'typescript'))) {
    console.error('Installing packages');
    run('npm', ['ci', '--ignore-scripts', '--include=dev']);
  }
  runPackage('typescript', 'bin/tsc', []);

  const asked = askedBackends();
  for (const backend of asked) {
    console.error(`Building the ${backend} backend`);
    buildAddon(backend);
  }
  if (process.env.HIPSORT_BACKENDS) return;

  const { hasGpuHardware } = await import('../dist/hardware.js');
  for (const backend of GPU_BACKENDS.filter((name) => !asked.has(name) && hasGpuHardware(name))) {
    console.error(`Building the ${backend} backend, for the GPU in this machine`);
    try {
      buildAddon(backend);
    } catch (error) {
      console.error(`${String(error)}\nThe ${backend} backend was not built. The CPU still works.`);
    }
  }
}

try {
  await build();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
