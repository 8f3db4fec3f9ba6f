// Long work on the JavaScript thread goes in blocks, and now and then gives the event loop a turn.
import { setImmediate } from 'node:timers/promises';

const MOST_BUSY_MS = 8;
const BLOCK_MS = 6;
const LEAST_BLOCK = 1 << 16;
const MOST_BLOCK = 1 << 23;

let lastTurn = 0;

/** Lets the event loop turn, unless it has just done so. */
export async function pace(): Promise<void> {
  if (performance.now() - lastTurn < MOST_BUSY_MS) return;
  await setImmediate();
  lastTurn = performance.now();
}

/**
 * Calls `work` with each block of the positions below `length`. Blocks start at `leastBlock` positions,
 * and grow if the work is quick.
 */
export async function inBlocks(
  length: number,
  work: (start: number, end: number) => void,
  {
    signal,
    leastBlock = LEAST_BLOCK,
  }: { signal?: AbortSignal | undefined; leastBlock?: number } = {},
): Promise<void> {
  for (let start = 0, size = leastBlock; start < length;) {
    await pace();
    signal?.throwIfAborted();
    const [end, began] = [Math.min(length, start + size), performance.now()];
    work(start, end);
    const growth = Math.min(4, BLOCK_MS / (performance.now() - began));
    size = Math.min(MOST_BLOCK, Math.max(leastBlock, Math.floor(size * growth)));
    start = end;
  }
  signal?.throwIfAborted();
}
