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
  bitAt,
  ROW_BYTES,
  rowNumbers,
  selectionOf,
  stringRows,
  takeBits,
  takeValidity,
} from './selection.js';
import { stringBytes } from './words.js';

/** Where one dictionary lies among the entries of all. */
export interface EntryRange {
  first: number;
  length: number;
  pieces: readonly Data[];
}

export const NO_ENTRIES: EntryRange = { first: 0, length: 0, pieces: [] };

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
  const chains: EntryRange[] = [];
  const byFirstPiece = new Map<Data | undefined, EntryRange>();
  const ofChunks = chunks.map(({ dictionary }) => {
    const pieces = dictionary?.data ?? [];
    let chain = byFirstPiece.get(pieces[0]);
    if (!chain || !oneStartsTheOther(chain.pieces, pieces)) {
      chains.push((chain = { pieces, first: 0, length: 0 }));
      byFirstPiece.set(pieces[0], chain);
    }
    if (pieces.length >= chain.pieces.length) chain.pieces = pieces;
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

export function isNested(entries: Column): boolean {
  return ['list', 'fixedList', 'struct', 'union', 'dictionary'].includes(kindOf(entries));
}

/**
 * A number for each selected entry, at most their count plus 2. Entries share one if they have the same
 * bits. Those of a nested type all count as different. The first `start` are not compared with each
 * other, which saves memory, and only they can have numbers below `start`.
 */
export async function entryIds(
  entries: Column,
  selection: RowSelection,
  start: number,
  signal: Signal,
): Promise<Int32Array> {
  const { length } = selection;
  const kind = kindOf(entries);
  if (kind === 'null') return new Int32Array(length).fill(length);
  if (isNested(entries)) return rowNumbers(length);
  if (kind !== 'bool') {
    const [rows, firsts] = [
      await stringRows(entries, selection, signal),
      uninitialised(Int32Array, length),
    ];
    await runJob('findFirstEqual', { rows, start, firsts }, stringBytes(rows), signal);
    return firsts;
  }
  const { mask } = await takeValidity(entries, selection, signal);
  const { bits } = await takeBits({ column: bitsOf(entries), selection }, signal);
  return Int32Array.from(
    { length },
    (_, i) => start + (mask && !bitAt(mask, i) ? 2 : bitAt(bits, i)),
  );
}

/** `i` counts through all the ranges, and `code` through each. */
async function forEachEntry(
  ranges: readonly Omit<EntryRange, 'pieces'>[],
  visit: (i: number, entry: number, code: number) => void,
): Promise<void> {
  let i = 0;
  for (const { first, length } of ranges) {
    await inBlocks(length, (start, end) => {
      for (let code = start; code < end; code++) visit(i++, first + code, code);
    });
  }
}

/** Whether each of `others` is the start of `longest`, as far as their first `most` entries go. */
async function agree(
  entries: Column,
  longest: EntryRange,
  others: readonly EntryRange[],
  most: number,
  signal: Signal,
): Promise<boolean> {
  const ranges = [longest, ...others].map(({ first, length }) => ({
    first,
    length: Math.min(length, most),
  }));
  const rows = new Int32Array(totalLength(ranges));
  await forEachEntry(ranges, (i, entry) => (rows[i] = entry));
  const selection = await selectionOf(entries.chunks, rows, signal);
  const ids = await entryIds(entries, selection, ranges[0]!.length, signal);
  let agrees = true;
  await forEachEntry(ranges, (i, _, code) => (agrees &&= ids[i] === ids[code]));
  return agrees;
}

/**
 * The longest dictionary and each entry's own code, if a code means the same in all chunks: that is,
 * if each dictionary is the start of the longest.
 */
export async function commonCodes(
  { entries, ranges, length }: JoinedDictionaries,
  signal: Signal,
): Promise<{ longest: EntryRange; codes: Int32Array } | undefined> {
  const longest = ranges.reduce((a, b) => (b.length > a.length ? b : a), NO_ENTRIES);
  const others = ranges.filter((range) => range !== longest);
  const shared = others.reduce((most, range) => Math.max(most, range.length), 0);
  // Most dictionaries that differ do so in their first entries.
  for (const most of shared > 0 ? [1, shared] : []) {
    if (!(await agree(entries, longest, others, most, signal))) return undefined;
  }
  const codes = new Int32Array(length);
  await forEachEntry(ranges, (_, entry, code) => (codes[entry] = code));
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
