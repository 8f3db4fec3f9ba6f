// A report as an SVG dot plot: one line a job, with time on a log scale.
import { shownRows, jobOf, nameOf, type Report, type Row } from './report.js';
import { line, OUR_COLOUR, picture, text } from './svg.js';
import { figure } from './table.js';

const CHARACTER_WIDTH = 6.6;
const PLOT_WIDTH = 520;
const TOP = 70;
const LINE_HEIGHT = 20;

const SERIES = [
  { name: 'floor', colour: '#8c959f', radius: 3, timeOf: (row: Row) => row.peers.floor },
  { name: 'torch', colour: '#e08a00', radius: 4, timeOf: (row: Row) => row.peers.torch },
  { name: 'cub', colour: '#8250df', radius: 4, timeOf: (row: Row) => row.peers.cub },
  { name: 'javascript', colour: '#cf222e', radius: 4, timeOf: (row: Row) => row.peers.javascript },
  { name: 'hipsort', colour: OUR_COLOUR, radius: 5.5, timeOf: (row: Row) => row.us },
];

function dot(x: number, y: number, { colour, radius }: (typeof SERIES)[number]): string {
  return `<circle cx="${x}" cy="${y}" r="${radius}" fill="${colour}"/>`;
}

export function drawChart(report: Report): string {
  const rows = shownRows(report.rows);
  const labels = rows.map((row) => (row.data === 'normal' ? jobOf(row) : nameOf(row)));
  const left = Math.round(24 + CHARACTER_WIDTH * Math.max(...labels.map(({ length }) => length)));
  const series = SERIES.filter(({ timeOf }) => rows.some(timeOf));
  const powers = rows
    .flatMap((row) => series.flatMap(({ timeOf }) => timeOf(row) || []))
    .map(Math.log10);
  const low = Math.floor(Math.min(...powers));
  const high = Math.floor(Math.max(...powers)) + 1;
  const xOf = (us: number): number =>
    Math.round(left + (PLOT_WIDTH * (Math.log10(us) - low)) / (high - low));
  const bottom = TOP + LINE_HEIGHT * rows.length;

  const parts = [text(12, 22, `${report.device}: microseconds. Left is faster.`)];
  series.forEach((one, i) =>
    parts.push(dot(left + 90 * i, 42, one), text(left + 90 * i + 10, 46, one.name)),
  );
  for (let power = low; power <= high; power++) {
    const x = xOf(10 ** power);
    parts.push(
      line(x, TOP - 10, x, bottom - 8),
      text(x, bottom + 8, (10 ** power).toLocaleString('en-US'), 'text-anchor="middle"'),
    );
  }
  rows.forEach((row, i) => {
    const y = TOP + LINE_HEIGHT * i;
    parts.push(
      line(left, y, left + PLOT_WIDTH, y),
      text(left - 12, y + 4, labels[i]!, 'text-anchor="end"'),
    );
    parts.push(text(left + PLOT_WIDTH + 60, y + 4, figure(row.us), 'text-anchor="end"'));
    for (const one of series) {
      const us = one.timeOf(row);
      if (us) parts.push(dot(xOf(us), y, one));
    }
  });
  return picture(left + PLOT_WIDTH + 72, bottom + 20, parts);
}
