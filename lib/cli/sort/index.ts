// `hipsort sort`: sorts files, on this machine or on workers.
import { parseArgs } from 'node:util';

import type { Compression, FileFormat } from '../../tables/index.js';
import {
  countFrom,
  keysFrom,
  loadTables,
  namesFrom,
  SHARED_FLAGS,
  sharedOptions,
} from './flags.js';
import { inFlags } from './messages.js';
import { counted, ProgressDisplay } from './progress.js';
import { onStopSignal } from './signals.js';

const USAGE = `Usage: hipsort sort FILES… --by KEYS --out PATH [flags]

Sorts the rows of Arrow IPC and Parquet files of any size, stably. A folder stands for its files, to
any depth. Every column comes out as it went in, or the sort is refused.

  --by KEYS          columns, such as origin,delay:desc. Each may be followed by :desc, :nulls-first,
                     :nan-first, and for a dictionary :codes or :values. a/b is the field b of the
                     struct a. A backslash makes the next character part of the name.
  --out PATH         the file to write, or with --redis the folder of parts
  --limit K          keep only the first K rows
  --columns NAMES    write only these columns, such as origin,delay
  --no-partitions    don't make columns of folders named name=value
  --format NAME      arrow, arrows (a stream) or parquet (default: by the ending of --out)
  --compression NAME none, lz4, zstd, or for Parquet snappy, gzip or brotli (default: none for Arrow;
                     for Parquet the first input's, or snappy)
  --row-group-rows N the rows in a row group of Parquet (default: 131072)
  --device ID        auto, cpu, gpu, or an id such as hip:0 (default: auto)
  --memory SIZE      the most memory for rows, such as 512M (default: 2G, or a quarter of the machine's)
  --spill-dir DIR    where the rest goes (default: the temporary folder)
  --redis URL        run on the \`hipsort worker\` processes that listen there; \`env\` reads REDIS_URL
  --queue NAME       with --redis, the queue (default: hipsort)
  --parts N          with --redis, how many parts to aim for
  --overwrite        with --redis, replace the folder of an earlier sort
  --quiet            show no progress`;

export async function runSort(args: string[]): Promise<number> {
  const text = { type: 'string' } as const;
  const { values: flags, positionals: files } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      ...SHARED_FLAGS,
      by: { ...text, multiple: true },
      out: { ...text, short: 'o' },
      limit: text,
      columns: { ...text, multiple: true },
      'no-partitions': { type: 'boolean' },
      'row-group-rows': text,
      format: text,
      compression: text,
      parts: text,
      overwrite: { type: 'boolean' },
    },
  });
  if (flags.help) {
    console.log(USAGE);
    return 0;
  }
  if (files.length === 0 || !flags.by || !flags.out)
    throw new Error(`it needs files, --by and --out\n\n${USAGE}`);
  const by = keysFrom(flags.by);
  const options = {
    ...sharedOptions(flags),
    out: flags.out,
    redis: flags.redis,
    overwrite: flags.overwrite,
    limit: countFrom('--limit', flags.limit),
    columns: namesFrom(flags.columns),
    partitions: !flags['no-partitions'],
    rowGroupRows: countFrom('--row-group-rows', flags['row-group-rows']),
    parts: countFrom('--parts', flags.parts),
    format: flags.format as FileFormat | undefined,
    compression: flags.compression as Compression | undefined,
  };
  const { sortFiles } = await loadTables('sort');

  const stopper = new AbortController();
  const { signal } = stopper;
  onStopSignal((status) => stopper.abort(status));
  let result;
  try {
    using display = new ProgressDisplay(flags.quiet ?? false);
    result = await sortFiles(files, by, {
      ...options,
      signal,
      onProgress: (progress) => display.show(progress),
    });
  } catch (error) {
    if (signal.aborted) return signal.reason as number;
    throw inFlags(error, by);
  }
  const parts = flags.redis ? `${counted(result.files.length, 'part')} in ` : '';
  const seconds = process.uptime().toFixed(1);
  console.log(
    `Wrote ${counted(result.rows, 'row')} to ${parts}${flags.out} in ${seconds} s on ${result.devices.join(', ')}`,
  );
  return 0;
}
