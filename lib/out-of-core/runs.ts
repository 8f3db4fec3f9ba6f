// Merges sorted runs on the host, natively. Ties go to the earlier run, which keeps a sort stable.
import type { DType } from '../common/dtype.js';
import { arrayLike, type Elements } from '../common/elements.js';
import { inBlocks } from '../common/pace.js';
import { totalOf } from '../common/totals.js';
import { cpuAddon } from '../runtime/addon.js';

/** As in native/out_of_core/merge_runs.h. */
export const MOST_RUNS = 64;

/** In the order of `argsort` if it has positions, and else in that of `sort`. */
export interface SortedRun {
  keys: Elements;
  /** Counted from `start`. */
  positions?: Uint32Array<ArrayBuffer> | undefined;
  start: number;
}

export interface MergeRequest {
  /** Of the keys' class. */
  empty: Elements;
  dtype: DType;
  descending: boolean;
  nanLast: boolean;
  wanted: 'keys' | 'positions' | 'both';
  /** How many of the first elements are wanted. */
  length: number;
  signal: AbortSignal | undefined;
  /** Gets a count that ends at `length`. */
  report?: (done: number) => void;
}

async function mergeOnce(
  runs: SortedRun[],
  merge: MergeRequest,
  advance: (count: number) => void,
): Promise<SortedRun> {
  const { empty, dtype, descending, nanLast, wanted } = merge;
  const length = Math.min(
    merge.length,
    totalOf(runs, ({ keys }) => keys.length),
  );
  const keys = wanted === 'positions' ? undefined : arrayLike(empty, length);
  const positions =
    wanted === 'keys'
      ? undefined
      : (arrayLike(new Uint32Array(), length) as SortedRun['positions']);
  const taken = new Float64Array(runs.length);
  const work = (start: number, end: number): void => {
    cpuAddon().mergeRuns(runs, dtype, descending, nanLast, taken, end - start, keys, positions);
    advance(end - start);
  };
  await inBlocks(length, work, { signal: merge.signal });
  return { keys: keys ?? empty, positions, start: 0 };
}

/** Empties `runs`, which are in input order, so that each can be freed once it is merged. */
export async function mergeRuns(runs: SortedRun[], merge: MergeRequest): Promise<SortedRun> {
  let passes = 1;
  while (MOST_RUNS ** passes < runs.length) passes++;
  let merged = 0;
  const advance = (count: number): void => merge.report?.(Math.floor((merged += count) / passes));
  const withKeys: MergeRequest = { ...merge, wanted: merge.wanted === 'keys' ? 'keys' : 'both' };
  while (runs.length > MOST_RUNS) {
    for (let i = 0; i < runs.length; i++) {
      runs.splice(i, 0, await mergeOnce(runs.splice(i, MOST_RUNS), withKeys, advance));
    }
  }
  return mergeOnce(runs.splice(0), merge, advance);
}
