// Native work on the caller's typed arrays must end before JavaScript runs again, since that could
// take their memory away. So it goes in short steps, each on all threads.
import { pace } from '../common/pace.js';

const STEP_MS = 6;
const LEAST_STEP = 1 << 16;
const MOST_STEP = 1 << 23;

/** Calls `work` with each step of the positions below `length`. Their size follows its speed. */
export async function inSteps(
  length: number,
  signal: AbortSignal | undefined,
  work: (start: number, end: number) => void,
): Promise<void> {
  for (let start = 0, size = 4 * LEAST_STEP; start < length;) {
    await pace();
    signal?.throwIfAborted();
    const [end, began] = [Math.min(length, start + size), performance.now()];
    work(start, end);
    const growth = Math.min(4, STEP_MS / (performance.now() - began));
    size = Math.min(MOST_STEP, Math.max(LEAST_STEP, Math.floor(size * growth)));
    start = end;
  }
  signal?.throwIfAborted();
}
