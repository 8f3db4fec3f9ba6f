// Measures the suite's cases beside the peers that they name, and judges them by their targets.
import { fileURLToPath } from 'node:url';

import { timeJavaScript } from '../lib/cli/bench/javascript-peer.js';
import { measure } from '../lib/cli/bench/measure.js';
import type { Case, Report, Row } from '../lib/cli/bench/report.js';
import { measureAll } from '../lib/cli/bench/run.js';
import type { Setup } from '../lib/cli/bench/setup.js';
import { Trial } from '../lib/cli/bench/trial.js';
import type { DeviceArray } from '../lib/runtime/array.js';
import { EXTRAS } from './extras.js';
import { flightsColumn, isFlights } from './flights.js';
import {
  caseOf,
  nameOfPeer,
  operationOf,
  peersNamedBy,
  type Job,
  type OwnJob,
  type Peer,
} from './job.js';
import { Plugins } from './plugins.js';
import { timeRelease, type Release } from './release.js';
import { standardJobOf } from './suite.js';
import { within } from './targets.js';

const JAVASCRIPT_CHILD = fileURLToPath(new URL('javascript-child.js', import.meta.url));
/** Two timings of the same code differ by about this much. */
const NO_SLOWER = within(1.05, 'release', 0.5);

async function trialOf(setup: Setup, given: Case, job: Partial<Job>): Promise<Trial> {
  const source = isFlights(given) ? await flightsColumn(given) : setup.inputOf(given);
  return Trial.of(setup, given, source, operationOf(given, job));
}

async function timeOwnJob(setup: Setup, given: Case, { job }: OwnJob): Promise<number> {
  const { variant: _variant, recorded: _recorded, ...base } = given;
  const other = caseOf(base, job);
  using trial = await trialOf(setup, other, { ...standardJobOf(other), ...job });
  await trial.prepare();
  return (await trial.time()).medianUs;
}

/** Undefined for a peer that is timed elsewhere. */
async function timeNamedPeer(setup: Setup, trial: Trial, peer: Peer): Promise<number | undefined> {
  if (peer === 'copy' && trial.call.resident) {
    const x = trial.input as DeviceArray;
    return (await trial.time(() => x.to(x.device).dispose())).medianUs;
  }
  if (peer === 'copy') return (await trial.time(() => trial.x!.data.slice())).medianUs;
  if (typeof peer === 'string') return undefined;
  if ('job' in peer) return timeOwnJob(setup, trial.given, peer);
  return timeJavaScript(trial, peer.name, JAVASCRIPT_CHILD);
}

async function measureJob(
  setup: Setup,
  plugins: Plugins,
  release: Release | undefined,
  given: Case,
  full: boolean,
): Promise<Row> {
  const job = standardJobOf(given);
  const named = peersNamedBy(job);
  // Other libraries can't know what a variant does, so they join one only if it names them.
  const isPlain = full && !given.variant && !given.recorded && !given.threads;
  const joins = (peer: string): boolean => isPlain || named.includes(peer);

  using trial = await trialOf(setup, given, job);
  const answer = await trial.check();
  const row = await measure(setup, trial, { full, joins });
  const add = (name: string, us: number | undefined): void => {
    if (us !== undefined) row.peers[name] = us;
  };
  if (release && !job.pipeline) add('release', await timeRelease(release, trial, setup.threads));
  for (const peer of named) add(nameOfPeer(peer), await timeNamedPeer(setup, trial, peer));
  const usually = full && !given.threads && !job.withoutJavaScript;
  if (setup.timesJavaScript && (usually || named.includes('javascript'))) {
    add('javascript', await timeJavaScript(trial, 'javascript', JAVASCRIPT_CHILD));
  }
  if (!trial.call.resident) Object.assign(row.peers, await plugins.time(trial, answer, joins));
  return row;
}

export async function measureSuite(
  setup: Setup,
  cases: readonly Case[],
  release?: Release,
): Promise<Report> {
  const plugins = new Plugins(setup);
  const report = await measureAll(setup, cases, (given, full) => {
    const extra = EXTRAS.get(given.op);
    // Real data is no repeat of a job on normal data.
    return extra
      ? extra(setup, given)
      : measureJob(setup, plugins, release, given, full || isFlights(given));
  });
  for (const row of report.rows) {
    // The CPU also runs the small jobs that are meant for a GPU, but not to their targets.
    const own =
      row.typed || setup.device.backend !== 'cpu' ? standardJobOf(row).targets : undefined;
    row.targets = (own ?? (row.peers.release ? [NO_SLOWER] : [])).map((target) =>
      target.judge(row),
    );
  }
  return { ...report, versions: { ...report.versions, ...plugins.versions } };
}
