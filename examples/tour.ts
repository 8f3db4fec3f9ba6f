// `npm start`: hipsort on real and on vocabulary-sized data, checked against plain JavaScript.
import { deepStrictEqual } from 'node:assert';
import { readFileSync } from 'node:fs';

import { tableFromIPC } from 'apache-arrow';
import { argsort, backendStatus, openDevice, topk } from 'hipsort';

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

type Row = Int16Array | Float32Array;

function plainArgsort(row: Row): number[] {
  return Array.from(row.keys()).sort((i, j) => row[j]! - row[i]!);
}

/** Keeps the best so far in order, and looks closer only at what beats the last of them. */
function plainTopk(row: Row, k: number): number[] {
  const best: number[] = [];
  let cutoff = -Infinity;
  for (let i = 0; i < row.length; i++) {
    if (row[i]! <= cutoff) continue;
    let at = Math.min(best.length, k - 1);
    for (; at > 0 && row[best[at - 1]!]! < row[i]!; at--) best[at] = best[at - 1]!;
    best[at] = i;
    if (best.length === k) cutoff = row[best[k - 1]!]!;
  }
  return best;
}

function medianMs(work: () => unknown, runs: number): number {
  const times = Array.from({ length: runs }, () => {
    const start = performance.now();
    work();
    return performance.now() - start;
  });
  return times.sort((a, b) => a - b)[runs >> 1]!;
}

/** Takes the top `k` of each row, or without `k` its descending argsort. */
function compare(title: string, data: Row, width: number, k?: number): Int32Array {
  const rows = Array.from({ length: data.length / width }, (_, i) =>
    data.subarray(i * width, (i + 1) * width),
  );
  const plain = (): number[][] => rows.map((row) => (k ? plainTopk(row, k) : plainArgsort(row)));
  using x = device.upload(data, { shape: [rows.length, width] });
  const ours = (): Int32Array => {
    using result = k ? topk(x, k) : argsort(x, { descending: true });
    return ('indices' in result ? result.indices : result).downloadSync();
  };

  const indices = ours();
  deepStrictEqual(indices, Int32Array.from(plain().flat()));
  const oursMs = medianMs(ours, 15);
  const plainMs = medianMs(plain, k ? 15 : 3);
  const times = [oursMs, plainMs].map((ms) => `${ms.toFixed(3)} ms`.padStart(13)).join('');
  console.log(
    `${title.padEnd(34)}${times}${`${(plainMs / oursMs).toFixed(1)}×`.padStart(9)}   same`,
  );
  return indices;
}

explainDevice();

const flightsFile = new URL('../data/flights-200k.arrow', import.meta.resolve('vega-datasets'));
const flights = tableFromIPC(readFileSync(flightsFile));
const delays = flights.getChild('delay')!.toArray() as Int16Array;
const distances = flights.getChild('distance')!.toArray() as Int16Array;

console.log("\nhipsort's times run from the call on resident data to the indices in JavaScript.\n");
console.log(`${' '.repeat(34)}      hipsort   JavaScript   faster   result`);
const count = delays.length.toLocaleString('en-US');
const longest = compare(`top-5 of ${count} flight delays`, delays, delays.length, 5);
compare(`argsort of ${count} flight delays`, delays, delays.length);

const VOCABULARY = 151_936;
for (const rows of [1, 8]) {
  const logits = new Float32Array(rows * VOCABULARY).map(() => -Math.log(-Math.log(Math.random())));
  compare(`top-50 of ${rows} × 151,936 logits`, logits, VOCABULARY, 50);
  compare(`argsort of ${rows} × 151,936 logits`, logits, VOCABULARY);
}

console.log('\nThe longest delays (US flights of 2001, from vega-datasets):');
for (const flight of longest) {
  console.log(
    `  row ${String(flight).padStart(6)}: ${delays[flight]} minutes, over ${distances[flight]} miles`,
  );
}
