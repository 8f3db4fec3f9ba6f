// Eight ordinary jobs on three million flights. Each column is uploaded once, and only counts and
// answers come back. docs/performance.md has the times.
//
//   npm run flights -- [FLIGHTS.arrow] [--runs 7] [--answers FILE.json]
import { readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';

import { tableFromIPC } from 'apache-arrow';
import {
  argmax,
  compare,
  gather,
  groupBy,
  nonzero,
  openDevice,
  quantile,
  rank,
  searchsorted,
  sortPairs,
  sum,
  topk,
  unique,
  type DeviceArray,
  type DeviceNonzero,
} from 'hipsort';
import { uploadColumn, type DeviceColumn } from 'hipsort/arrow';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: 'string', default: '7' }, answers: { type: 'string' } },
});
const runs = Number(flags.runs);
if (positionals.length > 1 || !Number.isInteger(runs) || runs < 1) {
  throw new Error('usage: flights.js [FLIGHTS.arrow] [--runs N] [--answers FILE.json]');
}

async function vegaFlights(): Promise<Uint8Array> {
  const { readParquet } = await import('parquet-wasm');
  const file = new URL('../data/flights-3m.parquet', import.meta.resolve('vega-datasets'));
  return readParquet(readFileSync(file), { batchSize: 2 ** 20 }).intoIPCStream();
}

const device = openDevice();
const table = tableFromIPC(positionals[0] ? readFileSync(positionals[0]) : await vegaFlights());

async function upload(name: string): Promise<DeviceColumn> {
  const vector = table.getChild(name);
  if (!vector || vector.nullCount > 0)
    throw new Error(`the file needs a column ${name}, without nulls`);
  return uploadColumn(vector, { device });
}

const uploadStart = performance.now();
using date = await upload('date');
using delay = await upload('delay');
using distance = await upload('distance');
using origin = await upload('origin');
using destination = await upload('destination');
const uploadMs = performance.now() - uploadStart;

/** An answer is a few named columns. */
type Answer = Record<string, Iterable<unknown>>;

/** Downloads the elements of `x` at `indices`. */
async function lookUp(x: DeviceArray, indices: DeviceArray<'int32'>): Promise<Iterable<unknown>> {
  using picked = gather(x, indices);
  return await picked.download();
}

function decode({ dictionary }: DeviceColumn, codes: Iterable<unknown>): unknown[] {
  return Array.from(codes, (code) => dictionary!.get(code as number) as unknown);
}

function leaving(airport: string): DeviceArray<'uint32'> {
  return compare(origin.values, '==', origin.dictionary!.indexOf(airport));
}

async function rowsLeaving(airport: string): Promise<DeviceNonzero> {
  using mask = leaving(airport);
  return await nonzero(mask).fit();
}

const JOBS: Record<string, () => Promise<Answer>> = {
  async 'percentiles by origin'() {
    using groups = await groupBy([origin.values]).fit();
    using delays = gather(delay.values, groups.order);
    using tails = quantile(delays, [0.5, 0.9, 0.99], { offsets: groups.offsets });
    return {
      origin: decode(origin, await lookUp(origin.values, groups.first)),
      tails: await tails.download(),
    };
  },

  async 'the latest flight of each route'() {
    using routes = await groupBy([origin.values, destination.values]).fit();
    using dates = gather(date.values, routes.order);
    using latest = argmax(dates, { offsets: routes.offsets });
    return { row: await lookUp(routes.order, latest) };
  },

  async 'flights by destination'() {
    using distinct = await unique(destination.values).fit();
    return {
      destination: decode(destination, await distinct.values.download()),
      flights: await distinct.counts.download(),
    };
  },

  async 'miles by origin'() {
    using groups = await groupBy([origin.values]).fit();
    using distances = gather(distance.values, groups.order);
    using miles = sum(distances, { offsets: groups.offsets });
    return {
      origin: decode(origin, await lookUp(origin.values, groups.first)),
      miles: await miles.download(),
    };
  },

  async 'delays that rank up to third at their origin'() {
    using groups = await groupBy([origin.values]).fit();
    using delays = gather(delay.values, groups.order);
    using ranks = rank(delays, { offsets: groups.offsets, descending: true });
    using mask = compare(ranks, '<=', 3);
    using worst = await nonzero(mask).fit();
    return {
      row: await lookUp(groups.order, worst.indices),
      rank: await lookUp(ranks, worst.indices),
    };
  },

  async 'a histogram of delays'() {
    using edges = device.upload(BigInt64Array.of(-15n, 0n, 15n, 30n, 60n, 120n, 240n));
    using bins = searchsorted(edges, delay.values, { side: 'right' });
    using filled = await unique(bins, { size: edges.length + 1 }).fit();
    return { bin: await filled.values.download(), flights: await filled.counts.download() };
  },

  async 'the 100 worst delays of long flights from ORD'() {
    using fromOrd = leaving('ORD');
    using mask = compare(distance.values, '>', 1000, { and: fromOrd });
    using rows = await nonzero(mask).fit();
    using delays = gather(delay.values, rows.indices);
    using worst = topk(delays, Math.min(100, delays.length));
    return { row: await lookUp(rows.indices, worst.indices), delay: await worst.values.download() };
  },

  async 'for each flight from SFO, the last from ORD by then'() {
    using left = await rowsLeaving('SFO');
    using right = await rowsLeaving('ORD');
    using leftDates = gather(date.values, left.indices);
    using rightDates = gather(date.values, right.indices);
    // Position 0 means that none had left yet, so the sorted rows follow a −1.
    using matches = device.alloc('int32', [rightDates.length + 1]);
    matches.write(Int32Array.of(-1));
    using values = matches.slice(1);
    using keys = device.alloc(rightDates.dtype, rightDates.shape);
    sortPairs(rightDates, right.indices, { out: { keys, values } });
    using positions = searchsorted(keys, leftDates, { side: 'right' });
    return { row: await left.indices.download(), match: await lookUp(matches, positions) };
  },
};

function report(name: string, ms: number): void {
  console.log(`${ms.toFixed(2).padStart(9)} ms  ${name}`);
}

console.log(
  `${table.numRows} flights on ${device.id}, ${device.name}. A job's time is the median of ${runs}.`,
);
report('five columns, encoded and uploaded', uploadMs);
const answers: Record<string, Answer> = {};
for (const [name, job] of Object.entries(JOBS)) {
  const times: number[] = [];
  while (times.length < runs) {
    const start = performance.now();
    answers[name] = await job();
    times.push(performance.now() - start);
  }
  report(name, times.toSorted((a, b) => a - b)[runs >> 1]!);
}

if (flags.answers !== undefined) {
  const plain = (_: string, value: unknown): unknown =>
    ArrayBuffer.isView(value) ? Array.from(value as Int32Array, Number) : value;
  writeFileSync(flags.answers, JSON.stringify(answers, plain));
}
