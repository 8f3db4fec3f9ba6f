// `hipsort bench`.
import { spawnSync } from 'node:child_process';
import { accessSync, constants, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

import { surveyBackend } from '../../runtime/backends.js';
import type { Device } from '../../runtime/device.js';
import { openDevice } from '../../runtime/open.js';
import { inPackage } from '../../runtime/package-path.js';
import { cpuThreads } from '../addon-calls.js';
import { DTYPES } from '../../verify/cases/common/index.js';
import { packageVersion } from '../../runtime/version.js';
import { casesOf, isChosen } from './cases.js';
import { drawChart } from './chart.js';
import { compare } from './compare.js';
import { ExternalPeers } from './external-peers.js';
import {
  choices,
  count,
  HELP,
  limitOf,
  notesOn,
  parseFlags,
  peersOf,
  type Flags,
} from './flags.js';
import { drawHeadlines } from '../../../bench/headline-chart.js';
import { Plugins } from '../../../bench/plugins.js';
import type { Report } from './report.js';
import { inputSource, measureAll } from './run.js';
import { joined, readReport } from './saved-report.js';
import { formatSweep, sweep } from './sweep.js';
import { formatReport } from './table.js';

function log(text: string): void {
  console.error(text);
}

function commit(): string | null {
  const gitDir = inPackage('.git');
  const git = spawnSync('git', ['--git-dir', gitDir, 'rev-parse', '--short', 'HEAD'], {
    encoding: 'utf8',
  });
  return git.status === 0 ? git.stdout.trim() : null;
}

function headingOf({ name, id, arch, backend }: Device): Omit<Report, 'rows'> {
  const ofBackend = Object.entries(surveyBackend(backend).status.versions ?? {});
  const versions = {
    hipsort: packageVersion(),
    node: process.versions.node,
    ...Object.fromEntries(ofBackend.map(([key, version]) => [`${backend} ${key}`, version])),
  };
  return {
    device: `${name} (${id}, ${arch})`,
    commit: commit(),
    date: new Date().toISOString(),
    versions,
  };
}

function requireWritable(path: string): void {
  accessSync(dirname(path), constants.W_OK);
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`${path} is a folder; name a file`);
  }
}

async function measureReport(flags: Flags): Promise<Report> {
  const runs = count('runs', flags.runs ?? '15');
  const threads = flags.threads === undefined ? cpuThreads() : count('threads', flags.threads);
  const wanted = peersOf(flags);
  const device = openDevice(flags.device ?? (flags.typed ? 'cpu' : 'auto'));
  const onCpu = device.backend === 'cpu';
  if (flags.typed && !onCpu) throw new Error('--typed needs --device cpu, where typed arrays run');
  const { cases, input } = casesOf(flags, onCpu);
  const heading = headingOf(device);

  // Polars reads this once, as it loads.
  process.env.POLARS_MAX_THREADS = String(threads);
  using external = new ExternalPeers(device, wanted, runs);
  const plugins = new Plugins(wanted, log);
  if (onCpu && flags.peers && /torch|deviceTopK/.test(flags.peers))
    log('torch and deviceTopK join only on a GPU');
  const peers = { external, plugins, javascript: onCpu && wanted.includes('javascript') };
  const inputOf = input ? () => Promise.resolve(input) : inputSource();
  const measured = await measureAll({ device, runs, threads, inputOf }, cases, peers, log);
  const versions = { ...heading.versions, ...external.versions, ...plugins.versions };
  return { ...heading, versions, threads, runs, ...measured };
}

/** One for each machine. */
function savedReports(paths: readonly string[], flags: Flags): Report[] {
  const reports = joined(paths.map(readReport))
    .map((report) => ({ ...report, rows: report.rows.filter((row) => isChosen(flags, row)) }))
    .filter(({ rows }) => rows.length > 0);
  if (reports.length === 0) throw new Error(`${paths.join(', ')} has no such case`);
  if (reports.length > 1 && (flags.json || flags.compare || (flags.svg && !flags.headlines))) {
    throw new Error(
      'those runs differ in device or threads, so they can only be shown, or drawn with --headlines',
    );
  }
  return reports;
}

/** Returns the exit code. A missed target is a finding, not a failure; a wrong result throws,
 * once the other cases are saved. */
export async function runBench(args: string[]): Promise<number> {
  const flags = parseFlags(args);
  if (flags.help) {
    console.log(HELP);
    return 0;
  }
  notesOn(flags).forEach(log);
  if (flags.svg === '-') throw new Error('--svg needs a file; only --json takes -');
  // Paths are checked first, so that a typo doesn't cost a whole run.
  for (const path of [flags.json, flags.svg]) if (path) requireWritable(path);
  const limit = limitOf(flags);
  const old = flags.compare === undefined ? undefined : readReport(flags.compare);
  const show = flags.json === '-' ? log : console.log;
  const save = (figures: object): void => {
    const json = JSON.stringify(figures, undefined, 2);
    if (flags.json === '-') console.log(json);
    else if (flags.json) writeFileSync(flags.json, `${json}\n`);
  };

  if (flags.sweep) {
    const device = openDevice(flags.device ?? 'gpu');
    if (device.backend === 'cpu') throw new Error('--sweep needs a GPU');
    const points = sweep(device, choices('dtype', flags.dtype ?? 'float32', DTYPES)[0]!, log);
    show(formatSweep(points));
    save({ ...headingOf(device), points });
    return 0;
  }
  const reports = flags.from ? savedReports(flags.from, flags) : [await measureReport(flags)];
  const report = reports[0]!;
  show(reports.map(formatReport).join('\n\n'));
  save(report);
  if (flags.svg) {
    writeFileSync(flags.svg, flags.headlines ? drawHeadlines(reports) : drawChart(report));
  }
  const changes = old && compare(old, report, limit);
  if (changes) show(`\n${changes.text}`);
  const failures = reports.flatMap((own) => own.failures ?? []);
  if (failures.length > 0) throw new Error(`these cases failed:\n${failures.join('\n')}`);
  return changes?.passed === false ? 1 : 0;
}
