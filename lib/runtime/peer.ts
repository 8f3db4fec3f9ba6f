// Loads optional peers. If one is missing, the error says what needs it, and what to install.
import { requireAtRunTime } from './package-path.js';
import { codedError, codeOf } from '../common/errors.js';

/** For the `catch` of a promise that loads a peer. */
export function missingPeer(purpose: string, packages: string): (error: unknown) => never {
  return (error) => {
    if (!codeOf(error)?.endsWith('MODULE_NOT_FOUND')) throw error;
    const message = `${purpose} needs a package that is missing; run \`npm install ${packages}\``;
    throw Object.assign(codedError('ERR_MISSING_PACKAGE', message), { cause: error });
  };
}

/** Bundlers would follow an `import()`, and fail on a peer's addon even where no call needs it. */
export function requirePeer(name: string, purpose: string, packages = name): unknown {
  try {
    return requireAtRunTime(name);
  } catch (error) {
    return missingPeer(purpose, packages)(error);
  }
}
