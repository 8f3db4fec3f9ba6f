// Finds this package's files, also from a bundle that has taken in its code.
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

// A CommonJS bundle has no import.meta.
const thisFile = import.meta.url ? fileURLToPath(import.meta.url) : __filename;
const isInPlace = /[\\/]dist[\\/]runtime[\\/]library\.c?js$/.test(thisFile);

/** A `require` that bundlers leave alone, and that works in their ESM and CommonJS output. */
export const requireAtRunTime = createRequire(thisFile);

function packageRoot(): string {
  if (isInPlace) return dirname(dirname(dirname(thisFile)));
  try {
    return dirname(requireAtRunTime.resolve('hipsort/package.json'));
  } catch {
    throw new Error(
      `bundled: ${thisFile} holds hipsort's JavaScript, but no node_modules/hipsort above it holds the addons. Mark hipsort as external in the bundler, and install it where the bundle runs`,
    );
  }
}

export function inPackage(path: string): string {
  return join(packageRoot(), path);
}

/** Loads one of our own dependencies, which a bundle's folder may not be able to see. */
export function requireDependency(id: string): unknown {
  return createRequire(inPackage('package.json'))(id);
}

/** Holds a folder for each addon. Tests name another, to load the simulator or a trial build. */
export function backendsFolder(): string {
  if (process.env.HIPSORT_BACKENDS_DIR) return process.env.HIPSORT_BACKENDS_DIR;
  // @vercel/nft deploys the folder only because its path is spelt out here.
  return isInPlace ? join(dirname(thisFile), '../../backends') : inPackage('backends');
}
