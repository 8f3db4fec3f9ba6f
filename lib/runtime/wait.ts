import { badArgument } from '../common/errors.js';
import { knownOptions } from '../common/options.js';

/** Options of every call that returns a promise. */
export interface WaitOptions {
  /** Makes the promise reject with the signal's reason. Work that is already queued goes on. */
  signal?: AbortSignal | undefined;
}

export function checkedSignal(signal: unknown): AbortSignal | undefined {
  if (signal === undefined) return undefined;
  if (!(signal instanceof AbortSignal)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', 'signal', 'an AbortSignal', signal);
  }
  signal.throwIfAborted();
  return signal;
}

/** Starts a wait, and ends it early if the signal in `options` fires. */
export async function abortable<T>(options: unknown, start: () => Promise<T>): Promise<T> {
  const signal = checkedSignal(knownOptions(options, ['signal']).signal);
  const promise = start();
  if (!signal) return promise;
  return new Promise<T>((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort(); // `start` itself may have fired it.
    signal.addEventListener('abort', abort, { once: true });
    void promise.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
