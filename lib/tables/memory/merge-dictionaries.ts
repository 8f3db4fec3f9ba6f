// Makes one dictionary of several: Polars refuses one in pieces, and pandas one with repeats.
import { inBlocks } from '../../common/pace.js';
import { commonCodes, entryIds, entriesOf, type JoinedDictionaries } from './dictionaries.js';
import type { Signal } from './jobs.js';

export interface DictionaryMerge {
  /** The entries that stay, in their new order. */
  kept: Int32Array;
  /** Each entry's new code. */
  table: Int32Array;
  /** Whether all codes stay as they are, and with them the order of an ordered dictionary. */
  keepsOrder: boolean;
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
  const ids = await entryIds(joined.entries, signal);
  const common = await commonCodes(joined, ids);
  if (common)
    return { kept: await entriesOf(common.longest), table: common.codes, keepsOrder: true };

  const used = await findUsed?.();
  const whole = used ? 0 : joined.ranges[0]!.length;
  const codeOfId = new Int32Array(joined.length + 1).fill(-1);
  const [kept, table] = [new Int32Array(joined.length), new Int32Array(joined.length)];
  let codes = 0;
  await inBlocks(used?.length ?? joined.length, (start, end) => {
    for (let i = start; i < end; i++) {
      const entry = used ? used[i]! : i;
      if (entry < 0) continue;
      const id = ids[entry]!;
      const isNew = codeOfId[id]! < 0;
      if (isNew) codeOfId[id] = codes;
      table[entry] = entry < whole ? entry : codeOfId[id]!;
      if (isNew || entry < whole) kept[codes++] = entry;
    }
  });
  return { kept: kept.subarray(0, codes), table, keepsOrder: false };
}
