// Times every GPU algorithm over a grid of shapes, beside the planner's choice.
import type { DeviceArray } from '../../runtime/array.js';
import type { Device } from '../../runtime/device.js';
import type { DType } from '../../common/dtype.js';
import { argsort } from '../../ops/sort.js';
import { topk } from '../../ops/topk.js';
import { withAlgorithm } from '../addon-calls.js';
import { generate } from '../../verify/patterns.js';
import { shapeOf } from './report.js';
import { figure, markdownTable } from './table.js';

// prettier-ignore
const ALGORITHMS = [
  'laneSelect', 'radixSelect', 'treeSelect', 'sampleSelect', 'blockSort', 'sampleSort', 'radixSort', 'segmentedSort',
];

/** As many rows as make this many elements: one row, a light load and a full one. */
const LOADS = [1, 2 ** 20, 2 ** 24];
/** Null stands for argsort. */
const KS = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16_384, 32_768, null];
/** Halfway between powers of two, where no size fits a tile by luck. */
const WIDTHS = Array.from({ length: 21 }, (_, power) => 3 * 2 ** (power + 1));

export interface Point {
  load: number;
  rows: number;
  width: number;
  k: number | null;
  us: number;
  algorithms: Record<string, number>;
}

/** Leaves out the algorithms that would take seconds to lose. */
function isHopeless(algorithm: string, rows: number, width: number, k: number | null): boolean {
  if (k === null && algorithm.endsWith('Select')) return true;
  if (k !== null && algorithm.endsWith('Sort') && k * 256 < width) return true;
  if (algorithm === 'radixSort') return rows > 64;
  if (algorithm === 'laneSelect') return width > 2 ** 11;
  if (algorithm === 'sampleSort') return width < 2 ** 10;
  if (algorithm === 'segmentedSort') return width < 2 ** 12 || width > rows * 2 ** 16;
  return algorithm === 'radixSelect' && width > 2 ** 20;
}

function timeWith(algorithm: string, x: DeviceArray, k: number | null): number | undefined {
  const { device } = x;
  using order = device.alloc('int32', k === null ? x.shape : [0]);
  using best = topk(x, k ?? 0);
  const run = (): unknown => (k === null ? argsort(x, { out: order }) : topk(x, k, { out: best }));
  try {
    return withAlgorithm(device, algorithm, () => device.time(run, { runs: 3, cold: true }))
      .medianUs;
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
}

/** Of those that have a chance on these rows. */
export function timeAlgorithms(x: DeviceArray, k: number | null): Record<string, number> {
  const times: Record<string, number> = {};
  for (const name of ALGORITHMS) {
    const us = isHopeless(name, x.shape[0]!, x.shape[1]!, k) ? undefined : timeWith(name, x, k);
    if (us !== undefined) times[name] = us;
  }
  return times;
}

export interface SweepOptions {
  /** Times the planner's choice alone. */
  chosenOnly?: boolean;
  /** The most elements of a shape. */
  elements?: number;
}

export function sweep(
  device: Device,
  dtype: DType,
  log: (text: string) => void,
  { chosenOnly = false, elements = LOADS.at(-1)! }: SweepOptions = {},
): Point[] {
  using pool = device.upload(generate('normal', dtype, 1, elements), { dtype });
  const loads = new Set(LOADS.map((load) => Math.min(load, elements)));
  return [...loads].flatMap((load) => {
    log(`Sweeping ${load === 1 ? 'single rows' : `${load} elements`}`);
    return WIDTHS.filter((width) => width < (load === 1 ? elements : load)).flatMap((width) => {
      const rows = Math.max(1, Math.floor(load / width));
      using flat = pool.slice(0, rows * width);
      using x = flat.reshape([rows, width]);
      return KS.filter((k) => (k ?? 0) < width).map((k) => {
        const algorithms = chosenOnly ? {} : timeAlgorithms(x, k);
        return { load, rows, width, k, us: timeWith('', x, k)!, algorithms };
      });
    });
  });
}

function nameOf(point: Point): string {
  return `${point.k === null ? 'argsort' : `top-${point.k}`} ${shapeOf(point)}`;
}

function costOf({ us, rows, width }: Point): number {
  return us / (rows * width);
}

/** Steps to twice the width or twice the k that more than double the cost of an element. */
function cliffs(points: readonly Point[]): string[][] {
  return points.flatMap((from) =>
    points
      .filter(({ load, width, k }) => {
        const wider = width === 2 * from.width && k === from.k;
        const deeper = width === from.width && from.k !== null && k === 2 * from.k;
        return load === from.load && (wider || deeper);
      })
      .map((to) => ({ to, ratio: costOf(to) / costOf(from) }))
      // One row's time is nearly all latency, so a narrower one always costs more an element.
      .filter(({ ratio }) => ratio > 2 || (from.load > 1 && ratio < 1 / 2))
      .map(({ to, ratio }) => [
        nameOf(from),
        figure(from.us),
        nameOf(to),
        figure(to.us),
        `${figure(ratio)}×`,
      ]),
  );
}

function badChoices(points: readonly Point[]): string[][] {
  return points.flatMap((point) => {
    const [best] = Object.entries(point.algorithms).sort((a, b) => a[1] - b[1]);
    return best && point.us > 1.3 * best[1]
      ? [[nameOf(point), figure(point.us), best[0], figure(best[1])]]
      : [];
  });
}

export function formatSweep(points: readonly Point[]): string {
  const section = (title: string, head: string[], body: string[][]): string =>
    `${title}: ${body.length}.${body.length > 0 ? `\n\n${markdownTable(head, body)}` : ''}`;
  return [
    `Shapes: ${points.length}.`,
    section(
      'Neighbours whose cost an element differs by over 2×',
      ['from', 'µs', 'to', 'µs', 'ratio'],
      cliffs(points),
    ),
    section(
      'Shapes where another algorithm is over 1.3× faster',
      ['shape', 'µs', 'better', 'µs'],
      badChoices(points),
    ),
  ].join('\n\n');
}
