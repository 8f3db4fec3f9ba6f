import type { QuantileOptions } from '../../ops/index.js';
import type { Tensor } from '../inputs.js';
import type { TensorData } from '../patterns.js';
import { countingIn, masked, segmentsOf, type Masked, type Segmented } from './order.js';

type Options = Pick<QuantileOptions, 'method' | 'nan'>;

export type QuantileArgs = [x: Tensor, q: number | number[], options: Segmented & Masked & Options];

function between(a: number, b: number, t: number): number {
  if (a === -Infinity && b === Infinity) return t === 0.5 ? 0 : (t - 0.5) * Infinity;
  return Number.isFinite(b - a) ? a + (b - a) * t : a * (1 - t) + b * t;
}

function quantileOf(sorted: TensorData, q: number, { method = 'linear', nan }: Options): number {
  const numbers = sorted.findLastIndex((value) => !Number.isNaN(value)) + 1;
  if (numbers === 0 || (numbers < sorted.length && nan !== 'omit')) return NaN;
  const at = q * (numbers - 1);
  const [lower, higher] = [Number(sorted[Math.floor(at)]), Number(sorted[Math.ceil(at)])];
  const linear = lower === higher ? lower : between(lower, higher, at % 1);
  return { linear, lower, higher, nearest: at % 1 < 0.5 || at % 2 === 0.5 ? lower : higher }[
    method
  ];
}

export function referenceQuantile(...[given, qs, options]: QuantileArgs): number[] {
  const x = masked(given, options);
  return segmentsOf(x, options).flatMap((segment) => {
    const sorted = countingIn(x, segment).sort();
    return [qs].flat().map((q) => quantileOf(sorted, q, options));
  });
}
