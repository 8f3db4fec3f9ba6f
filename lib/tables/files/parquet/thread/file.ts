// Threads open files by their paths, since those of Deno share no descriptors.
import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';

import type { FileStamp } from '../protocol.js';

/** A file this small is read at once, as each call of the system costs more than its bytes. */
const SMALL_FILE = 2 ** 16;

export class InputFile implements Disposable {
  readonly stamp: FileStamp;
  readonly #descriptor: number;
  #whole: Buffer | undefined;

  constructor(path: string) {
    // Opening a pipe would otherwise wait for its writer.
    this.#descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const stats = fstatSync(this.#descriptor);
    this.stamp = { path, bytes: stats.isFile() ? stats.size : 0, changedAt: stats.mtimeMs };
  }

  static reopen({ path, bytes, changedAt }: FileStamp): InputFile {
    const file = new InputFile(path);
    if (file.stamp.bytes === bytes && file.stamp.changedAt === changedAt) return file;
    file[Symbol.dispose]();
    throw new Error('it has changed during the sort');
  }

  read(start: number, end: number, into = Buffer.allocUnsafe(end - start)): Buffer {
    if (this.stamp.bytes > SMALL_FILE) return this.#read(start, end, into);
    this.#whole ??= this.#read(0, this.stamp.bytes, Buffer.allocUnsafe(this.stamp.bytes));
    return into.subarray(0, this.#whole.copy(into, 0, start, end));
  }

  #read(start: number, end: number, into: Buffer): Buffer {
    const length = end - start;
    for (let done = 0; done < length;) {
      const count = readSync(this.#descriptor, into, done, length - done, start + done);
      if (count === 0) throw new Error('it has shrunk');
      done += count;
    }
    return into.subarray(0, length);
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}
