// A file with no name, which the system removes however the process or its worker thread ends.
import { close, openSync, read, unlinkSync, writev } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

import { randomName, type ReadableFile, type WritableFile } from './disk.js';

/** Closes the files of a sort that was dropped halfway. */
const forgotten = new FinalizationRegistry<number>((descriptor) => close(descriptor, () => {}));

export class ScratchFile implements ReadableFile, WritableFile {
  /** How much has been written. */
  size = 0;
  #descriptor: number;

  /** Both calls are synchronous, so that the name exists for as short a time as can be. */
  constructor(folder: string) {
    const path = join(folder, `hipsort-${randomName()}`);
    this.#descriptor = openSync(path, 'wx+', 0o600);
    forgotten.register(this, this.#descriptor, this);
    unlinkSync(path);
  }

  async writev(pieces: Uint8Array[]): Promise<{ bytesWritten: number }> {
    const { bytesWritten } = await promisify(writev)(this.#descriptor, pieces, this.size);
    this.size += bytesWritten;
    return { bytesWritten };
  }

  read(into: Buffer, at: number, length: number, position: number): Promise<{ bytesRead: number }> {
    return promisify(read)(this.#descriptor, into, at, length, position);
  }

  async close(): Promise<void> {
    const descriptor = this.#descriptor;
    this.#descriptor = -1; // The system soon gives the number to another file.
    if (forgotten.unregister(this)) await promisify(close)(descriptor);
  }
}
