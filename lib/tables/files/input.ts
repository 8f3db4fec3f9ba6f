// Finds input files, tells their formats by their bytes, and names the one that is at fault.
import { open, readdir, stat, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';

import { codedError, codeOf, messageOf } from '../../common/errors.js';
import type { Chunk } from '../external/chunk.js';
import { readAt } from '../external/disk.js';
import { commonColumns } from '../external/schema.js';
import type { Columns, Contents } from './format.js';
import { decodeFile, decodeStream } from './ipc.js';
import { decodeParquet } from './parquet.js';

const FORMATS = [
  { name: 'a Parquet file', start: 'PAR1', end: 'PAR1', decode: decodeParquet },
  { name: 'an Arrow file', start: 'ARROW1', end: 'ARROW1', decode: decodeFile },
  {
    name: 'an Arrow stream',
    start: '\xff\xff\xff\xff',
    end: '\xff\xff\xff\xff\0\0\0\0',
    decode: decodeStream,
  },
];

/** What else files of tables start with. */
const OTHERS = [
  ['FEA1', 'it is in the old format Feather 1; read it with pyarrow, and write it again'],
  ['PARE', 'it is encrypted'],
  ['\x1f\x8b', 'it is compressed as a whole with gzip; unpack it first'],
  ['PK\x03\x04', 'it is a zip archive; unpack it first'],
] as const;

const MARK_BYTES = 8;

/** The numbers in Arrow's schema of RunEndEncoded, ListView and LargeListView. */
const UNREAD_TYPE = /Unrecognized type.*\((22|25|26)\)/;

/** Some of a file's row groups or record batches. */
export interface FileRange {
  path: string;
  from: number;
  to: number;
}

export interface Inputs extends Columns {
  files: (FileRange & { bytes: number })[];
}

function reasonOf(error: unknown): string {
  if (codeOf(error) === 'ENOENT') return "it doesn't exist";
  // A parser that trips over bad bytes says only where in its own code.
  if (error instanceof TypeError || error instanceof RangeError)
    return `it is damaged (${error.message})`;
  if (!UNREAD_TYPE.test(messageOf(error))) return messageOf(error);
  return "it has a run-end encoded or list view column, which apache-arrow can't read; write that as a plain column";
}

function unreadable(path: string, error: unknown): Error {
  const code = codeOf(error) === 'ERR_MISSING_PACKAGE' ? 'ERR_MISSING_PACKAGE' : 'ERR_BAD_FILE';
  return Object.assign(codedError(code, `can't read ${path}: ${reasonOf(error)}`), {
    cause: error,
  });
}

async function decode(file: FileHandle, size: number): Promise<Contents> {
  if (size === 0) throw new Error('it is empty');
  const mark = Math.min(size, MARK_BYTES);
  const head = (await readAt(file, 0, mark)).toString('latin1');
  const tail = (await readAt(file, size - mark, size)).toString('latin1');
  const format = FORMATS.find(({ start }) => head.startsWith(start));
  if (!format)
    throw new Error(
      OTHERS.find(([start]) => head.startsWith(start))?.[1] ??
        'it is neither Arrow IPC nor Parquet',
    );
  if (size <= MARK_BYTES + format.end.length || !tail.endsWith(format.end))
    throw new Error(`it is truncated: it starts as ${format.name}, but doesn't end as one`);
  return format.decode(file, size);
}

async function* opened<T>(
  path: string,
  use: (contents: Contents, size: number) => AsyncIterable<T> | T[],
): AsyncGenerator<T> {
  try {
    const stats = await stat(path); // Opening a pipe would wait for its writer.
    if (!stats.isFile()) throw new Error('it is not a regular file');
    await using file = await open(path);
    yield* use(await decode(file, stats.size), stats.size);
  } catch (error) {
    throw unreadable(path, error);
  }
}

/** The rows of a file, or of some of its groups. */
export function readChunks(path: string, from = 0, to = Infinity): AsyncGenerator<Chunk> {
  return opened(path, (contents) => contents.read(from, Math.min(to, contents.groups)));
}

export async function readAll(path: string, from?: number, to?: number): Promise<Chunk[]> {
  const chunks = [];
  for await (const chunk of readChunks(path, from, to)) chunks.push(chunk);
  return chunks;
}

/** A folder stands for its files, by name, without those that tools leave, such as _SUCCESS. */
async function filesAt(path: string): Promise<string[]> {
  if (!(await stat(path).catch(() => undefined))?.isDirectory()) return [path];
  const names = (await readdir(path)).filter((name) => !/^[._]/.test(name));
  if (names.length === 0) throw unreadable(path, 'it is a folder with no files');
  return names
    .sort(new Intl.Collator('en', { numeric: true }).compare)
    .map((name) => join(path, name));
}

/** Checks the ends and the schema of every file, so that a bad one stops the sort before it starts. */
export async function inspect(paths: readonly string[], signal?: AbortSignal): Promise<Inputs> {
  let inputs: Inputs | undefined;
  for (const path of (await Promise.all(paths.map(filesAt))).flat()) {
    signal?.throwIfAborted();
    for await (const { type, metadata, groups, bytes } of opened(path, (contents, size) => [
      { ...contents, bytes: size },
    ])) {
      inputs ??= { type, metadata, files: [] };
      inputs.files.push({ path, from: 0, to: groups, bytes });
      try {
        inputs.type = commonColumns(inputs.type, type, inputs.files[0]!.path, path);
      } catch (error) {
        throw codedError('ERR_BAD_FILE', messageOf(error));
      }
    }
  }
  return inputs!;
}
