// The programs that hipsort is tested beside. The large packages among them are installed apart,
// with `npm ci --prefix test/neighbours`.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';

const folder = new URL('../neighbours/', import.meta.url);

/** For `skipIf`. With HIPSORT_REQUIRE_NEIGHBOURS set, a missing neighbour fails the test file. */
export function isMissing(found: boolean, howToGetIt: string): boolean {
  if (!found && process.env.HIPSORT_REQUIRE_NEIGHBOURS) {
    throw new Error(`HIPSORT_REQUIRE_NEIGHBOURS is set, so ${howToGetIt}`);
  }
  return !found;
}

export function neighboursAreMissing(): boolean {
  const installed = existsSync(new URL('node_modules/.package-lock.json', folder));
  return isMissing(installed, 'run `npm ci --prefix test/neighbours`');
}

/** Loads a package of test/neighbours. Call it in a test or a hook, which a skip never runs. */
export const loadNeighbour = createRequire(new URL('package.json', folder));
