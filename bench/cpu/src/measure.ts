import { summarise } from '../../../dist/runtime/timing.js';

export const SAMPLES = 15;
const MIN_SAMPLES = 3;
const BUDGET_MS = 3000;
const MIN_SAMPLE_MS = 10;

/** The median microseconds of a call. Quick calls are timed in batches, and slow ones less often. */
export async function measure(call: () => unknown): Promise<number> {
  const timeBatch = async (calls: number): Promise<number> => {
    const start = performance.now();
    for (let i = 0; i < calls; i++) {
      const result = call();
      if (result instanceof Promise) await result;
    }
    return performance.now() - start;
  };

  globalThis.gc?.();
  let calls = 1;
  await timeBatch(calls);
  while ((await timeBatch(calls)) < MIN_SAMPLE_MS) calls *= 2;

  const times: number[] = [];
  const deadline = performance.now() + BUDGET_MS;
  while (times.length < (performance.now() < deadline ? SAMPLES : MIN_SAMPLES)) {
    times.push((1000 * (await timeBatch(calls))) / calls);
  }
  return summarise(times).medianUs;
}
