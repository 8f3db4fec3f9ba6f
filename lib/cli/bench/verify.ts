// Checks results against the definition of the order, in plain JavaScript and linear time.
import type { Data } from '../operations/common/patterns.js';

type Value = Data[number];

/** Whether `a`, at i, comes before `b`, at j. NaN is the greatest. */
function precedes(a: Value, i: number, b: Value, j: number, descending: boolean): boolean {
  if (a < b) return !descending;
  if (a > b) return descending;
  if (a === b || (Number.isNaN(a) && Number.isNaN(b))) return i < j;
  return Number.isNaN(a) === descending;
}

function wrong(what: string, row: number): Error {
  return new Error(`wrong result: ${what}, in row ${row}`);
}

/** Takes `count` indices a row. The order is strict, so those in range and in order can't repeat. */
function requireOrdered(
  values: Data,
  width: number,
  indices: Int32Array,
  count: number,
  descending: boolean,
): void {
  const picked = values.slice(0, count);
  for (let row = 0, first = 0; first < indices.length; row++, first += count) {
    // In a loop of its own, the cache misses of a huge row overlap.
    for (let at = first; at < first + count; at++) {
      const index = indices[at]!;
      if (index < 0 || index >= width) throw wrong(`index ${index} is out of range`, row);
      picked[at - first] = values[row * width + index]!;
    }
    for (let rank = 1, at = first + 1; rank < count; rank++, at++) {
      if (!precedes(picked[rank - 1]!, indices[at - 1]!, picked[rank]!, indices[at]!, descending)) {
        throw wrong(`rank ${rank} is out of order`, row);
      }
    }
  }
}

export function verifyArgsort(values: Data, width: number, indices: Int32Array): void {
  requireOrdered(values, width, indices, width, false);
}

function countAhead(values: Data, start: number, width: number, index: number): number {
  const own = values[start + index]!;
  let ahead = 0;
  for (let i = 0; i < width; i++) if (precedes(values[start + i]!, i, own, index, true)) ahead++;
  return ahead;
}

export function verifyTopk(
  values: Data,
  width: number,
  best: { values?: Data; indices: Int32Array },
  sorted: boolean,
): void {
  const rows = values.length / width;
  const k = best.indices.length / rows;
  const ranked = best.indices.slice();
  for (let row = 0; !sorted && row < rows; row++) {
    const own = values.subarray(row * width);
    ranked
      .subarray(row * k, (row + 1) * k)
      .sort((i, j) => (precedes(own[i]!, i, own[j]!, j, true) ? -1 : 1));
  }
  requireOrdered(values, width, ranked, k, true);
  for (let row = 0; row < rows; row++) {
    for (let at = row * k; best.values && at < (row + 1) * k; at++) {
      if (!Object.is(best.values[at], values[row * width + best.indices[at]!])) {
        throw wrong("a value is not its index's", row);
      }
    }
    const ahead = countAhead(values, row * width, width, ranked[(row + 1) * k - 1]!);
    if (ahead !== k - 1) throw wrong(`${ahead - k + 1} better elements were left out`, row);
  }
}

export function verifySort(values: Data, width: number, sorted: Data): void {
  for (let row = 0, start = 0; start < values.length; row++, start += width) {
    const expected = values.slice(start, start + width).sort();
    for (let i = 0; i < width; i++) {
      if (!Object.is(expected[i], sorted[start + i])) throw wrong(`element ${i} differs`, row);
    }
  }
}

/** Only what must hold of any draw: fewer than k tokens, and less than p of the mass, are ahead. */
export function verifyDraws(
  logits: Float32Array,
  width: number,
  tokens: Int32Array,
  k: number,
  p: number,
): void {
  tokens.forEach((token, row) => {
    const own = logits.subarray(row * width, (row + 1) * width);
    const drawn = own[token] ?? -Infinity;
    let [ahead, massAhead, mass] = [0, 0, 0];
    for (let i = 0; i < width; i++) {
      if (!(own[i]! > -Infinity)) continue;
      const weight = own[i] === drawn ? 1 : Math.exp(own[i]! - drawn);
      mass += weight;
      if (own[i]! > drawn || (own[i] === drawn && i < token)) {
        ahead++;
        massAhead += weight;
      }
    }
    if (
      token === -1 ? mass > 0 : !(drawn > -Infinity) || ahead >= k || massAhead > (p + 1e-5) * mass
    ) {
      throw wrong(`token ${token} should have been filtered out`, row);
    }
  });
}

/** `sums` has each row's total, or all its running sums. Floats may differ by their rounding. */
export function verifySums(values: Data, width: number, sums: Data): void {
  const running = sums.length === values.length;
  const isFloat = typeof sums[0] === 'number';
  for (let row = 0, i = 0; i < values.length; row++) {
    let [float, magnitude, integer] = [0, 0, 0n];
    for (const end = i + width; i < end; i++) {
      if (isFloat) {
        float += values[i] as number;
        magnitude += Math.abs(values[i] as number);
      } else {
        integer += BigInt(values[i]!);
      }
      if (!running && i + 1 < end) continue;
      const found = sums[running ? i : row]!;
      const right = isFloat
        ? Object.is(found, sums instanceof Float32Array ? Math.fround(float) : float) ||
          Math.abs((found as number) - float) <= 1e-6 * Math.abs(float) + 1e-12 * magnitude
        : BigInt.asIntN(64, (found as bigint) - integer) === 0n;
      if (!right) throw wrong(`the sum up to element ${i % width} differs`, row);
    }
  }
}
