// Times calls by the host's clock. `device.time` does the same for queued work.
import { summarise, type Timing } from '../../runtime/timing.js';

const BUDGET_MS = 2000;
const FEWEST_RUNS = 3;

async function timeBatch(work: () => unknown, calls: number): Promise<number> {
  const start = performance.now();
  for (let i = 0; i < calls; i++) {
    const result = work();
    if (result instanceof Promise) await result;
  }
  return performance.now() - start;
}

/**
 * A run repeats a quick call for `leastMs`, so that it includes its share of garbage collection. The
 * calls go on for `warmUpMs` before the first run. Slow work gets fewer runs, down to its very first if
 * that alone spends the budget.
 */
export async function timeOnHost(
  work: () => unknown,
  runs: number,
  leastMs = 10,
  warmUpMs = 0,
): Promise<Timing> {
  const warmAt = performance.now() + warmUpMs;
  let calls = 1;
  let ms = await timeBatch(work, calls);
  if (ms > BUDGET_MS) return summarise([1000 * ms]);
  if (leastMs > 0) ms = await timeBatch(work, calls);
  while (ms < leastMs || performance.now() < warmAt) {
    if (ms < leastMs) calls *= 2;
    ms = await timeBatch(work, calls);
  }
  const times: number[] = [];
  const deadline = performance.now() + BUDGET_MS;
  while (times.length < (performance.now() < deadline ? runs : Math.min(runs, FEWEST_RUNS))) {
    times.push((1000 * (await timeBatch(work, calls))) / calls);
  }
  return summarise(times);
}
