// Makes one dictionary of several: Polars refuses one in pieces, and pandas one with repeats.
import { inBlocks } from '../../common/pace.js';
import {
  commonCodes,
  entryIds,
  NO_ENTRIES,
  type EntryRange,
  type JoinedDictionaries,
} from './dictionaries.js';
import type { Signal } from './jobs.js';
import { allRows, selectionOf } from './selection.js';

export interface DictionaryMerge {
  /** The merged dictionary starts with all of this one. */
  whole: EntryRange;
  /** The entries that follow it. */
  added: Int32Array;
  /** Each entry's new code. */
  table: Int32Array;
  /** Whether all codes stay as they are, and with them the order of an ordered dictionary. */
  keepsOrder: boolean;
}

/** Each of the entries once, in the order in which they come. A null is −1, and is left out. */
async function distinct(entries: Int32Array, { length }: JoinedDictionaries): Promise<Int32Array> {
  const isSeen = new Uint8Array(length);
  let count = 0;
  await inBlocks(entries.length, (start, end) => {
    for (const entry of entries.subarray(start, end)) {
      if (entry < 0 || isSeen[entry]) continue;
      isSeen[entry] = 1;
      entries[count++] = entry;
    }
  });
  return entries.subarray(0, count);
}

/**
 * The first dictionary stays whole, and the others add what is new. With `findUsed`, which gives the
 * entries that rows refer to, only those stay. That is called only where the codes must change anyway.
 */
export async function mergeDictionaries(
  joined: JoinedDictionaries,
  signal: Signal,
  findUsed?: () => Promise<Int32Array>,
): Promise<DictionaryMerge> {
  const common = await commonCodes(joined, signal);
  if (common) {
    return {
      whole: common.longest,
      added: new Int32Array(0),
      table: common.codes,
      keepsOrder: true,
    };
  }

  const { entries } = joined;
  const used = findUsed && (await distinct(await findUsed(), joined));
  const selection = used
    ? await selectionOf(entries.chunks, used, signal)
    : allRows(entries.chunks);
  const whole = used ? NO_ENTRIES : joined.ranges[0]!;
  const first = whole.length;
  // A stream's first dictionary is all that came before, so only one array is as long as that.
  const ids = await entryIds(entries, selection, first, signal);
  const table = used ? new Int32Array(joined.length) : ids;
  const codeOfId = new Int32Array(ids.length - first + 3).fill(-1);
  const added = new Int32Array(ids.length - first);
  let count = 0;
  await inBlocks(ids.length, (start, end) => {
    for (let i = start; i < end; i++) {
      const entry = used ? used[i]! : i;
      const id = ids[i]! - first;
      if (id >= 0 && codeOfId[id]! < 0) {
        codeOfId[id] = entry < first ? entry : first + count;
        if (entry >= first) added[count++] = entry;
      }
      table[entry] = entry < first ? entry : codeOfId[id]!;
    }
  });
  return { whole, added: added.subarray(0, count), table, keepsOrder: false };
}
