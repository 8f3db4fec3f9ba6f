import { codedError } from './errors.js';

/**
 * For the `catch` of an optional peer's `import()`: says what needs the peer, and what to install.
 * Bundlers let an import be missing only where its `catch` is chained on it.
 */
export function missingPeer(purpose: string, packages: string): (error: unknown) => never {
  return (error) => {
    if (!(error as NodeJS.ErrnoException).code?.endsWith('MODULE_NOT_FOUND')) throw error;
    const message = `${purpose} needs a package that is missing; run \`npm install ${packages}\``;
    throw Object.assign(codedError('ERR_MISSING_PACKAGE', message), { cause: error });
  };
}
