import { fromAddon, type HostArray, type Like } from '../common/dtype.js';
import { elementsOf } from '../common/elements.js';
import { sort, type NanOrder, type SortOptions } from '../ops/index.js';
import { knownOptions } from '../common/options.js';
import { WorkerPool } from './worker-pool.js';
import { mergeSort, type Columns } from './merge-sort.js';
import {
  dtypeOfInput,
  LARGE_OPTIONS,
  readSettings,
  requireUint32Positions,
  type LargeOptions,
} from './options.js';

/** Options of {@link sortLarge} and {@link argsortLarge}. */
export interface SortLargeOptions<T extends HostArray = HostArray> extends LargeOptions<T> {
  /** The default is false. Equal keys keep their input order either way. */
  descending?: boolean | undefined;
  nan?: NanOrder | undefined;
}

async function run(x: HostArray, options: unknown, wanted: 'keys' | 'positions'): Promise<Columns> {
  const given = knownOptions(options, ['descending', ...LARGE_OPTIONS]);
  const keys = elementsOf(x, 'x');
  const { length, BYTES_PER_ELEMENT: keyBytes } = keys;
  const withPositions = wanted === 'positions';
  if (withPositions) requireUint32Positions(length, 'sort it in parts');
  const order = { descending: given.descending, nan: given.nan } as SortOptions;
  const dtype = dtypeOfInput(x, given.dtype);
  // An empty sort checks the options.
  sort(keys.subarray(0, 0), { ...order, dtype });
  const settings = readSettings(given);

  using pool = new WorkerPool(settings, { dtype, keyBytes, withPositions, length });
  const report = (done: number): void => settings.onProgress({ done, total: 2 * length });
  return await mergeSort(pool, { keys, wanted, order, report });
}

/**
 * What `sort(x)` gives, for a flat typed array of any length. The devices share the work in pieces that
 * fit their memory limits, and the event loop stays free. Leave `x` alone until it settles.
 */
export async function sortLarge<T extends HostArray>(
  x: T,
  options?: SortLargeOptions<T>,
): Promise<Like<T>> {
  return fromAddon((await run(x, options, 'keys')).keys!, x) as Like<T>;
}

/** What `argsort(x)` gives, for up to 2^32 elements. It works as {@link sortLarge} does. */
export async function argsortLarge<T extends HostArray>(
  x: T,
  options?: SortLargeOptions<T>,
): Promise<Uint32Array<ArrayBuffer>> {
  return (await run(x, options, 'positions')).positions as Uint32Array<ArrayBuffer>;
}
