// `hipsort doctor`: what this machine can use, why not the rest, and whether its answers are right.
import { parseArgs } from 'node:util';

import { formatReport } from './format.js';
import { makeReport } from './report.js';

const USAGE = `Usage: hipsort doctor [--json]

Lists the backends and devices, says why any can't be used, checks each device's answers, and
times a few jobs. It exits with 1 after a wrong answer, an abort or a hang.

  --json   print a report to paste into a bug`;

/** Prints the report, and gives the exit status: 1 if anything is wrong, and 0 otherwise. */
export async function runDoctor(args: string[]): Promise<number> {
  const { values } = parseArgs({
    args,
    options: { json: { type: 'boolean' }, help: { type: 'boolean', short: 'h' } },
  });
  if (values.help) {
    console.log(USAGE);
    return 0;
  }
  const report = await makeReport();
  console.log(values.json ? JSON.stringify(report, null, 2) : formatReport(report));
  return report.healthy ? 0 : 1;
}
