// Shows, saves, draws and compares a report, for `hipsort bench` and for the project's own suite.
import { accessSync, constants, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

import { openDevice } from '../../runtime/open.js';
import { DTYPES } from '../../verify/patterns.js';
import { drawChart } from './chart.js';
import { compare } from './compare.js';
import { choices, limitOf, notesOn, type Flags } from './flags.js';
import { log } from './log.js';
import type { Report, Row } from './report.js';
import { headingOf } from './run.js';
import { joined, readReport } from './saved-report.js';
import { formatSweep, sweep } from './sweep.js';

export interface Command {
  help: string;
  measure(): Promise<Report>;
  /** Whether the flags choose this row of a saved report. */
  keeps(row: Row): boolean;
  format(report: Report): string;
  /** In place of the usual chart, which shows only one machine. */
  draw?: ((reports: Report[]) => string) | undefined;
}

function requireWritable(path: string): void {
  accessSync(dirname(path), constants.W_OK);
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`${path} is a folder; name a file`);
  }
}

/** One for each machine. */
function savedReports(paths: readonly string[], flags: Flags, command: Command): Report[] {
  const reports = joined(paths.map(readReport))
    .map((report) => ({ ...report, rows: report.rows.filter((row) => command.keeps(row)) }))
    .filter(({ rows }) => rows.length > 0);
  if (reports.length === 0) throw new Error(`${paths.join(', ')} has no such case`);
  if (reports.length > 1 && (flags.json || flags.compare || (flags.svg && !command.draw))) {
    throw new Error('those runs differ in device or threads, so they can only be shown');
  }
  return reports;
}

/** Returns the exit code. A wrong result throws, once the other cases are saved. */
export async function runCommand(flags: Flags, command: Command): Promise<number> {
  if (flags.help) {
    console.log(command.help);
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
  const reports = flags.from ? savedReports(flags.from, flags, command) : [await command.measure()];
  const report = reports[0]!;
  show(reports.map((own) => command.format(own)).join('\n\n'));
  save(report);
  if (flags.svg) writeFileSync(flags.svg, command.draw?.(reports) ?? drawChart(report));
  const changes = old && compare(old, report, limit);
  if (changes) show(`\n${changes.text}`);
  const failures = reports.flatMap((own) => own.failures ?? []);
  if (failures.length > 0) throw new Error(`these cases failed:\n${failures.join('\n')}`);
  return changes?.passed === false ? 1 : 0;
}
