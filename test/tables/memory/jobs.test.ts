import { expect, test } from 'vitest';

import { runModule } from '../../support/child.js';
import { tooLarge } from '../../support/devices.js';
import { LOSES_BUFFERS } from '../../support/lost-buffers.js';

test.skipIf(tooLarge(2e7))(
  'memory that is lost under a job gives the right rows or an error',
  () => {
    expect(runModule(LOSES_BUFFERS, { NODE_OPTIONS: '--expose-gc' })).toEqual({
      status: 0,
      stdout: '[]',
      stderr: '',
    });
  },
);
