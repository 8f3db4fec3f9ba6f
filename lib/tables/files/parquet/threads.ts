// The threads that run parquet-wasm. They put all cores to work, and can be ended at any moment.
import { once, setMaxListeners } from 'node:events';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';

import { inPackage } from '../../../runtime/package-path.js';
import { missingPeer } from '../../../runtime/peer.js';
import type { Budget } from '../budget.js';
import { THREAD_BYTES } from './costs.js';
import type { Failure } from './protocol.js';
import type { ThreadReply, Calls } from './thread/main.js';

const ENTRY = 'dist/tables/files/parquet/thread/main.js';
/** Starting a thread takes longer than reading a small file, so it waits this long for more work. */
const IDLE_MS = 5000;
/** WebAssembly never gives memory back, so a thread that has needed more than this ends. */
const MOST_IDLE_BYTES = 2 ** 26;

const idle = new Map<Worker, NodeJS.Timeout>();

/** An error in a thread, with its place. */
export class CodecError extends Error implements Failure {
  readonly path: string | undefined;
  readonly column: string | undefined;

  constructor({ message, path, column }: Failure) {
    super(message);
    [this.path, this.column] = [path, column];
  }
}

function takeWorker(): Worker {
  const [worker, timer] = [...idle].at(-1) ?? [];
  if (!worker) {
    // A worker inherits --input-type, under which Node refuses an entry file. So it gets a string.
    const code = `import(${JSON.stringify(pathToFileURL(inPackage(ENTRY)).href)})`;
    const fresh = new Worker(code, { eval: true, resourceLimits: { maxYoungGenerationSizeMb: 6 } });
    // An exit is turned into an error, so that a pending call rejects and doesn't hang.
    return fresh
      .on('error', () => {})
      .on('exit', () => fresh.emit('error', new Error('its thread has ended')));
  }
  clearTimeout(timer);
  idle.delete(worker);
  worker.ref();
  return worker;
}

function keepIdle(worker: Worker): void {
  const end = (): void => void (idle.delete(worker) && worker.terminate());
  worker.unref();
  idle.set(worker, setTimeout(end, IDLE_MS).unref());
}

export async function inThread<Name extends keyof Calls>(
  name: Name,
  args: Parameters<Calls[Name]>,
  signal: AbortSignal | undefined,
  moved: ArrayBuffer[] = [],
): Promise<ReturnType<Calls[Name]>> {
  signal?.throwIfAborted();
  const isNew = idle.size === 0;
  const worker = takeWorker();
  const nextMessage = (): Promise<unknown[]> => once(worker, 'message', signal ? { signal } : {});
  let isReusable = false;
  try {
    // Deno loses a message that comes before the thread listens.
    if (isNew) await nextMessage();
    worker.postMessage([name, args], moved);
    const [answer] = (await nextMessage()) as [ThreadReply];
    if ('failure' in answer) throw new CodecError(answer.failure);
    isReusable = answer.heapBytes <= MOST_IDLE_BYTES;
    return answer.result as ReturnType<Calls[Name]>;
  } catch (error) {
    signal?.throwIfAborted();
    return missingPeer('Parquet', 'parquet-wasm')(error);
  } finally {
    if (isReusable) keepIdle(worker);
    else void worker.terminate();
  }
}

export interface Work<T> {
  /** The memory that it takes until its result has been used. */
  cost: number;
  run(signal: AbortSignal): Promise<T>;
}

/** Runs as much of the work at once as the budget allows, and gives the results in order. */
export async function* inOrder<T>(
  all: AsyncIterable<Work<T>> | Iterable<Work<T>>,
  { threads, bytes }: Pick<Budget, 'threads' | 'bytes'>,
  outer: AbortSignal | undefined,
): AsyncGenerator<T> {
  const stopper = new AbortController();
  const stop = (): void => stopper.abort(outer?.reason);
  setMaxListeners(0, stopper.signal);
  outer?.throwIfAborted();
  outer?.addEventListener('abort', stop);
  const started: { cost: number; result: Promise<T> }[] = [];
  const running = new Set<Promise<unknown>>();
  let held = 0;
  try {
    for await (const work of all) {
      const cost = work.cost + THREAD_BYTES;
      const ready: T[] = [];
      while (started.length > 0 && (held + cost > bytes || started.length >= 2 * threads)) {
        held -= started[0]!.cost;
        ready.push(await started.shift()!.result);
      }
      while (running.size >= threads) await Promise.race(running);
      const result = work.run(stopper.signal);
      const ended: Promise<unknown> = result.catch(() => {}).then(() => running.delete(ended));
      running.add(ended);
      started.push({ cost, result });
      held += cost;
      // Yields after starting the next task, so that the threads work while the caller does.
      while (ready.length > 0) yield ready.shift()!;
    }
    while (started.length > 0) yield await started.shift()!.result;
  } finally {
    outer?.removeEventListener('abort', stop);
    stop();
  }
}
