// Reads an iterable of chunks of any size as windows of one size.
import type { HostArray } from '../common/dtype.js';
import { dtypeOfClass, elementsOf, arrayLike, type Elements } from '../common/elements.js';
import { badArgument } from '../common/errors.js';
import { inBlocks } from '../common/pace.js';
import { abortableEntries } from '../runtime/iterables.js';
import { requireLength } from './options.js';

/** Typed arrays of one class that make up one long array. */
export type Chunks<T extends HostArray = HostArray> = AsyncIterable<T> | Iterable<T>;

const WINDOW_LENGTH = 1 << 22;

export async function* checkedChunks(
  chunks: Chunks,
  signal: AbortSignal | undefined,
): AsyncGenerator<HostArray, undefined> {
  let dtype: string | undefined;
  for await (const [i, chunk] of abortableEntries(chunks, signal)) {
    elementsOf(chunk, `chunk ${i} of x`);
    dtype ??= dtypeOfClass(chunk);
    if (dtypeOfClass(chunk) !== dtype) {
      throw badArgument('ERR_INVALID_ARG_VALUE', `chunk ${i} of x`, `${dtype} too`, chunk);
    }
    yield chunk;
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
