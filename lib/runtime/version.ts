import { readFileSync } from 'node:fs';

import { inPackage } from './package-path.js';

export function packageVersion(): string {
  const manifest = readFileSync(inPackage('package.json'), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}
