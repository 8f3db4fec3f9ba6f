// Checks what sortFiles is asked to do, before any work starts.
import { access, constants, realpath, stat } from 'node:fs/promises';
import { dirname, extname } from 'node:path';

import { Schema, Table } from 'apache-arrow';

import { badArgument, codedError, messageOf } from '../../common/errors.js';
import { checkedCount } from '../../common/options.js';
import type { SortKey } from '../memory/sort-keys.js';
import { argsortTable } from '../memory/sort.js';
import { checkedPath } from '../external/options.js';
import { registerCodec } from './codecs.js';
import type { Compression, Encoding, FileFormat } from './format.js';
import { inspect, type Inputs } from './input.js';
import { emptyParquet } from './parquet.js';

const EXTENSIONS: Partial<Record<string, FileFormat>> = {
  '.arrow': 'arrow',
  '.feather': 'arrow',
  '.ipc': 'arrow',
  '.arrows': 'arrows',
  '.parquet': 'parquet',
  '.pq': 'parquet',
};

export interface Request {
  inputs: Inputs;
  by: SortKey[];
  out: string;
  encoding: Encoding;
  limit: number;
  signal: AbortSignal | undefined;
}

function oneOf<T extends string>(name: string, value: unknown, choices: T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw badArgument('ERR_INVALID_ARG_VALUE', name, `one of ${choices.join(', ')}`, value);
}

function encodingOf(
  out: string,
  isFolder: boolean,
  given: { format?: unknown; compression?: unknown },
): Encoding {
  const named =
    given.format ?? EXTENSIONS[extname(out).toLowerCase()] ?? (isFolder ? 'arrow' : undefined);
  if (!named) {
    const endings = Object.keys(EXTENSIONS).join(', ');
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      `${out} doesn't say its format; end it in one of ${endings}, or give a format`,
    );
  }
  const format = oneOf<FileFormat>('format', named, ['arrow', 'arrows', 'parquet']);
  const choices: Compression[] =
    format === 'parquet' ? ['snappy', 'zstd', 'lz4', 'none'] : ['none', 'lz4', 'zstd'];
  return {
    format,
    compression: oneOf(`the compression of ${format}`, given.compression ?? choices[0], choices),
  };
}

/** Gives the path behind any link. A sort across machines checks its folder itself. */
async function checkedOut(out: string, isFolder: boolean, { files }: Inputs): Promise<string> {
  const refusal = (why: string): Error =>
    codedError('ERR_INVALID_ARG_VALUE', `can't write ${out}: ${why}`);
  const path = await realpath(out).catch(() => out);
  const old = await stat(path, { bigint: true }).catch(() => undefined);
  for (const input of old ? files : []) {
    const { dev, ino } = await stat(input.path, { bigint: true });
    if (dev === old?.dev && ino === old.ino) throw refusal(`it is the input ${input.path}`);
  }
  if (old && !isFolder && !old.isFile()) throw refusal('it is not a regular file');
  await access(`${dirname(path)}/`, constants.W_OK).catch((error: unknown) => {
    throw refusal(`its folder is missing or can't be written (${messageOf(error)})`);
  });
  return path;
}

export async function requestFrom(
  files: unknown,
  by: SortKey[],
  given: Partial<Record<'out' | 'format' | 'compression' | 'limit' | 'redis', unknown>>,
  signal: AbortSignal | undefined,
): Promise<Request> {
  const paths = [files].flat().map((path, i) => checkedPath(`files[${i}]`, path));
  if (paths.length === 0)
    throw codedError('ERR_INVALID_ARG_VALUE', 'files is empty, but must name at least one file');
  const isFolder = given.redis !== undefined;
  const out = checkedPath('out', given.out);
  const encoding = encodingOf(out, isFolder, given);
  const limit = given.limit === undefined ? Infinity : checkedCount('limit', given.limit);
  const { format, compression } = encoding;
  if (format !== 'parquet' && (compression === 'lz4' || compression === 'zstd'))
    await registerCodec(compression);
  const inputs = await inspect(paths, signal);
  if (format === 'parquet') await emptyParquet(inputs, compression);
  await argsortTable(new Table(new Schema(inputs.type.children)), by, { device: 'cpu' });
  return { inputs, by, out: await checkedOut(out, isFolder, inputs), encoding, limit, signal };
}
