import { checkedListener, knownOptions } from '../common/options.js';
import { checkedSignal } from '../runtime/wait.js';
import type { SortKey } from './memory/sort-keys.js';
import { FLOW_OPTIONS, runFlow } from './distributed/submit.js';
import { codedError } from '../common/errors.js';
import { keysFrom, resourcesFrom, SPILL_OPTIONS, type SpillOptions } from './external/options.js';
import { ExternalSorter } from './external/sorter.js';
import type { Compression, FileFormat } from './files/format.js';
import { readInputs } from './files/input.js';
import { writeOutput } from './files/output.js';
import { FILE_OPTIONS, requestFrom } from './files/request.js';
import type { SortedFiles, SortFilesProgress } from './files/results.js';

/** Options of {@link sortFiles}. */
export interface SortFilesOptions extends SpillOptions {
  /** The file to write, or with `redis` the folder of parts. */
  out: string;
  /** The output's format. The default follows the ending of `out`. */
  format?: FileFormat | undefined;
  /**
   * The output's codec. The default is `'none'` for Arrow. For Parquet it is that of the first
   * input, or else `'snappy'`.
   */
  compression?: Compression | undefined;
  /** Keeps only this many first rows. */
  limit?: number | undefined;
  /** Writes only these columns, in this order, and reads only them and the keys. */
  columns?: readonly string[] | undefined;
  /** Whether folders named `name=value` become columns. The default is true. */
  partitions?: boolean | undefined;
  /** The rows in each row group of Parquet, as far as the memory limit allows. The default is 131,072. */
  rowGroupRows?: number | undefined;
  /** The URL of a Redis server, or `'env'` for that in `REDIS_URL`. The sort then runs on the workers that listen there, each with its own device and spill folder. */
  redis?: string | undefined;
  /** With `redis`, the name of the BullMQ queue. The default is `'hipsort'`. */
  queue?: string | undefined;
  /** With `redis`, how many parts to aim for. The default follows the workers and the input's size. */
  parts?: number | undefined;
  /** With `redis`, lets the sort replace the folder of an earlier one. A single file is always replaced. */
  overwrite?: boolean | undefined;
  /** Called as the sort advances. If it throws, the sort fails with that error. */
  onProgress?: ((progress: SortFilesProgress) => void) | undefined;
  /** Stops the sort, which removes its files and rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

/**
 * Sorts the rows of Arrow IPC and Parquet files of any size, stably, into new files. A folder stands for
 * the files in it, to any depth. A reader sees the same columns, types and values in the output, or the sort
 * is refused. The output appears whole or not at all, and never replaces an input.
 */
export async function sortFiles(
  files: string | readonly string[],
  by: SortKey | readonly SortKey[],
  options: SortFilesOptions,
): Promise<SortedFiles> {
  const given = knownOptions(options, [
    ...FILE_OPTIONS,
    ...SPILL_OPTIONS,
    ...FLOW_OPTIONS,
    'onProgress',
    'signal',
  ]);
  const isFlow = given.redis !== undefined;
  const stray = (isFlow ? (['device', 'spillDirectory'] as const) : FLOW_OPTIONS).find(
    (name) => given[name] !== undefined,
  );
  if (stray)
    throw codedError(
      'ERR_INVALID_ARG_VALUE',
      isFlow ? `with redis, each worker has its own ${stray}` : `${stray} needs redis`,
    );
  const signal = checkedSignal(given.signal);
  const onProgress: (news: SortFilesProgress) => void = checkedListener(
    'onProgress',
    given.onProgress,
  );
  const request = await requestFrom(files, keysFrom(by), given, signal);
  if (isFlow) return runFlow(request, given, given.onProgress ? onProgress : undefined);

  const { inputs, plan, out, limit, rows } = request;
  const resources = resourcesFrom(given);
  const settings = { ...resources, by: request.by, limit, signal };
  const { chunks, memoryBytes } = await readInputs(plan, inputs, settings, (done) =>
    onProgress({ phase: 'read', done, total: undefined }),
  );
  await using sorter = new ExternalSorter({ ...settings, memoryBytes });
  for await (const chunk of chunks) await sorter.add(chunk);
  await writeOutput(sorter.sorted(), {
    path: out,
    plan,
    rows,
    memoryBytes: resources.memoryBytes,
    signal,
    onRows: (done) => onProgress({ phase: 'write', done, total: rows }),
  });
  return { rows, files: [out], devices: [resources.device.id] };
}
