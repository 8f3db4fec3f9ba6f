import { codedError } from './errors.js';

/** Imports an optional peer. If it is missing, the error says what needs it, and what to install. */
export async function importPeer<T>(
  purpose: string,
  packages: string,
  load: () => Promise<T>,
): Promise<T> {
  try {
    return await load();
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.endsWith('MODULE_NOT_FOUND')) throw error;
    const message = `${purpose} needs a package that is missing; run \`npm install ${packages}\``;
    throw Object.assign(codedError('ERR_MISSING_PACKAGE', message), { cause: error });
  }
}
