// Long loops on the JavaScript thread go in blocks, and now and then give the event loop a turn.
import { setImmediate } from 'node:timers/promises';

const MOST_BUSY_MS = 8;

/** The most elements that a loop handles without a look at the clock. */
const BLOCK_LENGTH = 1 << 16;

let lastTurn = 0;

/** Lets the event loop turn, unless it has just done so. */
export async function pace(): Promise<void> {
  if (performance.now() - lastTurn < MOST_BUSY_MS) return;
  await setImmediate();
  lastTurn = performance.now();
}

/** Calls `work` with each block of the positions below `length`. */
export async function inBlocks(
  length: number,
  work: (start: number, end: number) => void,
): Promise<void> {
  for (let start = 0; start < length; start += BLOCK_LENGTH) {
    await pace();
    work(start, Math.min(length, start + BLOCK_LENGTH));
  }
}
