import { join } from 'node:path';

import { root } from '../support/child.js';

/** Whether scripts/simulate.js started this process. */
export const simulated = process.env.HIPSORT_SIMULATOR_LANES !== undefined;

export const simulatorBuild = join(root, 'build/simulator');
