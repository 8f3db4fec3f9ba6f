// What the suite times beside the operations. jobs/host.ts lists the jobs.
import { execFileSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';

import { measureUpload, rowOf } from '../lib/cli/bench/measure.js';
import type { Case, Row } from '../lib/cli/bench/report.js';
import type { Setup } from '../lib/cli/bench/setup.js';
import { inPackage } from '../lib/runtime/package-path.js';
import { summarise, type Timing } from '../lib/runtime/timing.js';
import { awaitedToken, hostBufferView, largeArgsort, type RoundTrip } from './round-trips.js';

type Extra = (setup: Setup, given: Case) => Promise<Row>;

function timeImport(runs: number): Timing {
  const source = `const start = performance.now();
    await import(${JSON.stringify(pathToFileURL(inPackage('dist/index.js')))});
    process.stdout.write(String(1000 * (performance.now() - start)));`;
  const args = ['--input-type=module', '--eval', source];
  return summarise(
    Array.from({ length: runs }, () => Number(execFileSync(process.execPath, args))),
  );
}

function measured(trip: RoundTrip): Extra {
  return async (setup, given) => {
    const { peers, ...timing } = await trip(setup.device, setup.inputOf(given), setup.runs);
    return { ...rowOf(given, timing, 'host'), peers };
  };
}

export const EXTRAS = new Map<string, Extra>([
  ['upload', measureUpload],
  ['await', measured(awaitedToken)],
  ['view', measured(hostBufferView)],
  ['largeFitting', measured(largeArgsort(Infinity))],
  ['largeIn1GiB', measured(largeArgsort(2 ** 30))],
  ['import', async ({ runs }, given) => rowOf(given, timeImport(runs), 'host')],
]);
