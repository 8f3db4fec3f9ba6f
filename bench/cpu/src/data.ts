import { randomFillSync } from 'node:crypto';
import { fileURLToPath } from 'node:url';

import { sort } from '../../../dist/index.js';

export const FLIGHTS = fileURLToPath(
  new URL('../../../node_modules/vega-datasets/data/flights-3m.parquet', import.meta.url),
);

export const CLASSES = { float32: Float32Array, float64: Float64Array, int64: BigInt64Array };

export type ColumnType = keyof typeof CLASSES;
export type Column = InstanceType<(typeof CLASSES)[ColumnType]>;

export function dtypeOf(x: Column): ColumnType {
  if (x instanceof BigInt64Array) return 'int64';
  return x instanceof Float32Array ? 'float32' : 'float64';
}

function normal(): number {
  return Math.sqrt(-2 * Math.log(1 - Math.random())) * Math.cos(2 * Math.PI * Math.random());
}

function below(limit: number): number {
  return Math.floor(Math.random() * limit);
}

function generate(dtype: ColumnType, length: number, next: () => number): Column {
  if (dtype === 'int64') return new BigInt64Array(length).map(() => BigInt(Math.floor(next())));
  return new CLASSES[dtype](length).map(next);
}

/** Normally distributed floats, or integers with every bit random. */
function random(dtype: ColumnType, length: number): Column {
  if (dtype === 'int64') return randomFillSync(new BigInt64Array(length));
  return generate(dtype, length, normal);
}

function pick(x: Column, length: number, indexAt: (position: number) => number): Column {
  const picked = new CLASSES[dtypeOf(x)](length);
  for (let i = 0; i < length; i++) picked[i] = x[indexAt(i)]!;
  return picked;
}

export function inOrderOf(x: Column, indices: ArrayLike<number | bigint>): Column {
  return pick(x, indices.length, (i) => Number(indices[i]));
}

type Pattern = (dtype: ColumnType, length: number) => Column;

function distinct(values: number): Pattern {
  return (dtype, length) => pick(random(dtype, values), length, () => below(values));
}

function sortedRuns(runs: number): Pattern {
  return (dtype, length) => sort(random(dtype, length), { shape: [runs, length / runs] });
}

export const PATTERNS = {
  normal: random,
  uniform: (dtype, length) => generate(dtype, length, Math.random),
  ascending: sortedRuns(1),
  descending: (dtype, length) => sort(random(dtype, length), { descending: true }),
  'all-equal': distinct(1),
  'few-valued': distinct(8),
  'one-exponent': (dtype, length) => generate(dtype, length, () => 1 + Math.random() / 100),
  'mostly-minus-infinity': (dtype, length) =>
    generate(dtype, length, () => (below(1000) === 0 ? normal() : -Infinity)),
  '1000-values': distinct(1000),
  '100000-values': distinct(100_000),
  'narrow-range': (dtype, length) => generate(dtype, length, () => below(10_000)),
  '2-sorted-runs': sortedRuns(2),
  '16-sorted-runs': sortedRuns(16),
} satisfies Record<string, Pattern>;

export type PatternName = keyof typeof PATTERNS;
