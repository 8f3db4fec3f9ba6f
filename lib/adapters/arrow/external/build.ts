import * as imported from 'apache-arrow';

import { codedError } from '../../../common/errors.js';
import { requireAtRunTime } from '../../../runtime/package-path.js';

/** The build of Arrow that made `data`. Its builds for `import` and `require` refuse each other's objects. */
export function arrowOf(data: imported.Data): typeof imported {
  if (data.constructor === imported.Data) return imported;
  const required = requireAtRunTime('apache-arrow') as typeof imported;
  if (data.constructor === required.Data) return required;
  throw codedError(
    'ERR_INVALID_ARG_TYPE',
    "the batches come from another copy of 'apache-arrow' than the one beside hipsort; install only one, or pass them through IPC",
  );
}
