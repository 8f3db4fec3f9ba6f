// `hipsort bench`: the user's own shapes and data, on the user's device.
import { parseArgs } from 'node:util';

import { casesOf, isChosen } from './cases.js';
import { runCommand } from './command.js';
import { FLAGS_HELP, joinLists, OPTIONS, type Flags } from './flags.js';
import { timeJavaScript } from './javascript-peer.js';
import { measure, measureUpload } from './measure.js';
import type { Report } from './report.js';
import { measureAll } from './run.js';
import { PEERS, Setup } from './setup.js';
import { formatReport } from './table.js';
import { Trial } from './trial.js';

const HELP = `Usage: hipsort bench [flags]

Checks and times operations on your shapes, data and device. With no flags, it runs topk and argsort
on three common shapes.

${FLAGS_HELP}`;

async function measureReport(flags: Flags): Promise<Report> {
  const { cases, input } = casesOf(flags);
  using setup = new Setup(flags, PEERS, input);
  return await measureAll(setup, cases, async (given, full) => {
    if (given.op === 'upload') return measureUpload(setup, given);
    using trial = await Trial.of(setup, given, setup.inputOf(given));
    await trial.check();
    const row = await measure(setup, trial, { full, joins: () => full });
    if (full && setup.timesJavaScript) row.peers.javascript = await timeJavaScript(trial);
    return row;
  });
}

/** Returns the exit code. */
export async function runBench(args: string[]): Promise<number> {
  const flags = joinLists(parseArgs({ args, options: OPTIONS }).values);
  return runCommand(flags, {
    help: HELP,
    measure: () => measureReport(flags),
    keeps: (row) => isChosen(flags, row),
    format: formatReport,
  });
}
