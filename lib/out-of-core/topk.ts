import { fromAddon, isHostArray, type HostArray, type Like } from '../common/dtype.js';
import { elementsOf, type Elements } from '../common/elements.js';
import { badArgument } from '../common/errors.js';
import { topk, type Topk, type TopkOptions } from '../ops/index.js';
import { checkedCount, knownOptions } from '../common/options.js';
import { checkedChunks, isChunks, WINDOW_LENGTH, windowsOf, type Chunks } from './chunks.js';
import { WorkerPool } from './worker-pool.js';
import { detached } from './worker.js';
import { RunningTopk } from './running-topk.js';
import {
  dtypeOfInput,
  LARGE_OPTIONS,
  readSettings,
  requireUint32Positions,
  type LargeOptions,
} from './options.js';

/** Options of {@link topkLarge}. */
export interface TopkLargeOptions<T extends HostArray = HostArray>
  extends LargeOptions<T>, Pick<TopkOptions, 'largest' | 'nan'> {}

/**
 * What `topk(x, k)` gives, for up to 2^32 elements. The devices share the work in pieces that fit their
 * memory limits, and the event loop stays free.
 *
 * `x` is a flat typed array, to be left alone until the promise settles, or an iterable of chunks, which
 * is read in constant memory. Its source may reuse a chunk once it is asked for the next.
 */
export function topkLarge<T extends HostArray>(
  x: T | Chunks<T>,
  k: number,
  options?: TopkLargeOptions<T>,
): Promise<Topk<Like<T>, Uint32Array<ArrayBuffer>>>;
export async function topkLarge(x: unknown, k: number, options?: unknown): Promise<unknown> {
  const given = knownOptions(options, ['largest', ...LARGE_OPTIONS]);
  const order = { largest: given.largest, nan: given.nan } as TopkOptions;
  const settings = readSettings(given);

  const select = async (
    like: HostArray,
    windows: AsyncIterable<Elements> | Elements[],
    total?: number,
  ): Promise<unknown> => {
    const empty = elementsOf(like, 'x').subarray(0, 0) as Elements;
    const dtype = dtypeOfInput(like, given.dtype);
    // An empty top-k checks the options.
    topk(empty, 0, { ...order, dtype });
    const [keyBytes, length] = [empty.BYTES_PER_ELEMENT, total ?? WINDOW_LENGTH];
    using pool = new WorkerPool(settings, { dtype, keyBytes, withPositions: true, length });
    const running = new RunningTopk(pool, empty, k, order);
    for await (const window of windows) {
      requireUint32Positions(running.seen + window.length, 'join its parts with mergeTopk');
      await running.add(window, (done) => settings.onProgress({ done, total }));
    }
    if (running.seen < (total ?? 0)) throw detached();
    checkedCount('k', k, running.seen, 'the length of x');
    const { values, indices } = await running.best();
    return { values: fromAddon(values, like), indices };
  };

  if (isHostArray(x)) {
    checkedCount('k', k, x.length, 'the length of x');
    return select(x, [elementsOf(x, 'x')], x.length);
  }
  if (!isChunks(x)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', 'x', 'a typed array, or an iterable of them', x);
  }
  checkedCount('k', k);
  const chunks = checkedChunks(x, settings.signal);
  try {
    const { value: first = new Float32Array(0) } = await chunks.next();
    return await select(first, windowsOf(first, chunks));
  } finally {
    await chunks.return(undefined);
  }
}
