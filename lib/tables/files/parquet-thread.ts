// Runs parquet-wasm in a thread. It answers a damaged file with a panic that no promise catches, which
// would end the process. There it ends the thread, and decoding overlaps with sorting besides.
import { once } from 'node:events';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';

import { messageOf } from '../../common/errors.js';
import { missingPeer } from '../../runtime/peer.js';
import { inPackage } from '../../runtime/package-path.js';
import type { Calls } from './parquet-child.js';

const CHILD = 'dist/tables/files/parquet-child.js';

/** Kept for the next file, since starting one takes longer than reading a small file. */
let idle: Worker | undefined;

function startWorker(): Worker {
  // As code, since a thread inherits --input-type, which refuses a file.
  const worker = new Worker(`import(${JSON.stringify(pathToFileURL(inPackage(CHILD)).href)})`, {
    eval: true,
  });
  return worker.on('error', () => idle === worker && (idle = undefined));
}

function explainPanic(error: unknown): never {
  if (messageOf(error) !== 'unreachable') throw error;
  throw new Error(
    "parquet-wasm has failed on it: it is damaged, or has something that the library doesn't support",
  );
}

export class ParquetThread implements AsyncDisposable {
  /** Set while a file is partly read or written, which leaves the thread unfit for another. */
  isBusy = false;
  readonly #worker = idle ?? startWorker();
  readonly #died: Promise<never>;
  readonly #released = new AbortController();
  #hasFailed = false;

  constructor() {
    idle = undefined;
    this.#worker.ref();
    this.#died = once(this.#worker, 'exit', this.#released).then(() =>
      Promise.reject(new Error('its thread has ended')),
    );
    this.#died.catch(() => (this.#hasFailed = true));
  }

  /** One call at a time. It may be awaited late, or never. */
  call<Name extends keyof Calls>(
    name: Name,
    ...args: Parameters<Calls[Name]>
  ): Promise<Awaited<ReturnType<Calls[Name]>>> {
    const ask = async (): Promise<never> => {
      if (this.#hasFailed) await this.#died;
      this.#worker.postMessage([name, ...args], []);
      return ((await once(this.#worker, 'message')) as [never])[0];
    };
    const answer = ask().catch(missingPeer('Parquet', 'parquet-wasm')).catch(explainPanic);
    answer.catch(() => {});
    return answer;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const isFit = !this.isBusy && !this.#hasFailed;
    this.#released.abort();
    if (isFit && !idle) {
      this.#worker.unref();
      idle = this.#worker;
    } else {
      await this.#worker.terminate();
    }
  }
}
