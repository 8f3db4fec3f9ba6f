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
  const declarations = gpuSourceText().match(/^[^/\n]*__global__[^{;]*/gm) ?? [];
  const names = declarations.map((declaration) => {
    const name = /\b(\w+Kernel)\(/.exec(declaration)?.[1];
    if (!name) throw new Error(`A kernel's name must end in "Kernel": ${declaration}`);
    return name;
  });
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
