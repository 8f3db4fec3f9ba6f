// Measures a list of cases, and judges them by their targets.
import { HipsortError, messageOf } from '../../common/errors.js';
import {
  flights,
  fresh,
  isPattern,
  Tensor,
  Unavailable,
} from '../../verify/cases/common/index.js';
import { measure, type Peers } from './measure.js';
import { jobOf, nameOf, type Case, type Report, type Row } from './report.js';
import { standardJobOf } from '../../../bench/suite.js';
import type { Run } from './trial.js';

const CUB_CALLS = ['radix', 'segmentedRadix', 'segmentedMerge', 'deviceTopK'];
/** Of inputs, beside the one in use. */
const KEPT_BYTES = 2 ** 29;

async function inputFor({ data, dtype, rows, width }: Case): Promise<Tensor> {
  if (isPattern(data)) return fresh(data, dtype, [rows, width]);
  const [, column = 'delay'] = data.split(' ');
  return new Tensor((await flights()).integers(column), [rows, width]);
}

/** Many cases share an input, which takes seconds to make when it is large. */
export function inputSource(): Run['inputOf'] {
  const kept = new Map<string, Tensor>();
  const keptBytes = (): number =>
    [...kept.values()].reduce((sum, { data }) => sum + data.byteLength, 0);
  return async (given) => {
    const key = [given.data, given.dtype, given.rows, given.width].join();
    let x = kept.get(key);
    kept.delete(key);
    // The map runs from the least recently used.
    for (const oldest of kept.keys()) if (keptBytes() > KEPT_BYTES) kept.delete(oldest);
    kept.set(key, (x ??= await inputFor(given)));
    return x;
  };
}

/** It is no failure that this machine can't hold a case, or lacks its data. */
function isLeftOut(error: unknown): boolean {
  return (
    error instanceof Unavailable ||
    (error instanceof HipsortError && error.code === 'ERR_OUT_OF_MEMORY')
  );
}

export async function measureAll(
  run: Run,
  cases: readonly Case[],
  peers: Peers,
  log: (text: string) => void,
): Promise<Pick<Report, 'rows' | 'failures'>> {
  const onNormal = new Set(cases.filter(({ data }) => data === 'normal').map(jobOf));
  const rows: Row[] = [];
  const failures: string[] = [];
  for (const [i, given] of cases.entries()) {
    const progress = `${i + 1}/${cases.length}, ${Math.round(process.uptime())} s`;
    log(`[${progress}] ${JSON.stringify(nameOf(given)).slice(1, -1)}`);
    const full =
      given.data === 'normal' || !onNormal.has(jobOf(given)) || 'targets' in standardJobOf(given);
    try {
      rows.push(await measure(run, given, peers, full));
    } catch (error) {
      if (rows.length === 0 && i === cases.length - 1) throw error;
      if (!isLeftOut(error)) failures.push(`${nameOf(given)}: ${messageOf(error)}`);
      log(`${isLeftOut(error) ? 'It is left out' : 'It FAILED'}: ${messageOf(error)}`);
    }
  }
  run.device.trim();
  peers.external.measure(log);
  for (const row of rows) {
    const calls = CUB_CALLS.flatMap((call) => row.peers[call] ?? []);
    if (calls.length > 0) row.peers.cub = Math.min(...calls);
    // The CPU also runs the small jobs that are meant for a GPU, but not to their targets.
    if (row.typed || run.device.backend !== 'cpu') {
      row.targets = standardJobOf(row).targets?.map((target) => target.judge(row, rows)) ?? [];
    }
  }
  return { rows, ...(failures.length > 0 && { failures }) };
}
