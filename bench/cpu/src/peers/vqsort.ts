import { execFileSync } from 'node:child_process';
import { accessSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import { CLASSES, dtypeOf } from '../data.js';
import type { Contender } from '../job.js';
import { SAMPLES } from '../measure.js';

// `npm run vqsort` builds it. Without it, this peer fails to load like any that isn't installed.
const program = fileURLToPath(new URL('../../build/vqsort', import.meta.url));
accessSync(program);

/** Sort only. */
export const time: Contender = ({ x }) => {
  const dtype = dtypeOf(x);
  const output = execFileSync(program, [dtype, String(SAMPLES)], { input: x, maxBuffer: Infinity });
  const sorted = new Uint8Array(output.subarray(8)).buffer;
  return Promise.resolve({ us: output.readDoubleLE(), result: new CLASSES[dtype](sorted) });
};
