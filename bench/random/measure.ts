// Times the drawn cases and their peer, and nothing else, so that a run takes little GPU time.
import { randomInt } from 'node:crypto';

import { pythonPeer, TORCH } from '../../lib/cli/bench/external-peers.js';
import { count, type Flags } from '../../lib/cli/bench/flags.js';
import { timeOnHost } from '../../lib/cli/bench/host-timer.js';
import { rowOf } from '../../lib/cli/bench/measure.js';
import type { Case, Report, Row } from '../../lib/cli/bench/report.js';
import { measureAll } from '../../lib/cli/bench/run.js';
import { deviceOf, Setup } from '../../lib/cli/bench/setup.js';
import { Trial } from '../../lib/cli/bench/trial.js';
import type { Timing } from '../../lib/runtime/timing.js';
import { OPERATIONS } from '../../lib/verify/index.js';
import { operationOf } from '../job.js';
import { drawCase } from './draw.js';
import { kindOf, KINDS } from './kinds.js';

export const USUAL_COUNT = 8;
const USUAL_RUNS = '5';
/** Checking a larger answer in JavaScript would take far longer than timing it. */
const MOST_CHECKED = 2 ** 18;
/** How long each run repeats a quick call, unless a GPU times it. */
const RUN_MS = 2;
/** On the CPU, how long the calls go on before the first run. */
const WARM_UP_MS = 20;

const PROGRAMS = [TORCH, pythonPeer('numpy', ['cpu'], 'bench/cpu/numpy_peer.py')];

/** As NumPy is timed: the mean of many calls, once the caches, the allocator and the JIT have settled. */
function timeOnCpuDevice({ device, runs }: Setup, work: () => unknown): Timing {
  let calls = 1;
  const repeat = (): void => {
    for (let i = 0; i < calls; i++) work();
  };
  // The host's clock sizes a run, since `device.time` holds the queue for only a short time.
  for (let spentMs = 0; spentMs < WARM_UP_MS;) {
    const start = performance.now();
    device.time(repeat, { runs: 1 });
    const twoRunsMs = performance.now() - start;
    spentMs += twoRunsMs;
    calls = Math.ceil(calls * Math.min(4, (2 * RUN_MS) / twoRunsMs));
  }
  const { medianUs, minUs, maxUs } = device.time(repeat, { runs });
  return { medianUs: medianUs / calls, minUs: minUs / calls, maxUs: maxUs / calls };
}

async function measureCase(setup: Setup, given: Case): Promise<Row> {
  const { device, runs } = setup;
  const kind = kindOf(given);
  using trial = await Trial.of(setup, given, setup.inputOf(given), operationOf(given, kind));
  if (trial.source.length * (kind.bits ?? 1) <= MOST_CHECKED) await trial.check();
  await trial.prepare();
  const { resident } = trial.call;
  // NumPy is timed with warm caches, and PyTorch with cold ones.
  const onCpu = device.backend === 'cpu';
  const timing = !resident
    ? await timeOnHost(trial.work, runs, RUN_MS, onCpu ? WARM_UP_MS : 0)
    : onCpu
      ? timeOnCpuDevice(setup, trial.work)
      : device.time(trial.work, { runs, cold: true });
  const row = rowOf(given, timing, resident ? 'device' : 'host');
  setup.external.add(row, trial.args, () => true);
  return row;
}

export async function measureRandom(
  flags: Flags,
  given: { seed?: string | undefined; count?: string | undefined },
  keeps: (given: Case) => boolean,
): Promise<Report> {
  const seed = given.seed === undefined ? randomInt(1, 1e6) : count('seed', given.seed);
  const length = given.count === undefined ? USUAL_COUNT : count('count', given.count);
  const names = PROGRAMS.map(({ name }) => name);
  const onCpu = deviceOf(flags).backend === 'cpu';
  // NumPy has one thread.
  using setup = new Setup(
    { runs: USUAL_RUNS, ...(onCpu && { threads: '1' }), ...flags },
    names,
    undefined,
    PROGRAMS,
  );
  const cases = KINDS.flatMap((kind) =>
    Array.from({ length }, (_, number) => drawCase(kind, onCpu ? 'cpu' : 'gpu', seed, number)),
  ).flatMap((drawn): Case[] => {
    if (!onCpu) return [drawn];
    const typed = { ...drawn, typed: true } as const;
    return OPERATIONS.get(drawn.op)!.onHost ? [typed] : [typed, drawn];
  });
  return {
    ...(await measureAll(setup, cases.filter(keeps), (own) => measureCase(setup, own))),
    seed,
  };
}
