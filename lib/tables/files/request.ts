// Checks what sortFiles is asked to do, before any work starts.
import { access, constants, realpath, stat } from 'node:fs/promises';
import { basename, dirname, extname, join } from 'node:path';

import { badArgument, codedError, messageOf } from '../../common/errors.js';
import { checkedBoolean, checkedCount } from '../../common/options.js';
import { totalOf } from '../../common/totals.js';
import { checkedPath, checkedPositive, checkedText, memoryFrom } from '../external/options.js';
import type { SortKey } from '../memory/sort-keys.js';
import { Budget } from './budget.js';
import { registerCodec } from './codecs.js';
import { findFiles } from './find.js';
import type { Compression, FileFormat } from './format.js';
import { CODECS } from './parquet/protocol.js';
import { planSort, type Plan } from './plan.js';
import { rowsIn, type InputRange } from './rows.js';
import type { FileDescription } from './source.js';
import { describeFiles } from './describe.js';

export const FILE_OPTIONS = [
  'out',
  'format',
  'compression',
  'limit',
  'columns',
  'partitions',
  'rowGroupRows',
] as const;

const EXTENSIONS: Partial<Record<string, FileFormat>> = {
  '.arrow': 'arrow',
  '.feather': 'arrow',
  '.ipc': 'arrow',
  '.arrows': 'arrows',
  '.parquet': 'parquet',
  '.pq': 'parquet',
};

const ROW_GROUP_ROWS = 131_072;
/** Parquet's first LZ4, which has given way to the one that we write. */
const OLD_LZ4 = 5;

export interface SortRequest {
  /** Every input file, also those without rows. */
  paths: string[];
  inputs: InputRange[];
  plan: Plan;
  /** The keys, for the plan's sorted columns. */
  by: SortKey[];
  out: string;
  limit: number;
  /** How many rows the output must have, by the inputs' metadata and the limit. */
  rows: number;
  signal: AbortSignal | undefined;
}

type GivenOptions = Partial<
  Record<(typeof FILE_OPTIONS)[number] | 'redis' | 'memoryBytes', unknown>
>;

function oneOf<T extends string>(name: string, value: unknown, choices: T[]): T {
  if (choices.includes(value as T)) return value as T;
  throw badArgument('ERR_INVALID_ARG_VALUE', name, `one of ${choices.join(', ')}`, value);
}

function formatOf(out: string, { format, redis }: GivenOptions): FileFormat {
  const named =
    format ?? EXTENSIONS[extname(out).toLowerCase()] ?? (redis === undefined ? undefined : 'arrow');
  if (named) return oneOf<FileFormat>('format', named, ['arrow', 'arrows', 'parquet']);
  const endings = Object.keys(EXTENSIONS).join(', ');
  throw codedError(
    'ERR_INVALID_ARG_VALUE',
    `${out} doesn't say its format; end it in one of ${endings}, or give a format`,
  );
}

function compressionFor(format: FileFormat, given: unknown): Compression | undefined {
  const choices: Compression[] =
    format === 'parquet'
      ? ['snappy', 'zstd', 'lz4', 'gzip', 'brotli', 'none']
      : ['none', 'lz4', 'zstd'];
  if (given !== undefined) return oneOf(`the compression of ${format}`, given, choices);
  return format === 'parquet' ? undefined : 'none';
}

function compressionOf({ parquet }: FileDescription): Compression {
  const codec = parquet?.footer.groups[0]?.chunks[0]?.codec;
  if (codec === OLD_LZ4) return 'lz4';
  return (Object.keys(CODECS) as Compression[]).find((name) => CODECS[name] === codec) ?? 'snappy';
}

function columnsFrom(value: unknown): string[] | undefined {
  if (value === undefined) return undefined;
  if (!Array.isArray(value) || !value.every((name) => typeof name === 'string'))
    throw badArgument('ERR_INVALID_ARG_TYPE', 'columns', 'a list of names', value);
  if (value.length === 0)
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      'columns is empty, but must name at least one column',
    );
  return value;
}

const cantWrite = (out: string, why: string): Error =>
  codedError('ERR_INVALID_ARG_VALUE', `can't write ${out}: ${why}`);

/** Gives the path behind any link. */
async function outFrom(given: unknown): Promise<string> {
  if (given === '-')
    throw cantWrite(
      '-',
      'the output is checked before it appears, so it must be a file and not standard output; for a file of that name, give ./-',
    );
  const out = checkedPath('out', given);
  return realpath(out).catch(async () =>
    join(await realpath(dirname(out)).catch(() => dirname(out)), basename(out)),
  );
}

/** A sort across machines checks its folder itself. */
async function checkOut(out: string, isFolder: boolean, inputs: string[]): Promise<void> {
  const old = await stat(out, { bigint: true }).catch(() => undefined);
  const stats = old ? await Promise.all(inputs.map((path) => stat(path, { bigint: true }))) : [];
  const same = inputs[stats.findIndex(({ dev, ino }) => dev === old!.dev && ino === old!.ino)];
  if (same) throw cantWrite(out, `it is the input ${same}`);
  if (old && !isFolder && !old.isFile()) throw cantWrite(out, 'it is not a regular file');
  await access(`${dirname(out)}/`, constants.W_OK).catch((error: unknown) => {
    throw cantWrite(out, `its folder is missing or can't be written (${messageOf(error)})`);
  });
}

/** Writers guess the columns of a file without rows, so it counts only if no file has any. */
function withoutEmpty(inputs: InputRange[]): InputRange[] {
  const filled = inputs.filter((input) => rowsIn(input) > 0);
  if (filled.length > 0) return filled;
  return [inputs.reduce((a, b) => (b.source.fields.length > a.source.fields.length ? b : a))];
}

export async function requestFrom(
  files: unknown,
  keys: SortKey[],
  given: GivenOptions,
  signal: AbortSignal | undefined,
): Promise<SortRequest> {
  const named = [files].flat().map((path, i) => checkedText(`files[${i}]`, path, 'a path'));
  if (named.length === 0)
    throw codedError('ERR_INVALID_ARG_VALUE', 'files is empty, but must name at least one file');
  const isFolder = given.redis !== undefined;
  const out = await outFrom(given.out);
  const format = formatOf(given.out as string, given);
  const compression = compressionFor(format, given.compression);
  const limit = given.limit === undefined ? Infinity : checkedCount('limit', given.limit);
  const columns = columnsFrom(given.columns);
  const hasPartitions = checkedBoolean('partitions', given.partitions ?? true);
  const rowGroupRows = checkedPositive('rowGroupRows', given.rowGroupRows ?? ROW_GROUP_ROWS);
  if (given.rowGroupRows !== undefined && format !== 'parquet')
    throw codedError('ERR_INVALID_ARG_VALUE', 'rowGroupRows needs Parquet output');
  const budget = new Budget(memoryFrom(given.memoryBytes));
  if (format !== 'parquet' && (compression === 'lz4' || compression === 'zstd'))
    await registerCodec(compression);

  const found = await findFiles(named, out, signal);
  const paths = found.map(({ path }) => path);
  const sources = await describeFiles(paths, signal);
  await checkOut(out, isFolder, paths);
  const inputs = withoutEmpty(
    sources.map((source, i): InputRange => ({
      source,
      partitions: hasPartitions ? found[i]!.partitions : [],
      from: 0,
      to: source.groupRows.length,
    })),
  );
  const rows = totalOf(inputs, rowsIn);
  const encoding = { format, compression: compression ?? compressionOf(inputs[0]!.source) };
  const isWhole = !isFolder && limit >= rows;
  const { plan, by } = await planSort(inputs, {
    by: keys,
    columns,
    encoding,
    rowGroupRows,
    isWhole,
    budget,
    signal,
  });
  return { paths, inputs, plan, by, out, limit, rows: Math.min(limit, rows), signal };
}
