// Finds the first k rows of each group, without sorting. Each word of the keys decides all rows but
// those that tie with their group's last place, and the next is made for those alone.
import type { Numbers } from '../../common/elements.js';
import { runJob, uninitialised, type RowSelection, type Signal, type Words } from './jobs.js';
import { fieldsOf, type Key } from './keys.js';
import { allRows, selectionOf, ROW_BYTES, rowNumbers, takeOfArray } from './selection.js';
import { chunksOf, type Source } from './table.js';
import { packWord, packWords, planWords, rankWords } from './words.js';

interface GroupIds {
  /** Each row's, below `count`. Undefined if there is only one. */
  ids: Numbers | undefined;
  count: number;
}

async function groupsOf(
  keys: readonly Key[],
  selection: RowSelection,
  signal: Signal,
): Promise<GroupIds> {
  const plans = await planWords(await fieldsOf(keys, selection), signal);
  const [first] = plans;
  if (!first) return { ids: undefined, count: 1 };
  // A word of few bits is an id already, though some may have no rows.
  if (plans.length === 1 && 2 ** first.bits <= selection.length / 8) {
    return { ids: await packWord(first, signal), count: 2 ** first.bits };
  }
  const { ranks, count } = await rankWords(plans, selection.length, undefined, signal);
  return { ids: ranks, count };
}

class TopkRows {
  /** The rows that are undecided. Undefined while that is all. */
  rows: Int32Array | undefined;
  #groups: Numbers | undefined;
  readonly #quotas: Int32Array;
  readonly #chosen: Int32Array;
  #count = 0;
  readonly #signal: Signal;

  constructor({ ids, count }: GroupIds, k: number, length: number, signal: Signal) {
    this.#groups = ids;
    this.#quotas = new Int32Array(count).fill(k);
    this.#chosen = uninitialised(Int32Array, Math.min(length, k * count));
    this.#signal = signal;
  }

  /** Each of the words has an element for each undecided row. */
  async narrow([keys, ...rest]: readonly (Words | Int32Array)[]): Promise<void> {
    if (!keys) return;
    const [rows, groups, signal] = [this.rows, this.#groups, this.#signal];
    const [room, counts] = [uninitialised(Int32Array, keys.length), new Int32Array(2)];
    const chosen = this.#chosen.subarray(this.#count);
    const given = { keys, rows, groups, quotas: this.#quotas, chosen, tied: room, counts };
    await runJob('topkRows', given, (keys.length + this.#quotas.length) * ROW_BYTES, signal);
    this.#count += counts[0]!;

    const tied = room.subarray(0, counts[1]);
    this.rows = rows ? await takeOfArray(rows, tied, signal) : tied;
    this.#groups = groups && (await takeOfArray(groups, tied, signal));
    const left = [];
    for (const word of rest) left.push(await takeOfArray(word, tied, signal));
    await this.narrow(left);
  }

  /** Gives the places that are left to the lowest rows. */
  async finish(length: number): Promise<Int32Array> {
    await this.narrow([this.rows ?? (await rowNumbers(length))]);
    this.#chosen.set(this.rows!, this.#count);
    return this.#chosen.subarray(0, this.#count + this.rows!.length);
  }
}

/** In no order. `k` is from 1 to the number of rows. */
export async function topkRows(
  source: Source,
  groupBy: readonly Key[],
  by: readonly Key[],
  k: number,
  signal: Signal,
): Promise<Int32Array> {
  const chunks = chunksOf(source);
  const all = allRows(chunks);
  const topk = new TopkRows(await groupsOf(groupBy, all, signal), k, all.length, signal);
  for (const key of by) {
    for (const step of ['coarseFields', 'fields'] as const) {
      const selection = topk.rows ? await selectionOf(chunks, topk.rows, signal) : all;
      await topk.narrow(await packWords(await key[step](selection), signal));
    }
  }
  return topk.finish(all.length);
}
