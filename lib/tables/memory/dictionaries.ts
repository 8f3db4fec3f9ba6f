// The dictionaries of a column, whose chunks may each have their own.
import type { Data, DataType, Dictionary } from 'apache-arrow';

import type { Numbers } from '../../common/elements.js';
import { inBlocks } from '../../common/pace.js';
import { totalLength } from '../../common/totals.js';
import { bitsOf, kindOf, valuesOf, type Column } from './column.js';
import {
  runJob,
  uninitialised,
  type ArrayClass,
  type Mask,
  type RowSelection,
  type Signal,
} from './jobs.js';
import {
  allRows,
  bitAt,
  ROW_BYTES,
  rowNumbers,
  stringRows,
  takeBits,
  takeValidity,
} from './selection.js';
import { stringBytes } from './words.js';

/** Where one dictionary lies among the entries of all. */
export interface EntryRange {
  first: number;
  length: number;
}

export interface JoinedDictionaries {
  /** The first chunk's come first. */
  entries: Column;
  length: number;
  ranges: EntryRange[];
  /** For each chunk, the entry that its code 0 stands for. */
  firsts: number[];
}

/** True of the pieces of a dictionary before and after a delta. */
export function oneStartsTheOther(a: readonly Data[], b: readonly Data[]): boolean {
  const length = a === b ? 0 : Math.min(a.length, b.length);
  for (let i = 0; i < length; i++) if (a[i] !== b[i]) return false;
  return true;
}

export function joinDictionaries({ name, type, chunks }: Column): JoinedDictionaries {
  // A delta extends the dictionary before it, and shares its pieces.
  interface Chain extends EntryRange {
    pieces: readonly Data[];
  }
  const chains: Chain[] = [];
  const byFirstPiece = new Map<Data | undefined, Chain>();
  const ofChunks = chunks.map(({ dictionary }) => {
    const pieces = dictionary?.data ?? [];
    let chain = byFirstPiece.get(pieces[0]);
    if (!chain || !oneStartsTheOther(chain.pieces, pieces)) {
      chains.push((chain = { pieces, first: 0, length: 0 }));
      byFirstPiece.set(pieces[0], chain);
    }
    if (pieces.length > chain.pieces.length) chain.pieces = pieces;
    return chain;
  });
  let length = 0;
  for (const chain of chains) {
    chain.first = length;
    length += chain.length = totalLength(chain.pieces);
  }
  const pieces = chains.flatMap((chain) => chain.pieces).filter((piece) => piece.length > 0);
  return {
    entries: { name, type: (type as Dictionary).dictionary as DataType, chunks: pieces },
    length,
    ranges: chains,
    firsts: ofChunks.map(({ first }) => first),
  };
}

/**
 * A number for each entry, at most that of all entries. Entries share one if they have the same bits.
 * Those of a nested type all count as different.
 */
export async function entryIds(entries: Column, signal: Signal): Promise<Int32Array> {
  const selection = allRows(entries.chunks);
  const { length } = selection;
  const kind = kindOf(entries);
  if (kind === 'null') return new Int32Array(length);
  if (['list', 'fixedList', 'struct', 'union', 'dictionary'].includes(kind))
    return rowNumbers(length);
  if (kind !== 'bool') {
    const [rows, firsts] = [
      await stringRows(entries, selection, signal),
      uninitialised(Int32Array, length),
    ];
    await runJob('findFirstEqual', { rows, firsts }, stringBytes(rows), signal);
    return firsts;
  }
  const { mask } = await takeValidity(entries, selection, signal);
  const { bits } = await takeBits({ column: bitsOf(entries), selection }, signal);
  return Int32Array.from({ length }, (_, i) => (mask && !bitAt(mask, i) ? length : bitAt(bits, i)));
}

/**
 * The longest dictionary and each entry's own code, if a code means the same in all chunks: that is,
 * if each dictionary is the start of the longest. `ids` are those of `entryIds`.
 */
export async function commonCodes(
  { ranges, length }: JoinedDictionaries,
  ids: Int32Array | undefined,
): Promise<{ longest: EntryRange; codes: Int32Array } | undefined> {
  const longest = ranges.reduce((a, b) => (b.length > a.length ? b : a), {
    first: 0,
    length: 0,
  });
  const codes = new Int32Array(length);
  let agree = true;
  for (const { first, length: own } of ranges) {
    await inBlocks(own, (start, end) => {
      for (let code = start; code < end; code++) {
        codes[first + code] = code;
        agree &&= !ids || ids[first + code] === ids[longest.first + code];
      }
    });
    if (!agree) return undefined;
  }
  return { longest, codes };
}

/** The positions of a range's entries. */
export async function entriesOf({ first, length }: EntryRange): Promise<Int32Array> {
  return (await rowNumbers(first + length)).subarray(first);
}

export interface Translation {
  joined: JoinedDictionaries;
  /** A new code for each entry. The default is its position among all. */
  table?: Int32Array;
  nullCode: number;
  /** Gets a bit for each row that doesn't become `nullCode`. */
  valid?: Mask;
}

export async function takeCodes<T extends Numbers>(
  Class: ArrayClass<T>,
  { column, selection, mask }: { column: Column; selection: RowSelection; mask: Mask },
  { joined, ...translation }: Translation,
  signal: Signal,
): Promise<T> {
  const targets = column.chunks.map(({ dictionary }) => dictionary?.length ?? 0);
  const buffers = { ...valuesOf(column), firstTargets: joined.firsts, targets };
  const codes = uninitialised(Class, selection.length);
  const given = { rows: { column: buffers, selection, mask }, codes, ...translation };
  await runJob('takeCodes', given, selection.length * ROW_BYTES, signal);
  return codes;
}
