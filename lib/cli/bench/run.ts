// Measures a list of cases, and makes a report of them.
import { spawnSync } from 'node:child_process';

import { HipsortError, messageOf } from '../../common/errors.js';
import { surveyBackend } from '../../runtime/backends.js';
import type { Device } from '../../runtime/device.js';
import { inPackage } from '../../runtime/package-path.js';
import { setThreads } from '../../runtime/threads.js';
import { packageVersion } from '../../runtime/version.js';
import { Unavailable } from '../../verify/operation.js';
import { log } from './log.js';
import { jobOf, nameOf, type Case, type Report, type Row } from './report.js';
import type { Setup } from './setup.js';

const CUB_CALLS = ['radix', 'segmentedRadix', 'segmentedMerge', 'deviceTopK'];

function commit(): string | null {
  const args = ['--git-dir', inPackage('.git'), 'rev-parse', '--short', 'HEAD'];
  const git = spawnSync('git', args, { encoding: 'utf8' });
  return git.status === 0 ? git.stdout.trim() : null;
}

export function headingOf({ name, id, arch, backend }: Device): Omit<Report, 'rows'> {
  const ofBackend = Object.entries(surveyBackend(backend).status.versions ?? {});
  const versions = {
    hipsort: packageVersion(),
    node: process.versions.node,
    ...Object.fromEntries(ofBackend.map(([key, version]) => [`${backend} ${key}`, version])),
  };
  const date = new Date().toISOString();
  return { device: `${name} (${id}, ${arch})`, commit: commit(), date, versions };
}

/** It is no failure that this machine can't hold a case, or lacks its data. */
function isLeftOut(error: unknown): boolean {
  return (
    error instanceof Unavailable ||
    (error instanceof HipsortError && error.code === 'ERR_OUT_OF_MEMORY')
  );
}

/** `full` is false for a case that only repeats another on other data, and so needs fewer figures. */
export async function measureAll(
  { device, runs, threads, external }: Setup,
  cases: readonly Case[],
  measureOne: (given: Case, full: boolean) => Promise<Row>,
): Promise<Report> {
  if (cases.length === 0) throw new Error('no case for this device fits these flags');
  const heading = headingOf(device);
  const onNormal = new Set(cases.filter(({ data }) => data === 'normal').map(jobOf));
  const rows: Row[] = [];
  const failures: string[] = [];
  for (const [i, given] of cases.entries()) {
    const progress = `${i + 1}/${cases.length}, ${Math.round(process.uptime())} s`;
    log(`[${progress}] ${JSON.stringify(nameOf(given)).slice(1, -1)}`);
    setThreads(given.threads ?? threads);
    try {
      rows.push(await measureOne(given, given.data === 'normal' || !onNormal.has(jobOf(given))));
    } catch (error) {
      if (rows.length === 0 && i === cases.length - 1) throw error;
      if (!isLeftOut(error)) failures.push(`${nameOf(given)}: ${messageOf(error)}`);
      log(`${isLeftOut(error) ? 'It is left out' : 'It FAILED'}: ${messageOf(error)}`);
    }
  }
  device.trim();
  const versions = { ...heading.versions, ...external.measure() };
  for (const { peers } of rows) {
    const calls = CUB_CALLS.flatMap((call) => peers[call] ?? []);
    if (calls.length > 0) peers.cub = Math.min(...calls);
  }
  return { ...heading, versions, threads, runs, rows, ...(failures.length > 0 && { failures }) };
}
