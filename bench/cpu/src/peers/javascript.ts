import type { Column } from '../data.js';
import type { Contender } from '../job.js';
import { measure } from '../measure.js';

// A min-heap behind a cut-off: nearly every element costs one comparison, in a loop of its own.
export function topkLoop(x: Column, k: number): Int32Array {
  const values = new Float64Array(k).fill(-Infinity);
  const indices = Int32Array.from(values, (_, i) => i);
  const length = x.length;
  for (let i = 0; i < length; i++) {
    const cutoff = values[0]!;
    while (
      i + 4 < length &&
      x[i]! <= cutoff &&
      x[i + 1]! <= cutoff &&
      x[i + 2]! <= cutoff &&
      x[i + 3]! <= cutoff
    ) {
      i += 4;
    }
    const value = Number(x[i]);
    if (value <= cutoff) continue;
    let hole = 0;
    for (let child = 1; child < k; child = 2 * hole + 1) {
      if (child + 1 < k && values[child + 1]! < values[child]!) child++;
      if (values[child]! >= value) break;
      values[hole] = values[child]!;
      indices[hole] = indices[child]!;
      hole = child;
    }
    values[hole] = value;
    indices[hole] = i;
  }
  return indices.sort((a, b) => Number(x[b]) - Number(x[a]));
}

function comparatorArgsort(x: Column): Int32Array {
  const indices = new Int32Array(x.length).map((_, i) => i);
  if (x instanceof BigInt64Array)
    return indices.sort((a, b) => (x[a]! < x[b]! ? -1 : x[a]! > x[b]! ? 1 : 0));
  return indices.sort((a, b) => x[a]! - x[b]!);
}

export const time: Contender = async ({ op, x, k }) => {
  const call = {
    topk: () => topkLoop(x, k),
    sort: () => x.slice().sort(),
    argsort: () => comparatorArgsort(x),
  }[op];
  let result: ArrayLike<number | bigint> = [];
  return { us: await measure(() => (result = call())), result };
};
