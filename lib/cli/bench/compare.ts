// What changed between two runs.
import { readFileSync } from 'node:fs';

import { messageOf } from '../../common/errors.js';
import { jobOf, type Report, type Row } from './report.js';
import { figure, markdownTable } from './table.js';

function isRow(row: Partial<Row> | null): boolean {
  return [row?.rows, row?.width, row?.us].every((value) => typeof value === 'number' && value > 0);
}

export function readReport(path: string): Report {
  try {
    const report = JSON.parse(
      new TextDecoder().decode(readFileSync(path)),
    ) as Partial<Report> | null;
    if (!Array.isArray(report?.rows) || !report.rows.every(isRow)) {
      throw new Error("it needs a list of 'rows', each with rows, width and us");
    }
    return report as Report;
  } catch (error) {
    throw new Error(`${path} is not a report from --json: ${messageOf(error)}`, { cause: error });
  }
}

/** Runs differ by a few percent, and by more where their own timings were spread. */
function noiseUs(before: Row, after: Row): number {
  const spread = ({ us, minUs = us }: Row): number => us - minUs;
  return Math.max(0.05 * before.us, 0.5, 2 * (spread(before) + spread(after)));
}

function nameOf({ sorted = true, ...row }: Row): string {
  return `${jobOf({ ...row, sorted })}, ${row.data}`;
}

export function formatChanges(old: Report, current: Report): string {
  const earlier = new Map(old.rows.map((row) => [nameOf(row), row]));
  const pairs = current.rows.flatMap((after) => {
    const before = earlier.get(nameOf(after));
    return before ? [{ before, after }] : [];
  });
  const changes = pairs
    .filter(({ before, after }) => Math.abs(after.us - before.us) > noiseUs(before, after))
    .map(({ before: { us: before }, after }) => {
      const change =
        after.us < before
          ? `${figure(before / after.us)}× faster`
          : `${figure(after.us / before)}× slower`;
      return [nameOf(after), figure(before), figure(after.us), change];
    });
  const lines = [
    `${changes.length} of the ${pairs.length} cases in both runs changed beyond noise.`,
  ];
  if (old.device !== current.device)
    lines.push(`The earlier run was on ${JSON.stringify(old.device)}.`);
  if (changes.length > 0)
    lines.push('', markdownTable(['case', 'before µs', 'now µs', 'change'], changes));
  return lines.join('\n');
}
