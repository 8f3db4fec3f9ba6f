// Installs and builds whatever is missing or stale. A GPU backend is built where it is asked for
// (HIPSORT_BACKENDS, or HIPSORT_DEVICE), or where that vendor's GPU is present.
//
// npm calls it with --typescript before it packs, and with --install, when a prebuild will do.
import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';

import { buildAddon } from './build-addon.js';
import { root, runPackage } from './run.js';

/** @type {readonly ('hip' | 'cuda')[]} */
const GPU_BACKENDS = ['hip', 'cuda'];

const { values: flags } = parseArgs({
  allowPositionals: true, // `hipsort build` imports this file.
  options: { install: { type: 'boolean' }, typescript: { type: 'boolean' } },
});
const isCheckout = existsSync(join(root, 'lib'));

function compileTypeScript() {
  if (!existsSync(join(root, 'node_modules', 'typescript'))) {
    console.error('Installing packages');
    // Through a shell, since npm is a batch file on Windows.
    execSync('npm ci --ignore-scripts --include=dev --global=false --no-audit', {
      cwd: root,
      stdio: ['ignore', 'ignore', 'inherit'],
    });
  }
  runPackage('typescript', 'bin/tsc', []);
  runPackage('rolldown', 'bin/cli.mjs', ['--config']);
}

/** @param {string} backend */
function build(backend) {
  console.error(`Building the ${backend} backend`);
  buildAddon(backend);
}

/**
 * A failure is kept for the doctor.
 * @param {'hip' | 'cuda'} backend
 * @param {boolean} required
 */
async function buildGpu(backend, required) {
  const log = (await import('../dist/runtime/addon.js')).buildLogOf(backend);
  rmSync(log, { force: true });
  try {
    build(backend);
  } catch (error) {
    mkdirSync(join(root, 'backends'), { recursive: true });
    writeFileSync(log, error instanceof Error ? error.message : String(error));
    if (required) throw error;
    console.error(
      `The ${backend} backend was not built; \`npx hipsort doctor\` says why. The CPU works.`,
    );
  }
}

async function buildAddons() {
  const { addonLoads } = await import('../dist/runtime/addon.js');
  const { hasGpuHardware } = await import('../dist/runtime/hardware.js');
  const { HIPSORT_BACKENDS: backends, HIPSORT_DEVICE: device } = process.env;
  const listed = backends?.split(/[\s,]+/).filter(Boolean) ?? [];
  const unknown = listed.find((name) => !['cpu', ...GPU_BACKENDS].includes(name));
  if (unknown) throw new Error(`HIPSORT_BACKENDS takes cpu, hip and cuda, but has '${unknown}'`);

  if (isCheckout || listed.includes('cpu') || !addonLoads('cpu')) build('cpu');
  for (const backend of GPU_BACKENDS) {
    const asked = listed.includes(backend) || (isCheckout && Boolean(device?.startsWith(backend)));
    const useful = !backends && hasGpuHardware(backend) && !(flags.install && addonLoads(backend));
    if (asked || useful) await buildGpu(backend, asked && !flags.install);
  }
}

try {
  // From a git URL, npm installs twice: in its own clone, and then in place. Only the last builds.
  if (isCheckout && !flags.install) compileTypeScript();
  if (!flags.typescript && !(isCheckout && flags.install)) await buildAddons();
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
