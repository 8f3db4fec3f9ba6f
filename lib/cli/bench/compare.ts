// What changed between two runs.
import { nameOf, type Report, type Row } from './report.js';
import { figure, markdownTable } from './table.js';

interface Change {
  before: Row;
  after: Row;
}

/** Even steady cases differ this much from one process to the next. */
const LEAST_CHANGE = { ratio: 1.05, us: 0.5 };

/**
 * One interrupted run must not hide every change. A row that doesn't give its slowest is taken to reach
 * further above its median than below.
 */
function slowestOf({ us, minUs, maxUs }: Row): number {
  return Math.min(2 * us, maxUs ?? us + 3 * (us - minUs));
}

/** Whether even the fastest run of `slow` took longer than the slowest of `fast`. */
function isSlower(slow: Row, fast: Row): boolean {
  const slowest = slowestOf(fast);
  return slow.minUs > Math.max(slowest * LEAST_CHANGE.ratio, slowest + LEAST_CHANGE.us);
}

function cellsOf({ before: { us: before }, after }: Change): string[] {
  const change =
    after.us < before
      ? `${figure(before / after.us)}× faster`
      : `${figure(after.us / before)}× slower`;
  return [nameOf(after), figure(before), figure(after.us), change];
}

function differences(old: Report, current: Report): string[] {
  const threads =
    old.threads !== undefined && current.threads !== undefined && old.threads !== current.threads;
  return [
    ...(old.device === current.device
      ? []
      : [`The earlier run was on ${JSON.stringify(old.device)}.`]),
    ...(threads ? [`The earlier run had --threads ${Number(old.threads)}.`] : []),
  ];
}

/** With a `limit`, it fails if a case got more than that many times slower, or if none can be compared. */
export function compare(
  old: Report,
  current: Report,
  limit?: number,
): { text: string; passed: boolean } {
  const earlier = new Map(old.rows.map((row) => [nameOf(row), row]));
  const pairs = current.rows.flatMap((after): Change[] => {
    const before = earlier.get(nameOf(after));
    return before ? [{ before, after }] : [];
  });
  if (pairs.length === 0) {
    const example = old.rows[0] ? `, such as ${JSON.stringify(nameOf(old.rows[0]))}` : '';
    const text = `The two runs have no case in common, so nothing was compared. Run the earlier one's cases${example}.`;
    return { text, passed: limit === undefined };
  }
  const changes = pairs.filter(
    ({ before, after }) => isSlower(after, before) || isSlower(before, after),
  );
  const lines = [
    changes.length === 0
      ? `No change beyond noise, in the ${pairs.length === 1 ? 'one case' : `${pairs.length} cases`} that both runs have.`
      : `${changes.length} of the ${pairs.length} cases in both runs changed beyond noise.`,
    ...differences(old, current),
  ];
  if (changes.length > 0) {
    lines.push('', markdownTable(['case', 'before µs', 'now µs', 'change'], changes.map(cellsOf)));
  }
  const failed = changes.filter(({ before, after }) => after.us > (limit ?? Infinity) * before.us);
  if (failed.length > 0)
    lines.push('', `FAILED: ${failed.length} of them got over ${limit}× slower.`);
  return { text: lines.join('\n'), passed: failed.length === 0 };
}
