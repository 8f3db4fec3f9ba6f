// `npm start`: one job of each kind, timed beside plain JavaScript and checked against it.
import { deepStrictEqual, ok } from 'node:assert';
import { readFileSync } from 'node:fs';

import { tableFromIPC } from 'apache-arrow';
import {
  argsort,
  backendStatus,
  createSampler,
  gather,
  groupBy,
  nearest,
  openDevice,
  quantile,
  topk,
} from 'hipsort';
import { sortTable } from 'hipsort/arrow';

import * as plain from './tour-plain.js';

const device = openDevice();

function explainDevice(): void {
  const asked = process.env.HIPSORT_DEVICE;
  const reason = device.backend === 'cpu' ? 'no GPU can be used' : 'it is the best GPU found';
  const why = asked && asked !== 'auto' ? `HIPSORT_DEVICE is ${asked}` : reason;
  console.log(`Using ${device.id}, ${device.name} (${device.arch}), because ${why}.`);
  for (const status of backendStatus()) {
    if (!status.available) console.log(`  ${status.backend}: ${status.reason}`);
  }
}

/** The fastest of at least three runs, so that JavaScript is judged after its compiler has warmed up. */
async function bestMs(work: () => unknown): Promise<number> {
  let best = Infinity;
  for (let runs = 0, end = performance.now() + 150; runs < 3 || performance.now() < end; runs++) {
    const start = performance.now();
    await work();
    best = Math.min(best, performance.now() - start);
  }
  return best;
}

function printRow(job: string, ours: string, theirs: string, ratio: string): void {
  console.log(job.padEnd(52) + ours.padStart(11) + theirs.padStart(12) + ratio.padStart(8));
}

async function time(job: string, ours: () => unknown, theirs: () => unknown): Promise<void> {
  const [a, b] = [await bestMs(ours), await bestMs(theirs)];
  printRow(job, `${a.toFixed(3)} ms`, `${b.toFixed(3)} ms`, `${(b / a).toFixed(1)}×`);
}

type Numbers = Iterable<number>;

async function checkAndTime(
  job: string,
  ours: () => Numbers | Promise<Numbers>,
  theirs: () => Numbers,
): Promise<void> {
  deepStrictEqual([...(await ours())], [...theirs()]);
  await time(job, ours, theirs);
}

function randomIntegers(length: number, limit: number): Float32Array {
  const values = new Float32Array(length);
  for (let i = 0; i < length; i++) values[i] = Math.floor(Math.random() * limit);
  return values;
}

async function sampling(): Promise<void> {
  const vocab = 151_936;
  const scores = new Float32Array(vocab).map(() => -Math.log(-Math.log(Math.random())));
  const prompt = Array.from(randomIntegers(2000, vocab));
  const request = { temperature: 0.8, topK: 40, topP: 0.9, repetitionPenalty: 1.1, prompt };

  using logits = device.upload(scores);
  using sampler = createSampler({ device, vocab, slots: 1 });
  sampler.set(0, { ...request, seed: 7 });
  const draw = (): number => {
    using drawn = sampler.next(logits);
    return drawn.tokens.downloadSync()[0]!;
  };
  ok(plain.candidates(scores, request).has(draw()));
  await time('sampler.next: top-k, top-p and a repetition penalty', draw, () =>
    plain.draw(plain.candidates(scores, request)),
  );

  const best = (): Numbers => {
    using top = topk(logits, 50);
    return top.indices.downloadSync();
  };
  await checkAndTime('topk: the best 50 of those 151,936 logits', best, () =>
    plain.topk(scores, 50),
  );
}

async function retrieval(): Promise<void> {
  // Small integers add up exactly, so both sides rank them alike.
  const [rows, d] = [20_000, 384];
  const [embeddings, query] = [randomIntegers(rows * d, 100), randomIntegers(d, 100)];

  using vectors = device.upload(embeddings, { shape: [rows, d] });
  const search = (): Numbers => {
    using found = nearest(vectors, query, 10);
    return found.indices.downloadSync();
  };
  await checkAndTime('nearest: 10 of 20,000 vectors of 384', search, () =>
    plain.topk(plain.dotProducts(embeddings, query), 10),
  );
}

const flightsFile = new URL('../data/flights-200k.arrow', import.meta.resolve('vega-datasets'));
const flights = tableFromIPC(readFileSync(flightsFile));
const delays = flights.getChild('delay')!.toArray() as Int16Array;
const distances = flights.getChild('distance')!.toArray() as Int16Array;

async function columns(): Promise<void> {
  using delay = device.upload(delays);
  using distance = device.upload(distances);
  const worstFirst = (): Numbers => {
    using order = argsort(delay, { descending: true });
    return order.downloadSync();
  };
  await checkAndTime('argsort: 200,000 real flights, by delay', worstFirst, () =>
    plain.order(delays.length, (i, j) => delays[j]! - delays[i]!),
  );

  const medians = async (): Promise<Numbers> => {
    using groups = await groupBy([distance]).fit();
    using grouped = gather(delay, groups.order);
    using middles = quantile(grouped, 0.5, { offsets: groups.offsets });
    return middles.downloadSync();
  };
  await checkAndTime('groupBy, quantile: their median delay by distance', medians, () =>
    plain.mediansBy(distances, delays),
  );
}

async function tables(): Promise<void> {
  const sortedDelays = async (): Promise<Numbers> => {
    const by = ['distance', { column: 'delay', descending: true }];
    const sorted = await sortTable(flights, by, { device });
    return sorted.getChild('delay')!.toArray() as Int16Array;
  };
  await checkAndTime('sortTable: their Arrow table, by distance and delay', sortedDelays, () =>
    plain
      .order(delays.length, (i, j) => distances[i]! - distances[j]! || delays[j]! - delays[i]!)
      .map((row) => delays[row]!),
  );
}

explainDevice();
console.log(
  '\nEach result is checked. A time is the best of a few, from the call to the answer.\n',
);
printRow('', 'hipsort', 'JavaScript', 'faster');
for (const jobs of [sampling, retrieval, columns, tables]) await jobs();

console.log('\nThe longest delays (US flights of 2001, from vega-datasets):');
for (const flight of topk(delays, 3).indices) {
  console.log(`  ${delays[flight]} minutes, over ${distances[flight]} miles`);
}
