// Temporary files, and writes that say when the disk is full.
import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';

import { codedError, codeOf, messageOf } from '../../common/errors.js';
import { totalLength } from '../../common/totals.js';

// The retries outlast another process that is still writing there.
const WHOLLY = { recursive: true, force: true, maxRetries: 5 };
const FULL = new Set(['ENOSPC', 'EDQUOT', 'EFBIG']);

const live = new Set<string>();

function removeLive(): void {
  for (const path of live) rmSync(path, WHOLLY);
}

export function remove(path: string): Promise<void> {
  return rm(path, WHOLLY);
}

export function randomName(): string {
  return randomBytes(6).toString('hex');
}

/** An unused path. Whatever is put there goes away on disposal, or when the process exits. */
export class Temporary implements AsyncDisposable {
  readonly path: string;

  constructor(folder: string, name: string) {
    this.path = join(folder, name);
    if (live.size === 0) process.on('exit', removeLive);
    live.add(this.path);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await remove(this.path).catch((error: unknown) => {
      if (codeOf(error) !== 'ENOTDIR') throw error;
    });
    live.delete(this.path);
    if (live.size === 0) process.off('exit', removeLive);
  }
}

/** Runs work that writes in `folder`. */
export async function writingIn<T>(folder: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!FULL.has(codeOf(error) ?? '')) throw error;
    const message = `there is no room left in the folder ${folder} (${messageOf(error)})`;
    throw Object.assign(codedError('ERR_DISK_FULL', message), { cause: error });
  }
}

/** A `FileHandle` is one. */
export interface WritableFile {
  writev(pieces: Uint8Array[]): Promise<{ bytesWritten: number }>;
}

/** A `FileHandle` is one. */
export interface ReadableFile {
  read(into: Buffer, at: number, length: number, position: number): Promise<{ bytesRead: number }>;
}

export async function append(file: WritableFile, pieces: Uint8Array[]): Promise<void> {
  if (pieces.length === 0) return;
  const { bytesWritten } = await file.writev(pieces);
  // A short write has no error, so the rest is written by a call that gives one.
  if (bytesWritten < totalLength(pieces))
    await append(file, [Buffer.concat(pieces).subarray(bytesWritten)]);
}

export async function readAt(
  file: ReadableFile,
  start: number,
  end: number,
): Promise<Buffer<ArrayBuffer>> {
  const bytes = Buffer.allocUnsafeSlow(end - start);
  for (let at = 0; at < bytes.length;) {
    const size = Math.min(bytes.length - at, 2 ** 30); // The length of one read is an int32.
    const { bytesRead } = await file.read(bytes, at, size, start + at);
    if (bytesRead === 0) throw new Error('the file ends too soon');
    at += bytesRead;
  }
  return bytes;
}
