// Tells files' formats by their bytes, and reads what they say of themselves.
import { open, stat } from 'node:fs/promises';

import { readAt } from '../external/disk.js';
import { unreadable } from './failure.js';
import { describeIpc } from './ipc.js';
import { ParquetDescriber } from './parquet/describe.js';
import type { FileDescription } from './source.js';

const FORMATS = [
  { name: 'a Parquet file', start: 'PAR1', end: 'PAR1' },
  { name: 'an Arrow file', start: 'ARROW1', end: 'ARROW1' },
  { name: 'an Arrow stream', start: '\xff\xff\xff\xff', end: '\xff\xff\xff\xff\0\0\0\0' },
] as const;

/** What else files of tables start with. */
const OTHERS = [
  ['FEA1', 'it is in the old format Feather 1; read it with pyarrow, and write it again'],
  ['PARE', 'it is encrypted'],
  ['\x1f\x8b', 'it is compressed as a whole with gzip; unpack it first'],
  ['PK\x03\x04', 'it is a zip archive; unpack it first'],
] as const;

const MAGIC_BYTES = 8;

/** Undefined for a Parquet file. */
async function describeOther(
  path: string,
  signal: AbortSignal | undefined,
): Promise<FileDescription | undefined> {
  const stats = await stat(path); // Opening a pipe would wait for its writer.
  if (!stats.isFile()) throw new Error('it is not a regular file');
  const { size } = stats;
  if (size === 0) throw new Error('it is empty');
  await using file = await open(path);
  const count = Math.min(size, MAGIC_BYTES);
  const head = (await readAt(file, 0, count)).toString('latin1');
  const tail = (await readAt(file, size - count, size)).toString('latin1');
  const format = FORMATS.find(({ start }) => head.startsWith(start));
  if (!format)
    throw new Error(
      OTHERS.find(([start]) => head.startsWith(start))?.[1] ??
        'it is neither Arrow IPC nor Parquet',
    );
  if (size <= MAGIC_BYTES + format.end.length || !tail.endsWith(format.end))
    throw new Error(`it is truncated: it starts as ${format.name}, but doesn't end as one`);
  return format.start === 'PAR1'
    ? undefined
    : { path, bytes: size, ...(await describeIpc(file, size, signal)) };
}

/** Checks the ends and the schema of every file, so that a bad one stops the sort before it starts. */
export async function describeFiles(
  paths: string[],
  signal: AbortSignal | undefined,
): Promise<FileDescription[]> {
  const parquet = new ParquetDescriber(signal);
  // Threads read many footers at once, so they are tried first where the name suggests it.
  const known = await parquet.describe(paths.filter((path) => /\.(parquet|pq)$/i.test(path)));
  for (const path of paths) {
    signal?.throwIfAborted();
    if (known.has(path)) continue;
    const source = await describeOther(path, signal).catch((error: unknown) => {
      signal?.throwIfAborted();
      throw unreadable(path, error);
    });
    if (source) known.set(path, source);
  }
  const rest = await parquet.describe(paths.filter((path) => !known.has(path)));
  return paths.map((path) => {
    const source = known.get(path) ?? rest.get(path);
    if (!source) throw unreadable(path, 'it has changed during the sort');
    return source;
  });
}
