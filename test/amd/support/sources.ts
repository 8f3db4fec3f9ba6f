import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

import { root } from '../../support/child.js';

/** The paths under native/gpu that match. */
export function gpuFiles(pattern: RegExp): string[] {
  const folder = join(root, 'native/gpu');
  return readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((name) => pattern.test(name))
    .map((name) => join(folder, name));
}

export function gpuSourceText(): string {
  return gpuFiles(/\.(h|hip|cpp)$/)
    .map((file) => readFileSync(file, 'utf8'))
    .join('\n');
}

/** The names of our kernels that do something. The probe exists only to be asked about. */
export function kernelNames(): string[] {
  const declarations = /__global__ void\s+(?:__launch_bounds__\(.*\)\s+)?(\w+)\(/g;
  const names = [...gpuSourceText().matchAll(declarations)].map((match) => match.at(1)!);
  return names.filter((name) => name !== 'probeKernel');
}

/** `gatherKernel<unsigned int>` from a whole demangled signature. */
export function shortName(signature: string): string {
  return (
    /(\w+(?:<.*?>)?)\(/.exec(signature.replaceAll('(anonymous namespace)', ''))?.[1] ?? signature
  );
}

/** The kernel's name without its template arguments. */
export function familyOf(signature: string): string {
  return shortName(signature).split('<').at(0)!;
}
