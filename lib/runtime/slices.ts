// Large copies on the JavaScript thread go in slices, so that the event loop can turn.
import type { HostArray } from '../common/dtype.js';
import { codedError } from '../common/errors.js';
import { pace } from '../common/pace.js';

export const SLICE_BYTES = 8 << 20;

/**
 * Calls `copy` with the element range of each slice of `typed`, which belongs to the user. It awaits
 * `pause` before each slice, and rejects if `typed` has been detached or shrunk by then.
 */
export async function inSlices(
  name: string,
  typed: HostArray,
  length: number,
  pause: () => Promise<void>,
  copy: (start: number, end: number) => void,
): Promise<void> {
  for (let start = 0; start < length;) {
    await pause();
    if (start > 0) await pace();
    if (typed.length < length) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `${name} was detached or shrunk during the copy; leave it alone until the promise settles`,
      );
    }
    const end = Math.min(length, start + SLICE_BYTES / (typed.byteLength / typed.length));
    copy(start, end);
    start = end;
  }
}
