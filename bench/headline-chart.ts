// The headline jobs as an SVG: a section for each machine, and for each job our bar above the peer's.
import { HEADLINES, PEER_TITLES, type Headline } from './headlines.js';
import { nameOf, type Report, type Row } from '../lib/cli/bench/report.js';
import { line, OUR_COLOUR, picture, text } from '../lib/cli/bench/svg.js';

const WIDTH = 840;
const MARGIN = 12;
const BARS_LEFT = 365;
const LONGEST_BAR = 210;
const JOB_HEIGHT = 42;
const HEADING_HEIGHT = 34;
const PEER_COLOUR = '#afb8c1';
const BOLD = 'font-weight="bold"';

function rounded(value: number, digits: number): string {
  return value.toLocaleString('en-US', { maximumSignificantDigits: digits });
}

function duration(us: number): string {
  return us < 999.5 ? `${rounded(us, 3)} µs` : `${rounded(us / 1000, 3)} ms`;
}

function verdictOf(ours: number, theirs: number): string {
  const times = Math.max(ours / theirs, theirs / ours);
  if (times < 1.1) return 'about as fast';
  return `${rounded(times, 2)}× ${ours < theirs ? 'faster' : 'slower'}`;
}

function headingOf({ device, threads }: Report, { typed }: Row): string {
  const name = device.replace(/ \([^()]*\)$/, '');
  if (!typed) return `${name}, with the data already on it`;
  return threads === undefined ? name : `${name}, ${threads} CPU thread${threads === 1 ? '' : 's'}`;
}

/** Jobs take from microseconds to seconds, so each pair of bars has a scale of its own. */
function job(top: number, { title, peer }: Headline, { us, peers }: Row): string[] {
  const theirs = peers[peer];
  const bar = (y: number, name: string, time: number, colour: string): string[] => {
    const width = Math.ceil((LONGEST_BAR * time) / Math.max(us, theirs ?? 0));
    return [
      `<rect x="${BARS_LEFT}" y="${y}" width="${width}" height="13" fill="${colour}"/>`,
      text(BARS_LEFT + width + 6, y + 11, `${name} ${duration(time)}`),
    ];
  };
  const parts = [
    line(MARGIN, top, WIDTH - MARGIN, top),
    text(MARGIN, top + 25, title),
    ...bar(top + 7, 'hipsort', us, OUR_COLOUR),
  ];
  if (theirs === undefined) return parts;
  return [
    ...parts,
    ...bar(top + 22, PEER_TITLES[peer], theirs, PEER_COLOUR),
    text(WIDTH - MARGIN, top + 25, verdictOf(us, theirs), `text-anchor="end" ${BOLD}`),
  ];
}

export function drawHeadlines(reports: readonly Report[]): string {
  const parts: string[] = [];
  let [top, section] = [0, ''];
  for (const report of reports) {
    for (const headline of HEADLINES) {
      const row = report.rows.find((own) => nameOf(own) === headline.name);
      if (!row) continue;
      if (section !== headingOf(report, row)) {
        section = headingOf(report, row);
        top += HEADING_HEIGHT;
        parts.push(text(MARGIN, top - 9, section, `font-size="14" ${BOLD}`));
      }
      parts.push(...job(top, headline, row));
      top += JOB_HEIGHT;
    }
  }
  return picture(WIDTH, top + MARGIN, parts);
}
