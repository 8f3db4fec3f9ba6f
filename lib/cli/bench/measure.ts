// Checks and times one case, beside the peers that run in this process.
import type { DeviceArray } from '../../runtime/array.js';
import { setThreads } from '../../runtime/threads.js';
import type { Timing } from '../../runtime/timing.js';
import { listsOf } from '../../verify/answers.js';
import {
  nameOfPeer,
  Tensor,
  type OwnJob,
  type Peer,
} from '../../verify/cases/common/index.js';
import type { ExternalPeers } from './external-peers.js';
import { EXTRAS } from '../../../bench/extras.js';
import { headlineOf } from '../../../bench/headlines.js';
import { timeOnHost } from './host-timer.js';
import { timeJavaScript } from './javascript-peer.js';
import type { Plugins } from '../../../bench/plugins.js';
import type { Case, Row } from './report.js';
import { caseOf, peersNamedBy, standardJobOf } from '../../../bench/suite.js';
import { Trial, type Run } from './trial.js';
import { timeVendorSorts } from './vendor-sorts.js';

/** The peers that `--peers` chooses among. */
export interface Peers {
  javascript: boolean;
  plugins: Plugins;
  external: ExternalPeers;
}

/** An upload of more takes milliseconds, which a few runs measure well. */
const MANY_BYTES = 2 ** 25;

function rowOf(given: Case, { medianUs, minUs, maxUs }: Timing, clock: Row['clock']): Row {
  return { ...given, us: medianUs, minUs, maxUs, clock, peers: {} };
}

/** With the cache emptied, what a call leaves in it is its scratch. */
function scratchBytesOf({ run: { device }, work }: Trial): number {
  device.trim();
  work();
  return device.memory().cachedBytes;
}

async function timeWithCopies(row: Row, trial: Trial): Promise<void> {
  const {
    work,
    run: { runs },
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

async function timeOwnJob({ run, given }: Trial, { job }: OwnJob): Promise<number> {
  const { variant: _variant, recorded: _recorded, ...base } = given;
  const isFloor = job.op === 'floor';
  const other = caseOf(base, isFloor ? { ...job, op: given.op } : job);
  using trial = await Trial.of(run, other, { ...standardJobOf(other), ...job });
  if (isFloor) return await trial.timeFloor();
  await trial.prepare();
  return (await trial.time()).medianUs;
}

/** Undefined for a peer that is timed elsewhere. */
async function timeNamedPeer(trial: Trial, peer: Peer): Promise<number | undefined> {
  if (peer === 'copy' && trial.call.resident) {
    const x = trial.input as DeviceArray;
    return (await trial.time(() => x.to(x.device).dispose())).medianUs;
  }
  if (peer === 'copy') return (await trial.time(() => trial.x!.data.slice())).medianUs;
  if (typeof peer === 'string') return undefined;
  return 'job' in peer ? timeOwnJob(trial, peer) : timeJavaScript(trial, peer.name);
}

async function measureOperation(run: Run, given: Case, peers: Peers, full: boolean): Promise<Row> {
  const job = standardJobOf(given);
  const named = peersNamedBy(job);
  const charted = headlineOf(given)?.peer;
  // Others can't know what a variant does, so they join one only if it names them.
  const isPlain = full && !given.variant && !given.recorded && !given.threads;
  const joins = (peer: string): boolean => isPlain || named.includes(peer) || peer === charted;

  using trial = await Trial.of(run, given, job);
  const { args, call } = trial;
  const answer = await trial.check();
  await trial.prepare();
  const row = rowOf(given, await trial.time(), call.resident ? 'device' : 'host');
  if (trial.x) row.peers.floor = await trial.timeFloor();
  if (full && call.resident) {
    row.scratchBytes = scratchBytesOf(trial);
    await timeWithCopies(row, trial);
    // The vendor's sorts all carry indices, which `sort` doesn't have to.
    if (joins('cub') && ['topk', 'argsort'].includes(given.op)) {
      const { offsets } = args.at(-1) as { offsets?: unknown };
      const cuts = offsets instanceof Tensor ? (offsets.data as Int32Array) : undefined;
      Object.assign(row.peers, timeVendorSorts(run, given, trial.x!, cuts));
    }
  }
  for (const peer of named) {
    const us = await timeNamedPeer(trial, peer);
    if (us !== undefined) row.peers[nameOfPeer(peer)] = us;
  }
  const usually = full && !given.threads && !job.withoutJavaScript;
  if (peers.javascript && (usually || named.includes('javascript'))) {
    row.peers.javascript = await timeJavaScript(trial, 'javascript');
  }
  if (call.resident) peers.external.add(row, args, joins);
  else Object.assign(row.peers, await peers.plugins.time(trial, answer, joins));
  return row;
}

/** `full` adds the copies and the unnamed peers, which hardly depend on the data. */
export async function measure(run: Run, given: Case, peers: Peers, full: boolean): Promise<Row> {
  setThreads(given.threads ?? run.threads);
  const extra = EXTRAS.get(given.op);
  if (!extra) return measureOperation(run, given, peers, full);
  const x = await run.inputOf(given);
  const timed = await extra.time(run.device, x, run.runs);
  const row = { ...rowOf(given, timed, 'host'), peers: { ...timed.peers } };
  peers.external.add(row, [x, {}], () => full);
  return row;
}
