// Times the kernels on both sides of each crossover, and moves it to where the least time is lost.
import type { Device } from '../../runtime/device.js';
import { withCrossovers } from '../addon-calls.js';
import { CHOICES } from './choices.js';
import { Inputs } from './inputs.js';

/** One job, with the kernel for sizes below the crossover and with the one that takes over. */
export interface Duel {
  size: number;
  weight: number;
  belowUs: number;
  fromUs: number;
}

export interface FittedCrossover {
  name: string;
  before: number;
  after: number;
  /** How many times as fast the jobs that change sides become. It is undefined if none does. */
  gain: number | undefined;
}

/** A job changes sides only for more than this share of its time, so that noise moves nothing. */
const LEAST_GAIN = 0.03;

/** Times the jobs that come to this choice. The addon tells the size that it held against it. */
function duelsOf(device: Device, name: string, inputs: Inputs): Duel[] {
  const takeSize = (): number => device.addon.takeAskedSize(device.index, name);
  return CHOICES[name]!(inputs).flatMap(({ run, weight = 1 }) => {
    const work = (): void => run()[Symbol.dispose]();
    const timeWith = (value: number): number =>
      withCrossovers(device, { [name]: value }, () => device.time(work, { runs: 5, cold: true }))
        .medianUs;
    takeSize(); // An earlier job may have left one.
    work();
    const size = takeSize();
    return size > 0 ? [{ size, weight, belowUs: timeWith(Infinity), fromUs: timeWith(0) }] : [];
  });
}

/** The value that saves the most time. It lies no further out than just past the timed sizes. */
export function fitCrossover(
  duels: readonly Duel[],
  before: number,
): Pick<FittedCrossover, 'after' | 'gain'> {
  const sizes = [...new Set(duels.map(({ size }) => size))].sort((a, b) => a - b);
  const between = sizes.map((size, i) => Math.sqrt(size * (sizes[i + 1] ?? 2 * size)));
  let best = { after: before, gain: undefined as number | undefined, saved: 0 };
  for (const after of [...sizes.slice(0, 1), ...between]) {
    let [logGain, weights] = [0, 0];
    for (const { size, weight, belowUs, fromUs } of duels) {
      const changesSides = size >= after !== size >= before;
      if (!changesSides) continue;
      logGain += weight * Math.log(size >= after ? belowUs / fromUs : fromUs / belowUs);
      weights += weight;
    }
    const saved = logGain - LEAST_GAIN * weights;
    if (saved > best.saved) best = { after, gain: Math.exp(logGain / weights), saved };
  }
  return { after: best.after, gain: best.gain };
}

/** Leaves the device with the fitted values. */
export function tuneCrossovers(device: Device, elements: number): FittedCrossover[] {
  using inputs = new Inputs(device, elements);
  const values = device.addon.crossovers(device.index);
  return Object.keys(CHOICES).map((name) => {
    const before = values[name]!;
    const { after, gain } = fitCrossover(duelsOf(device, name, inputs), before);
    values[name] = after;
    device.addon.setCrossovers(device.index, values);
    return { name, before, after, gain };
  });
}
