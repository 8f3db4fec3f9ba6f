// A report as Markdown tables, which read well in a terminal too.
import { CLASSES } from '../../common/dtype.js';
import { jobOf, shownRows, worstData, type Report, type Row } from './report.js';

export function figure(value: number | undefined): string {
  if (value === undefined) return '';
  const digits = value < 10 ? 2 : value < 100 ? 1 : 0;
  return value.toLocaleString('en-US', {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
}

/** Leaves out the columns that are empty. */
export function markdownTable(head: readonly string[], body: readonly string[][]): string {
  const shown = [...head.keys()].filter((column) => body.some((cells) => cells[column]));
  const escaped = [head, ...body].map((cells) =>
    shown.map((column) => cells[column]!.replace(/[\p{Cc}|]/gu, ' ')),
  );
  const widths = shown.map((_, column) =>
    Math.max(3, ...escaped.map((cells) => cells[column]!.length)),
  );
  escaped.splice(
    1,
    0,
    widths.map((width) => '-'.repeat(width)),
  );
  return escaped
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column]!)).join(' | ')} |`)
    .join('\n');
}

const PEER_COLUMNS = ['torch', 'cub', 'segmentedRadix', 'javascript'];
/** These stand in other columns: as the floor, or as the vendor's best call. */
const SHOWN_ELSEWHERE = new Set([
  ...PEER_COLUMNS,
  'floor',
  'radix',
  'segmentedMerge',
  'deviceTopK',
]);

function otherPeers({ us, peers }: Row): string {
  return Object.entries(peers)
    .filter(([name]) => !SHOWN_ELSEWHERE.has(name))
    .map(([name, theirs]) => `${name} ${figure(theirs / us)}×`)
    .join(', ');
}

function timesRow(row: Row, rows: readonly Row[]): string[] {
  const { us, peers } = row;
  const bytes = row.rows * row.width * (CLASSES[row.dtype]?.BYTES_PER_ELEMENT ?? 0);
  const worst = worstData(row, rows);
  const judged = row.targets?.filter(({ met }) => met !== null) ?? [];
  return [
    jobOf(row),
    row.data === 'normal' ? '' : row.data,
    row.clock === 'host' ? '' : figure(us),
    row.clock === 'host' ? figure(us) : '',
    figure(row.callUs),
    figure(row.promiseUs),
    figure(row.withCopiesUs),
    bytes > 1000 ? figure(bytes / us / 1000) : '',
    peers.floor ? figure(us / peers.floor) : '',
    ...PEER_COLUMNS.map((peer) => (peers[peer] ? `${figure(peers[peer] / us)}×` : '')),
    otherPeers(row),
    worst ? `${figure(worst.us / us)}× ${worst.data}` : '',
    judged.length === 0 ? '' : judged.every(({ met }) => met) ? 'met' : 'MISSED',
  ];
}

export function formatReport({ device, rows }: Report): string {
  const head = [
    'job',
    'data',
    'resident µs',
    'call µs',
    'to JS µs',
    'awaited µs',
    'with copies µs',
    'GB/s',
    '÷ floor',
    ...PEER_COLUMNS,
    'other peers',
    'worst data',
    'targets',
  ];
  const table = markdownTable(
    head,
    shownRows(rows).map((row) => timesRow(row, rows)),
  );
  const hasPeers = rows.some(({ peers }) => Object.keys(peers).some((peer) => peer !== 'floor'));
  const cub = rows.some(({ peers }) => peers.cub)
    ? " cub is the vendor's best call for the job."
    : '';
  const legend = hasPeers
    ? ['', `The figure for each peer is its time divided by hipsort's.${cub}`]
    : [];
  return [device, '', table, ...legend].join('\n');
}
