// `hipsort tune`: times the kernels on this GPU, fits the planner's costs and crossovers, and stores them.
import { parseArgs } from 'node:util';

import type { DType } from '../../common/dtype.js';
import { checkedCount } from '../../common/options.js';
import type { Device } from '../../runtime/device.js';
import { openDevice } from '../../runtime/open.js';
import { storeTuning } from '../../runtime/stored-tuning.js';
import { sweep, type Point } from '../bench/sweep.js';
import { figure, markdownTable } from '../bench/table.js';
import { tuneCrossovers, type FittedCrossover } from './crossovers.js';
import { fitCosts, type AlgorithmTiming } from './fit.js';

const USAGE = `Usage: hipsort tune [--device ID] [--elements N]

Times the kernels that can do the same job, in about a minute, and stores the numbers by which
hipsort then picks among them on that GPU. Results never change. Leave the GPU idle meanwhile.

  --device     the GPU; the default is the best one
  --elements   of the largest shape; the default is 16777216`;

/** The first always runs. Each other one starts only within the time. */
const DTYPES: readonly DType[] = ['float32', 'bfloat16', 'float64'];
const START_WITHIN_MS = 25_000;

/** The algorithms that the planner may pick for a shape. It passes over some to save memory. */
function contestOf(
  device: Device,
  dtype: DType,
  { rows, width, k, algorithms }: Point,
): AlgorithmTiming[] {
  return Object.entries(algorithms)
    .map(([name, us]) => ({
      factors: device.addon.costFactors(device.index, name, dtype, rows, width, k ?? width),
      ns: us * 1000,
    }))
    .filter(({ factors }) => factors.every(Number.isFinite));
}

function mean(ratios: readonly number[]): number {
  return Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
}

function summary(name: string, ratios: readonly number[]): string[] {
  const close = ratios.filter((ratio) => ratio <= 1.15).length;
  return [
    name,
    `${figure(mean(ratios))}×`,
    `${figure(Math.max(...ratios))}×`,
    `${close} of ${ratios.length}`,
  ];
}

/** Leaves the device with the fitted costs if they gain, and tells whether they do. */
function tuneCosts(device: Device, elements: number): boolean {
  const started = performance.now();
  const dtypes: DType[] = [];
  const shapes = DTYPES.flatMap((dtype) => {
    if (performance.now() - started > START_WITHIN_MS) return [];
    console.error(`Timing ${dtype} on ${device.name}`);
    dtypes.push(dtype);
    return sweep(device, dtype, () => {}, { elements }).map((point) => ({
      ns: point.us * 1000,
      contest: contestOf(device, dtype, point),
    }));
  });
  const contests = shapes.map(({ contest }) => contest).filter(({ length }) => length > 0);
  const start = device.addon.costs(device.index);
  device.addon.setCosts(device.index, fitCosts(contests, start));

  console.error('Timing the new choices');
  const tuned = dtypes.flatMap((dtype) =>
    sweep(device, dtype, () => {}, { elements, chosenOnly: true }),
  );
  const [before, after]: [number[], number[]] = [[], []];
  shapes.forEach(({ ns, contest }, i) => {
    const tunedNs = tuned[i]!.us * 1000;
    const best = Math.min(ns, tunedNs, ...contest.map((trial) => trial.ns));
    before.push(ns / best);
    after.push(tunedNs / best);
  });
  console.log("The chosen algorithm's time over the best one's:\n");
  console.log(
    markdownTable(
      ['costs', 'geometric mean', 'worst', 'shapes within 15%'],
      [summary('before', before), summary('fitted', after)],
    ),
  );
  if (mean(after) < mean(before)) return true;
  console.log('\nThe fitted costs gain nothing, so the old ones stay.');
  device.addon.setCosts(device.index, start);
  return false;
}

function formatCrossovers(crossovers: readonly FittedCrossover[]): string {
  return markdownTable(
    ['crossover', 'before', 'fitted', 'gain between the two'],
    crossovers.map(({ name, before, after, gain }) => [
      name,
      figure(before),
      figure(after),
      gain === undefined ? '' : `${figure(gain)}×`,
    ]),
  );
}

export function runTune(args: string[]): number {
  const { values } = parseArgs({
    args,
    options: {
      device: { type: 'string', default: 'gpu' },
      elements: { type: 'string', default: String(2 ** 24) },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) {
    console.log(USAGE);
    return 0;
  }
  const elements = Math.max(
    8,
    checkedCount('--elements', Number(values.elements), 2 ** 24, 'the default'),
  );
  const device = openDevice(values.device);
  if (device.backend === 'cpu') throw new Error('the CPU needs no tuning; name a GPU');

  const haveCostsChanged = tuneCosts(device, elements);
  console.error('Timing the crossovers');
  const crossovers = tuneCrossovers(device, elements);
  console.log(
    `\nThe sizes from which one kernel takes over from another:\n\n${formatCrossovers(crossovers)}`,
  );
  console.log(
    haveCostsChanged || crossovers.some(({ before, after }) => after !== before)
      ? `\nStored in ${storeTuning(device)}`
      : '\nNothing gains, so nothing was stored.',
  );
  return 0;
}
