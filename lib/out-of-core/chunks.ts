// Reads an iterable of chunks of any size as windows of one size.
import type { HostArray } from '../common/dtype.js';
import { dtypeOfClass, elementsOf, arrayLike, type Elements } from '../common/elements.js';
import { badArgument } from '../common/errors.js';
import { inBlocks, pace } from '../common/pace.js';
import { abortable } from '../runtime/wait.js';
import { requireLength } from './options.js';

/** Typed arrays of one class that make up one long array. */
export type Chunks<T extends HostArray = HostArray> = AsyncIterable<T> | Iterable<T>;

const WINDOW_LENGTH = 1 << 22;

export function isChunks(x: unknown): x is Chunks {
  return typeof x === 'object' && x !== null && (Symbol.asyncIterator in x || Symbol.iterator in x);
}

/** The chunks, checked. Unlike a plain loop over them, it ends on `signal` while their source stalls. */
export async function* checkedChunks(
  chunks: Chunks,
  signal: AbortSignal | undefined,
): AsyncGenerator<HostArray, undefined> {
  const source = (async function* () {
    yield* chunks;
  })();
  let dtype: string | undefined;
  try {
    for (let i = 0; ; i++) {
      await pace();
      const { done, value: chunk } = await abortable({ signal }, () => source.next());
      if (done) return;
      elementsOf(chunk, `chunk ${i} of x`);
      dtype ??= dtypeOfClass(chunk);
      if (dtypeOfClass(chunk) !== dtype) {
        throw badArgument('ERR_INVALID_ARG_VALUE', `chunk ${i} of x`, `${dtype} too`, chunk);
      }
      yield chunk;
    }
  } finally {
    // A stalled source closes only when it wakes. Whatever ended the loop is the error to report.
    const closed = source.return().catch(() => {});
    if (!signal?.aborted) await closed;
  }
}

/** Each window overwrites the last. A chunk is copied before the next is asked for. */
export async function* windowsOf(
  first: HostArray,
  others: AsyncIterator<HostArray, undefined>,
): AsyncGenerator<Elements> {
  const window = arrayLike(elementsOf(first, 'x'), WINDOW_LENGTH);
  let filled = 0;
  for (let next: HostArray | undefined = first; next; next = (await others.next()).value) {
    const chunk = elementsOf(next, 'x');
    const { length } = chunk;
    for (let read = 0; read < length;) {
      const count = Math.min(length - read, WINDOW_LENGTH - filled);
      await inBlocks(count, (start, end) => {
        requireLength(chunk, length);
        window.set(chunk.subarray(read + start, read + end), filled + start);
      });
      read += count;
      filled = (filled + count) % WINDOW_LENGTH;
      if (filled === 0) yield window;
    }
  }
  if (filled > 0) yield window.subarray(0, filled) as Elements;
}
