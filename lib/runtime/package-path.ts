import { fileURLToPath } from 'node:url';

/** A path in this package. This code lies two folders deep, both in lib/ and when bundled. */
export function inPackage(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
