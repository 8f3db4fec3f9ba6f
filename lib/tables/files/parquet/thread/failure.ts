import type { Failure } from '../protocol.js';

/** Runs work, and adds the file or the column to its error, unless that has one. */
export function at<T>(place: Omit<Failure, 'message'>, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw Object.assign(error as object, { ...place, ...(error as object) });
  }
}

/** Runs a parser, which trips over bad bytes with no more to say than where in its own code. */
export function parsing<T>(what: string, work: () => T): T {
  try {
    return work();
  } catch (cause) {
    throw new Error(`${what} is damaged`, { cause });
  }
}
