// A report as an SVG dot plot: one line a job, with time on a log scale.
import { headlineRows, jobOf, nameOf, type Report, type Row } from './report.js';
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
  { name: 'hipsort', colour: '#0a7d55', radius: 5.5, timeOf: (row: Row) => row.us },
];

function text(x: number, y: number, content: string, anchor = 'start'): string {
  const escaped = content
    .replace(/\p{Cc}/gu, ' ')
    .replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<text x="${x}" y="${y}" text-anchor="${anchor}">${escaped}</text>`;
}

function line(x1: number, y1: number, x2: number, y2: number): string {
  return `<line x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}" stroke="#e3e7eb"/>`;
}

function dot(x: number, y: number, { colour, radius }: (typeof SERIES)[number]): string {
  return `<circle cx="${x}" cy="${y}" r="${radius}" fill="${colour}"/>`;
}

export function drawChart(report: Report): string {
  const rows = headlineRows(report.rows);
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
      text(x, bottom + 8, (10 ** power).toLocaleString('en-US'), 'middle'),
    );
  }
  rows.forEach((row, i) => {
    const y = TOP + LINE_HEIGHT * i;
    parts.push(line(left, y, left + PLOT_WIDTH, y), text(left - 12, y + 4, labels[i]!, 'end'));
    parts.push(text(left + PLOT_WIDTH + 60, y + 4, figure(row.us), 'end'));
    for (const one of series) {
      const us = one.timeOf(row);
      if (us) parts.push(dot(xOf(us), y, one));
    }
  });
  const size = `width="${left + PLOT_WIDTH + 72}" height="${bottom + 20}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12" fill="#1f2328">`,
    `<rect ${size} fill="#fff"/>`,
    ...parts,
    '</svg>\n',
  ].join('\n');
}
