// Reads what --json wrote, in this version or an earlier one.
import { readFileSync } from 'node:fs';

import { messageOf } from '../../common/errors.js';
import { nameOf, type Report, type Row } from './report.js';

function isRow(row: Partial<Row> | null): row is Row {
  return [row?.rows, row?.width, row?.us].every((value) => typeof value === 'number' && value > 0);
}

/** Version 0.1.0 timed typed arrays in a program of its own, whose rows alone had `threads`. */
function upgraded(row: Partial<Row> & Pick<Row, 'us'>): Row {
  const filled = { sorted: true, minUs: row.us, clock: 'device', peers: {}, ...row } as Row;
  if (row.minUs !== undefined || row.threads === undefined) return filled;
  const { threads: _threads, ...own } = filled;
  return { ...own, typed: true, clock: 'host', k: own.k === own.width ? null : own.k };
}

export function readReport(path: string): Report {
  try {
    const report = JSON.parse(
      new TextDecoder().decode(readFileSync(path)),
    ) as Partial<Report> | null;
    if (!Array.isArray(report?.rows) || !report.rows.every(isRow)) {
      throw new Error("it needs a list of 'rows', each with rows, width and us");
    }
    return { ...(report as Report), rows: report.rows.map(upgraded) };
  } catch (error) {
    throw new Error(`${path} is not a report from --json: ${messageOf(error)}`, { cause: error });
  }
}

/** Runs on one device with the same threads become one. Where two have a case, the later counts. */
export function joined(reports: readonly Report[]): Report[] {
  const byMachine = new Map<string, Report>();
  for (const report of reports) {
    const key = `${report.threads} ${report.device}`;
    const earlier = byMachine.get(key);
    const rows = [...(earlier?.rows ?? []), ...report.rows];
    const uncured = (earlier?.failures ?? []).filter(
      (failure) => !report.rows.some((row) => failure.startsWith(`${nameOf(row)}: `)),
    );
    const failures = [...uncured, ...(report.failures ?? [])];
    byMachine.set(key, {
      ...report,
      ...(earlier && {
        versions: { ...earlier.versions, ...report.versions },
        rows: [...new Map(rows.map((row) => [nameOf(row), row])).values()],
      }),
      ...(failures.length > 0 && { failures }),
    });
  }
  return [...byMachine.values()];
}
