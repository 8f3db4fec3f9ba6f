import { dtypeForAddon, fromAddon, type HostArray, type Like } from '../common/dtype.js';
import { elementsOf, type Elements } from '../common/elements.js';
import { knownOptions } from '../common/options.js';
import { argsort, gather, sort, type NanOrder, type SortOptions } from '../ops/index.js';
import { bytesPerElement, isQuickerAtOnce } from './capacity.js';
import {
  atOnce,
  dtypeOfInput,
  LARGE_OPTIONS,
  readSettings,
  requireUint32Positions,
  type LargeOptions,
} from './options.js';
import { positionsOf, runsOf, type PieceJob } from './pieces.js';
import { mergeRuns, type SortedRun } from './runs.js';

/** Options of {@link sortLarge} and {@link argsortLarge}. */
export interface SortLargeOptions<T extends HostArray = HostArray> extends LargeOptions<T> {
  /**
   * Puts the greatest first. The default is false. Equal keys keep their input order either way.
   */
  descending?: boolean | undefined;
  /** Where NaN goes. By default it is the greatest value. */
  nan?: NanOrder | undefined;
}

async function run(
  x: HostArray,
  options: unknown,
  wanted: 'keys' | 'positions',
): Promise<SortedRun> {
  const given = knownOptions(options, ['descending', ...LARGE_OPTIONS]);
  const elements = elementsOf(x, 'x');
  const { length } = elements;
  if (wanted === 'positions') requireUint32Positions(length, 'sort it in parts');
  const order = { descending: given.descending, nan: given.nan } as SortOptions;
  const settings = readSettings(given);
  const report = (done: number): void => settings.onProgress({ done, total: 2 * length });
  const elementBytes = bytesPerElement(elements.BYTES_PER_ELEMENT, wanted === 'positions');
  const onHost = { dtype: dtypeForAddon(x, given.dtype), ...order } as SortOptions;

  if (isQuickerAtOnce(settings.devices, length, elementBytes)) {
    return atOnce(elements, 2 * length, settings, () =>
      wanted === 'keys'
        ? { keys: sort(elements, onHost) as Elements, start: 0 }
        : {
            keys: elements,
            positions: new Uint32Array(argsort(elements, onHost).buffer),
            start: 0,
          },
    );
  }

  const dtype = dtypeOfInput(x, given.dtype);
  // An empty sort checks the options.
  const empty = sort(elements.subarray(0, 0), onHost) as Elements;
  const work: PieceJob['work'] = async (piece, stream, signal) => {
    if (wanted === 'keys') {
      sort(piece, { ...order, stream, out: piece });
      return { keys: (await piece.download({ signal })) as Elements };
    }
    using indices = argsort(piece, { ...order, stream });
    // Only a merge needs the keys.
    using keys = piece.length < length ? gather(piece, indices, { stream }) : undefined;
    const positions = await positionsOf(indices, signal);
    return {
      keys: ((await keys?.download({ signal })) as Elements | undefined) ?? empty,
      positions,
    };
  };
  let sorted = 0;
  const runs = await runsOf(
    { x: elements, dtype, elementBytes, work, finished: (count) => report((sorted += count)) },
    settings,
  );
  if (runs.length <= 1) report(2 * length);
  if (runs.length === 1) return runs[0]!;
  return mergeRuns(runs, {
    empty,
    dtype,
    descending: order.descending === true,
    nanLast: order.nan === 'last',
    wanted,
    length,
    signal: settings.signal,
    report: (merged) => report(length + merged),
  });
}

/**
 * What `sort(x)` gives, for a flat typed array of any length. If no device has room for it, they share
 * it in pieces. The event loop stays free. Leave `x` alone until it settles.
 */
export async function sortLarge<T extends HostArray>(
  x: T,
  options?: SortLargeOptions<T>,
): Promise<Like<T>> {
  return fromAddon((await run(x, options, 'keys')).keys, x) as Like<T>;
}

/** What `argsort(x)` gives, for up to 2^32 elements. It works as {@link sortLarge} does. */
export async function argsortLarge<T extends HostArray>(
  x: T,
  options?: SortLargeOptions<T>,
): Promise<Uint32Array<ArrayBuffer>> {
  return (await run(x, options, 'positions')).positions!;
}
