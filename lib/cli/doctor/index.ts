// `hipsort doctor`: what this machine can use, why not the rest, and whether its answers are right.
import { parseArgs } from 'node:util';

import { formatReport } from './format.js';
import { makeReport } from './report.js';

/** Prints the report, and gives the exit status: 1 if anything is wrong, and 0 otherwise. */
export async function runDoctor(args: string[]): Promise<number> {
  const { values } = parseArgs({ args, options: { json: { type: 'boolean' } } });
  const report = await makeReport();
  console.log(values.json ? JSON.stringify(report, null, 2) : formatReport(report));
  return report.healthy ? 0 : 1;
}
