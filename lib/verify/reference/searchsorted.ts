import { wrongAnswer } from '../answers.js';
import type { Answer, Tensor } from '../inputs.js';

export type SearchsortedArgs = [
  sorted: Tensor,
  values: Tensor,
  options: { side?: 'left' | 'right' },
];

function isBelow(a: number | bigint, b: number | bigint): boolean {
  return a < b || (Number.isNaN(b) && !Number.isNaN(a));
}

export function referenceSearchsorted(
  ...[sorted, { values }, { side }]: SearchsortedArgs
): Int32Array {
  const { values: keys, rows, width } = sorted;
  return new Int32Array(values.length).map((_, i) => {
    const start = Math.floor((i * rows) / values.length) * width;
    let [low, high] = [0, width];
    while (low < high) {
      const middle = (low + high) >>> 1;
      const [key, value] = [keys[start + middle]!, values[i]!];
      const isAhead = side === 'right' ? !isBelow(value, key) : isBelow(key, value);
      if (isAhead && sorted.isValid(start + middle)) low = middle + 1;
      else high = middle;
    }
    return low;
  });
}

/** In linear time, for the left side: each value lies between its position's two keys. */
export function verifyPlaces(
  { result }: Answer,
  ...[{ values: keys, rows, width }, { values }]: SearchsortedArgs
): void {
  const places = result!.values as Int32Array;
  for (let i = 0; i < values.length; i++) {
    const [start, at] = [Math.floor((i * rows) / values.length) * width, places[i]!];
    const isBehind =
      at === 0 || (at > 0 && at <= width && isBelow(keys[start + at - 1]!, values[i]!));
    const isAhead = at === width || !isBelow(keys[start + at]!, values[i]!);
    if (!isBehind || !isAhead) throw wrongAnswer(`value ${i} doesn't belong at ${at}`);
  }
}
