import { execFileSync } from 'node:child_process';
import { accessSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import { plainColumn, type Calls, type Tensor } from '../harness.js';

// `npm run vqsort` builds it. Without it, this peer fails to load like any that isn't installed.
const program = fileURLToPath(new URL('../../build/vqsort', import.meta.url));
accessSync(program);

export const version = execFileSync(program, { encoding: 'utf8' });

export const CALLS: Calls = {
  sort([x, options]: [Tensor, object], { threads, runs }) {
    const input = plainColumn(x, options);
    if (!input || threads !== 1) return undefined;
    const output = execFileSync(program, [x.dtype, String(runs)], { input, maxBuffer: Infinity });
    const { buffer } = new Uint8Array(output.subarray(8));
    return {
      run: output.readDoubleLE(),
      result: () => Reflect.construct(input.constructor, [buffer]),
    };
  },
};
