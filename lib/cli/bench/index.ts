// `hipsort bench`.
import { spawnSync } from 'node:child_process';
import { accessSync, constants, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

import type { Device } from '../../runtime/device.js';
import { openDevice } from '../../runtime/open.js';
import { inPackage } from '../../runtime/package-path.js';
import { drawChart } from './chart.js';
import { formatChanges, readReport } from './compare.js';
import { DTYPES, generate, type Data, type Pattern } from '../operations/common/patterns.js';
import { ExternalPeers } from './external-peers.js';
import { casesOf, choices, HELP, parseFlags, peersOf, runsOf, type Flags } from './flags.js';
import { measure } from './measure.js';
import { jobOf, type Case, type Row } from './report.js';
import { judge } from './suite.js';
import { formatSweep, sweep } from './sweep.js';
import { formatReport } from './table.js';

const CUB_CALLS = ['radix', 'segmentedRadix', 'segmentedMerge', 'deviceTopK'];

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

function requireWritable(path: string): void {
  accessSync(dirname(path), constants.W_OK);
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`${path} is a folder; name a file`);
  }
}

/** Neighbouring cases often share their input, which takes seconds to make when it is large. */
function inputSource(): (given: Case) => Data {
  let latest: { key: string; data: Data } | undefined;
  return ({ data, dtype, rows, width }) => {
    const key = [data, dtype, rows, width].join();
    if (latest?.key !== key) latest = { key, data: generate(data as Pattern, dtype, rows, width) };
    return latest.data;
  };
}

async function measureAll(device: Device, flags: Flags): Promise<Row[]> {
  const { cases, input } = casesOf(flags, device.backend === 'cpu');
  const runs = runsOf(flags);
  const inputOf = inputSource();
  const onNormal = new Set(cases.filter(({ data }) => data === 'normal').map(jobOf));
  if (device.backend === 'cpu' && flags.peers && flags.peers !== 'none')
    log('--peers join only on a GPU');
  using external = new ExternalPeers(device, peersOf(flags));
  const rows: Row[] = [];
  for (const [i, given] of cases.entries()) {
    log(`[${i + 1}/${cases.length}] ${jobOf(given)}, ${JSON.stringify(given.data).slice(1, -1)}`);
    const data = input ?? inputOf(given);
    const full = given.data === 'normal' || !onNormal.has(jobOf(given));
    const row = await measure(device, given, data, runs, full);
    if (full && !given.ragged) external.add(row, data, runs);
    rows.push(row);
  }
  device.trim();
  external.measure(log);
  for (const { peers } of rows) {
    const calls = CUB_CALLS.flatMap((call) => peers[call] ?? []);
    if (calls.length > 0) peers.cub = Math.min(...calls);
  }
  if (device.backend !== 'cpu') for (const row of rows) row.targets = judge(row, rows);
  return rows;
}

/** Returns the exit code. A missed target is a finding, not a failure; a wrong result throws. */
export async function runBench(args: string[]): Promise<number> {
  const flags = parseFlags(args);
  if (flags.help) {
    console.log(HELP);
    return 0;
  }
  if (flags.svg === '-') throw new Error('--svg needs a file; only --json takes -');
  // Paths are checked first, so that a typo doesn't cost a whole run.
  for (const path of [flags.json, flags.svg]) if (path) requireWritable(path);
  const old = flags.compare === undefined ? undefined : readReport(flags.compare);
  const show = flags.json === '-' ? log : console.log;
  const save = (figures: object): void => {
    const json = JSON.stringify(figures, undefined, 2);
    if (flags.json === '-') console.log(json);
    else if (flags.json) writeFileSync(flags.json, `${json}\n`);
  };
  const device = openDevice(flags.device ?? (flags.sweep ? 'gpu' : 'auto'));
  const heading = { device: `${device.name} (${device.id}, ${device.arch})`, commit: commit() };

  if (flags.sweep) {
    if (device.backend === 'cpu') throw new Error('--sweep needs a GPU');
    const points = sweep(device, choices('dtype', flags.dtype ?? 'float32', DTYPES)[0]!, log);
    show(formatSweep(points));
    save({ ...heading, points });
    return 0;
  }
  const report = { ...heading, rows: await measureAll(device, flags) };
  show(formatReport(report));
  if (old) show(`\n${formatChanges(old, report)}`);
  save(report);
  if (flags.svg) writeFileSync(flags.svg, drawChart(report));
  return 0;
}
