import { fromAddon, isHostArray, type DType, type HostArray, type Like } from '../common/dtype.js';
import { elementsOf, type Elements } from '../common/elements.js';
import { badArgument } from '../common/errors.js';
import { topk, type Topk, type TopkOptions } from '../ops/index.js';
import { checkedCount, knownOptions } from '../common/options.js';
import { isIterable } from '../runtime/iterables.js';
import { openDevice } from '../runtime/open.js';
import { isQuickerAtOnce } from './capacity.js';
import { checkedChunks, windowsOf, type Chunks } from './chunks.js';
import { RunningTopk } from './running-topk.js';
import {
  atOnce,
  dtypeOfInput,
  LARGE_OPTIONS,
  readSettings,
  requireLength,
  requireUint32Positions,
  type LargeOptions,
} from './options.js';

/** Options of {@link topkLarge}. */
export interface TopkLargeOptions<T extends HostArray = HostArray>
  extends LargeOptions<T>, Pick<TopkOptions, 'largest' | 'nan'> {}

/** An empty typed array that carries `dtype`. The addon checks that. */
function emptyOf(dtype: unknown): HostArray {
  using buffer = openDevice('cpu').hostBuffer(dtype as DType, 0);
  return buffer.data.slice();
}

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
    const running = new RunningTopk({ empty, dtype, k, order }, settings);
    for await (const window of windows) {
      requireUint32Positions(running.seen + window.length, 'join its parts with mergeTopk');
      await running.add(window, (done) => settings.onProgress({ done, total }));
    }
    requireLength(like, total ?? 0);
    checkedCount('k', k, running.seen, 'the length of x');
    const { keys, positions } = await running.best();
    return { values: fromAddon(keys, like), indices: positions };
  };

  if (isHostArray(x)) {
    checkedCount('k', k, x.length, 'the length of x');
    if (!isQuickerAtOnce(settings.devices, x.length, 0))
      return select(x, [elementsOf(x, 'x')], x.length);
    const onHost = { dtype: given.dtype, ...order } as TopkOptions;
    const { values, indices } = await atOnce(x, x.length, settings, () => topk(x, k, onHost));
    return { values, indices: new Uint32Array(indices.buffer) };
  }
  if (!isIterable(x)) {
    throw badArgument('ERR_INVALID_ARG_TYPE', 'x', 'a typed array, or an iterable of them', x);
  }
  checkedCount('k', k);
  const chunks = checkedChunks(x as Chunks, settings.signal);
  try {
    const first = (await chunks.next()).value ?? emptyOf(given.dtype ?? 'float32');
    return await select(first, windowsOf(first, chunks));
  } finally {
    await chunks.return(undefined);
  }
}
