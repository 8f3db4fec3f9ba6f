// `hipsort tune`: times the algorithms on this GPU, fits the planner's costs, and stores them.
import { parseArgs } from 'node:util';

import type { DType } from '../../common/dtype.js';
import { checkedCount } from '../../common/options.js';
import type { Device } from '../../runtime/device.js';
import { openDevice } from '../../runtime/open.js';
import { storeCosts } from '../../runtime/stored-costs.js';
import { sweep, type Point } from '../bench/sweep.js';
import { figure, markdownTable } from '../bench/table.js';
import { fitCosts, type AlgorithmTiming } from './fit.js';

const USAGE = `Usage: hipsort tune [--device ID] [--elements N]

Times every algorithm on a GPU, in about a minute, and stores costs by which hipsort then picks
among them there. Results never change. Leave the GPU idle meanwhile.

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
  const costs = fitCosts(contests, device.addon.costs(device.index));
  device.addon.setCosts(device.index, costs);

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
  console.log(
    mean(after) < mean(before)
      ? `\nStored in ${storeCosts(device, costs)}`
      : '\nThe fitted costs gain nothing, and were not stored.',
  );
  return 0;
}
