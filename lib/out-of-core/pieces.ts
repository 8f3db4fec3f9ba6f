// Cuts work into pieces that fit a device.
import type { DType } from '../common/dtype.js';
import type { Elements } from '../common/elements.js';
import { fromHalfBits } from '../common/half.js';
import type { SortOptions } from '../ops/index.js';

/** Positions `start` to `end - 1`. */
export interface Range {
  start: number;
  end: number;
}

/** Ranges of the input, in input order, whose result goes to position `at` of the output. */
export interface Piece {
  ranges: Range[];
  at: number;
}

/** Whether the element at position `i` belongs before the one at `j`. No two positions tie. */
export type Precedes = (i: number, j: number) => boolean;

export function lengthOf({ ranges }: Piece): number {
  return ranges.reduce((sum, { start, end }) => sum + end - start, 0);
}

export function pieceOf(start: number, end: number): Piece {
  return { ranges: [{ start, end }], at: start };
}

/** The order of `sort` if `signedZeros`, and else of `argsort`. */
export function orderOf(
  keys: Elements,
  dtype: DType,
  { descending = false, nan }: SortOptions,
  signedZeros: boolean,
): Precedes {
  const everyPattern = (): Uint16Array => new Uint16Array(1 << 16).map((_, bits) => bits);
  const halves =
    dtype === 'float16' || dtype === 'bfloat16' ? fromHalfBits(everyPattern(), dtype) : undefined;
  const valueAt = (i: number): number | bigint => (halves ? halves[keys[i] as number] : keys[i])!;
  const nanFirst = descending && nan !== 'last';
  return (i, j) => {
    const [a, b] = [valueAt(i), valueAt(j)];
    if (a < b) return !descending;
    if (a > b) return descending;
    if (Number.isNaN(a) !== Number.isNaN(b)) return Number.isNaN(a) === nanFirst;
    if (signedZeros && !Object.is(a, b)) return Object.is(a, -0) !== descending;
    return i < j;
  };
}

/**
 * Cuts each of some sorted runs, so that all before the cuts precedes all after them. That front part
 * has at most `capacity` elements, and not much under three quarters of that.
 */
function cutsOf(runs: Range[], capacity: number, precedes: Precedes): number[] {
  const step = Math.max(1, Math.floor(capacity / (4 * runs.length)));
  const cuts = runs.map(({ start }) => start);
  const blockEnd = (run: number): number => Math.min(cuts[run]! + step, runs[run]!.end);

  // Take whole blocks in the order of their last elements, leaving room for a part of one more a run.
  let last = -1;
  for (let room = capacity - runs.length * (step - 1); room >= step;) {
    let next = -1;
    for (let run = 0; run < runs.length; run++) {
      if (cuts[run] === runs[run]!.end) continue;
      if (next < 0 || precedes(blockEnd(run) - 1, blockEnd(next) - 1)) next = run;
    }
    last = blockEnd(next) - 1;
    room -= last + 1 - cuts[next]!;
    cuts[next] = last + 1;
  }

  return cuts.map((low, run) => {
    for (let high = blockEnd(run); low < high;) {
      const middle = Math.floor((low + high) / 2);
      if (precedes(middle, last)) low = middle + 1;
      else high = middle;
    }
    return low;
  });
}

/**
 * A front piece of at most `capacity` elements, and the rest if there is any. A piece of several
 * ranges is a merge: they are sorted, in the order `precedes`.
 */
export function split(piece: Piece, capacity: number, precedes?: Precedes): [Piece, ...Piece[]] {
  if (lengthOf(piece) <= capacity) return [piece];
  const { ranges, at } = piece;
  const cuts =
    precedes && ranges.length > 1
      ? cutsOf(ranges, capacity, precedes)
      : [ranges[0]!.start + capacity];
  const filled = ({ start, end }: Range): boolean => start < end;
  const before = ranges.map(({ start }, i) => ({ start, end: cuts[i]! })).filter(filled);
  const after = ranges.map(({ end }, i) => ({ start: cuts[i]!, end })).filter(filled);
  const front = { ranges: before, at };
  return [front, { ranges: after, at: at + lengthOf(front) }];
}
