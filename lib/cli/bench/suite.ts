// The standard cases, and the speed that each aims for on a GPU.
import { CLASSES, HOSTILE_PATTERNS } from '../operations/common/patterns.js';
import { jobOf, worstData, type Case, type Row, type Verdict } from './report.js';

/** Gives a verdict on `row`, with the run's other rows to compare with. */
type Target = (row: Row, rows: readonly Row[]) => Verdict;

function verdict(target: string, value: number, met: boolean, unit = '×'): Verdict {
  const known = Number.isFinite(value);
  return {
    target,
    measured: known ? `${value.toFixed(2)}${unit}` : 'not measured',
    met: known ? met : null,
  };
}

/** The fastest of these peers, or NaN unless all were there. */
function bestOf(row: Row, peers: readonly string[]): number {
  return Math.min(...peers.map((peer) => row.peers[peer] ?? NaN));
}

function faster(times: number, ...peers: string[]): Target {
  return (row) => {
    const ratio = bestOf(row, peers) / row.us;
    return verdict(`${times}× faster than ${peers.join(' and ')}`, ratio, ratio >= times);
  };
}

function within(times: number, peer: string): Target {
  return (row) => {
    const ratio = row.us / bestOf(row, [peer]);
    return verdict(`within ${times}× of ${peer}`, ratio, ratio <= times);
  };
}

function fasterThanFloat32(times: number): Target {
  return (row, rows) => {
    const job = jobOf({ ...row, dtype: 'float32' });
    const ratio =
      (rows.find((other) => jobOf(other) === job && other.data === 'normal')?.us ?? NaN) / row.us;
    return verdict(`${times}× faster than float32`, ratio, ratio >= times);
  };
}

const onWorstData: Target = (row, rows) => {
  const ratio = (worstData(row, rows)?.us ?? NaN) / row.us;
  return verdict('worst data within 2.5× of normal', ratio, ratio <= 2.5);
};

function scratchWithin(percent: number): Target {
  return (row) => {
    const inputBytes = row.rows * row.width * CLASSES[row.dtype].BYTES_PER_ELEMENT;
    const used = (100 * (row.scratchBytes ?? NaN)) / inputBytes;
    return verdict(`scratch at most ${percent}% of the input`, used, used <= percent, '%');
  };
}

interface Shape {
  rows: number;
  width: number;
  k: number;
  sorted?: false;
  topk: Target[];
  /** The half types run only where they have a target. */
  half?: Target;
  argsort: Target[];
}

const VOCABULARY = { width: 151_936, k: 50 };
const fewWideRows = [faster(1.5, 'torch', 'cub')];
const narrowRows = [faster(2, 'torch', 'cub')];
const largeSort = [within(1.15, 'cub'), faster(1, 'torch')];
const asFloat32 = fasterThanFloat32(1);

// prettier-ignore
const SHAPES: Shape[] = [
  { rows: 1, ...VOCABULARY, topk: [faster(8, 'torch'), faster(2.4, 'deviceTopK'), faster(50, 'segmentedRadix')], half: asFloat32, argsort: fewWideRows },
  { rows: 8, ...VOCABULARY, topk: [faster(8, 'torch')], half: asFloat32, argsort: fewWideRows },
  { rows: 64, ...VOCABULARY, topk: [within(1.6, 'floor')], half: asFloat32, argsort: fewWideRows },
  { rows: 256, ...VOCABULARY, topk: [within(1.25, 'floor')], half: fasterThanFloat32(1.6), argsort: largeSort },
  { rows: 64, width: 131_072, k: 2048, sorted: false, topk: [faster(6, 'torch')], argsort: [] },
  { rows: 2048, width: 8800, k: 2048, sorted: false, topk: [faster(6, 'torch')], argsort: narrowRows },
  { rows: 4096, width: 1024, k: 32, topk: [within(3, 'floor')], argsort: narrowRows },
  { rows: 65_536, width: 256, k: 8, topk: [within(3, 'floor')], argsort: narrowRows },
  { rows: 2 ** 20, width: 32, k: 4, topk: [within(3, 'floor')], argsort: narrowRows },
  { rows: 1, width: 2 ** 24, k: 1000, topk: [faster(2, 'deviceTopK')], argsort: largeSort },
  { rows: 1, width: 2 ** 28, k: 1000, topk: [faster(2, 'deviceTopK'), within(1.3, 'floor')], argsort: largeSort },
];

export const SUITE_SHAPES = SHAPES.map(({ rows, width, k, sorted = true }) => ({
  rows,
  width,
  k,
  sorted,
}));

interface Entry {
  given: Case;
  targets: Target[];
}

function entriesOf(shape: Shape): Entry[] {
  const { rows, width, k, sorted = true, half } = shape;
  const top: Case = { op: 'topk', dtype: 'float32', rows, width, k, sorted, data: 'normal' };
  const frugal = k <= 1024 ? [scratchWithin(5)] : [];
  const halves = half
    ? (['float16', 'bfloat16'] as const).map((dtype) => ({
        given: { ...top, dtype },
        targets: [half],
      }))
    : [];
  return [
    { given: top, targets: [...shape.topk, onWorstData, ...frugal] },
    // Two copies of the keys and one of the indices, and 5% more.
    {
      given: { ...top, op: 'argsort', k: null, sorted: true },
      targets: [...shape.argsort, scratchWithin(315)],
    },
    ...HOSTILE_PATTERNS.map((data) => ({ given: { ...top, data }, targets: [] })),
    ...halves,
  ];
}

function entry(
  op: Case['op'],
  rows: number,
  width: number,
  targets: Target[],
  more?: Partial<Case>,
): Entry {
  return {
    given: { op, dtype: 'float32', rows, width, k: null, sorted: true, data: 'normal', ...more },
    targets,
  };
}

const tokenInJavaScript: Target = ({ callUs = NaN }) =>
  verdict('call to token in 25 µs', callUs, callUs <= 25, ' µs');

const ENTRIES: Entry[] = [
  ...SHAPES.flatMap(entriesOf),
  ...[1, 64, 256].flatMap((rows) => [
    entry(
      'sample',
      rows,
      VOCABULARY.width,
      [faster(8, 'torch'), within(1.3, 'topk'), ...(rows === 1 ? [tokenInJavaScript] : [])],
      { k: 50 },
    ),
    entry('sample', rows, VOCABULARY.width, [faster(rows === 1 ? 6 : 15, 'torch')]),
  ]),
  entry('argsort', 1, 2 ** 24, [faster(3, 'cub')], { ragged: true }),
  ...[1, 2 ** 18].flatMap((rows) => [
    entry('sum', rows, 2 ** 26 / rows, [within(1.5, 'floor')]),
    entry('argmax', rows, 2 ** 26 / rows, [within(1.5, 'floor')]),
    entry('cumsum', rows, 2 ** 26 / rows, [within(1.5, 'copy')]),
  ]),
  // PyTorch's upload is one plain runtime copy.
  entry('upload', 1, 2 ** 26, [faster(3, 'torch')]),
];

export const SUITE: readonly Case[] = ENTRIES.map(({ given }) => given);

export function judge(row: Row, rows: readonly Row[]): Verdict[] {
  const found = ENTRIES.find(({ given }) => jobOf(given) === jobOf(row) && given.data === row.data);
  return found?.targets.map((target) => target(row, rows)) ?? [];
}
