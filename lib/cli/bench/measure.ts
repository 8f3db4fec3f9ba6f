// Checks and times one case, beside the peers that run in this process.
import type { DeviceArray } from '../../runtime/array.js';
import type { Timing } from '../../runtime/timing.js';
import { listsOf, wrongAnswer } from '../../verify/answers.js';
import { Tensor } from '../../verify/inputs.js';
import { timeOnHost } from './host-timer.js';
import type { Case, Row } from './report.js';
import type { Setup } from './setup.js';
import { Trial } from './trial.js';
import { timeVendorSorts } from './vendor-sorts.js';

export interface Extent {
  /** Adds the scratch and the times with copies, which hardly depend on the data. */
  full: boolean;
  /** Whether a peer that is chosen and can do the job is timed on it. */
  joins(peer: string): boolean;
}

/** An upload of more takes milliseconds, which a few runs measure well. */
const MANY_BYTES = 2 ** 25;

export function rowOf(given: Case, { medianUs, minUs, maxUs }: Timing, clock: Row['clock']): Row {
  return { ...given, us: medianUs, minUs, maxUs, clock, peers: {} };
}

/** With the cache emptied, what a call leaves in it is its scratch. */
function scratchBytesOf({ settings: { device }, work }: Trial): number {
  device.trim();
  work();
  return device.memory().cachedBytes;
}

async function timeWithCopies(row: Row, trial: Trial): Promise<void> {
  const {
    work,
    settings: { runs },
  } = trial;
  const arrays = new Map(listsOf(trial.out) as [string, DeviceArray][]);
  // What a caller would download.
  const wanted = arrays.get('indices') ?? arrays.get('tokens') ?? [...arrays.values()][0]!;
  const into = wanted.downloadSync();
  const median = async (call: () => unknown, count: number): Promise<number> =>
    (await timeOnHost(call, count, 0)).medianUs;
  const callAndDownload = (): unknown => (work(), wanted.downloadSync(into));
  const [x, { data }] = [trial.input as DeviceArray, trial.x!];
  const isSlowToCopy = data.byteLength > MANY_BYTES;
  // Calls of microseconds take thousands of runs to warm up.
  row.callUs = await median(callAndDownload, row.us < 30 ? 300 * runs : runs);
  row.withCopiesUs = await median(
    () => (x.write(data), callAndDownload()),
    isSlowToCopy ? Math.min(runs, 3) : row.us < 100 ? 10 * runs : runs,
  );
  if (arrays.has('tokens'))
    row.promiseUs = await median(() => (work(), wanted.download()), 10 * runs);
}

/** Times a trial beside the floor and the vendor's sorts, and queues it for the other programs. */
export async function measure(setup: Setup, trial: Trial, extent: Extent): Promise<Row> {
  const { given, args, call } = trial;
  await trial.prepare();
  const row = rowOf(given, await trial.time(), call.resident ? 'device' : 'host');
  if (trial.x) row.peers.floor = await trial.timeFloor();
  if (!call.resident) return row;
  if (extent.full) {
    row.scratchBytes = scratchBytesOf(trial);
    await timeWithCopies(row, trial);
  }
  // The vendor's sorts all carry indices, which `sort` doesn't have to.
  if (extent.joins('cub') && ['topk', 'argsort'].includes(given.op)) {
    const { offsets } = args.at(-1) as { offsets?: unknown };
    const cuts = offsets instanceof Tensor ? (offsets.data as Int32Array) : undefined;
    Object.assign(row.peers, timeVendorSorts(setup, given, trial.x!, cuts));
  }
  setup.external.add(row, args, (peer) => extent.joins(peer));
  return row;
}

export async function measureUpload(setup: Setup, given: Case): Promise<Row> {
  const input = setup.inputOf(given);
  const { data, dtype } = input;
  using x = setup.device.alloc(dtype, [data.length]);
  using tail = x.slice(data.length - 1);
  const timing = await timeOnHost(() => (x.write(data), tail.downloadSync()), setup.runs, 0);
  if (!x.downloadSync().every((value, i) => Object.is(value, data[i]))) {
    throw wrongAnswer('the upload changed the data');
  }
  const row = rowOf(given, timing, 'host');
  setup.external.add(row, [input, {}], () => true);
  return row;
}
