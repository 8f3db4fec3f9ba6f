// Reads a user's stream of chunks or batches.
import { pace } from '../common/pace.js';
import { abortable } from './wait.js';

/** A string and a typed array don't count. */
export function isIterable(value: unknown): value is Iterable<unknown> | AsyncIterable<unknown> {
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return false;
  return Symbol.iterator in value || Symbol.asyncIterator in value;
}

/**
 * Each item with its number. Unlike a plain loop, this leaves the event loop free, and ends on `signal`
 * while the source stalls.
 */
export async function* abortableEntries<T>(
  items: Iterable<T> | AsyncIterable<T>,
  signal: AbortSignal | undefined,
): AsyncGenerator<[number, T]> {
  const source = (async function* () {
    yield* items;
  })();
  try {
    for (let i = 0; ; i++) {
      await pace();
      const { done, value } = await abortable({ signal }, () => source.next());
      if (done) return;
      yield [i, value];
    }
  } finally {
    // A stalled source closes only when it wakes. Whatever ended the loop is the error to report.
    const closed = source.return().catch(() => {});
    if (!signal?.aborted) await closed;
  }
}
