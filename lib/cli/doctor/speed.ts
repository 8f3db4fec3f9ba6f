// A few of the benchmark's jobs beside the floor, so that a report says fast as well as right.
import { topk } from '../../ops/index.js';
import type { Device } from '../../runtime/device.js';
import { fresh } from '../../verify/inputs.js';
import { jobOf, type Case } from '../bench/report.js';
import { Trial } from '../bench/trial.js';
import { timeHostMemory } from './host-memory.js';

export interface Speed {
  job: string;
  us: number;
  /** Reading the input once. */
  floorUs?: number;
}

const RUNS = 5;
const LOGITS = 151_936;

/** This takes a GPU microseconds, and a simulator or an emulator milliseconds. They would time out. */
function isReal(device: Device): boolean {
  using x = device.alloc('float32', [LOGITS]);
  using out = topk(x, 50);
  return device.time(() => topk(x, 50, { out }), { runs: 2 }).minUs < 1000;
}

function casesFor({ backend }: Device): Case[] {
  const usual = { dtype: 'float32', rows: 1, k: null, sorted: true, data: 'uniform' } as const;
  const logits = { ...usual, width: LOGITS, k: 50 };
  const batches = (backend === 'cpu' ? [1] : [1, 64]).flatMap((rows) => [
    { ...logits, rows, op: 'topk' },
    { ...logits, rows, op: 'sample' },
  ]);
  const sorting = { ...usual, op: 'argsort', width: backend === 'cpu' ? 2 ** 18 : 2 ** 22 };
  return [...batches, sorting].map((given) =>
    backend === 'cpu' ? { ...given, typed: true } : given,
  );
}

/** Each job checks its answer too. */
export function* timedJobs(
  device: Device,
): Generator<[name: string, time: () => Speed[] | Promise<Speed[]>]> {
  if (device.backend !== 'cpu' && !isReal(device)) return;
  for (const given of casesFor(device)) {
    const job = jobOf(given);
    const time = async (): Promise<Speed[]> => {
      const x = fresh('uniform', given.dtype, [given.rows, given.width]);
      using trial = await Trial.of({ device, runs: RUNS }, given, x);
      await trial.check();
      await trial.prepare();
      return [{ job, us: (await trial.time()).medianUs, floorUs: await trial.timeFloor() }];
    };
    yield [`timing ${job}`, time];
  }
  if (device.backend !== 'cpu')
    yield ['timing a host buffer', () => timeHostMemory(device, LOGITS, RUNS)];
}
