// Checks and times one case.
import type { DeviceArray } from '../../runtime/array.js';
import type { Device } from '../../runtime/device.js';
import { topk } from '../../ops/topk.js';
import { summarise, type Timing } from '../../runtime/timing.js';
import { timeFloor, timeVendorSorts, type Timer } from './builtin-peers.js';
import { comparable, type Data } from '../operations/common/patterns.js';
import { PREPARE, type Prepared } from './operations.js';
import type { Case, Row } from './report.js';

/** Stops early on slow work, which needs fewer runs to be sure of. */
function timeOnHost(work: () => unknown, runs: number): Timing {
  const budgetUs = 300_000;
  const times: number[] = [];
  work();
  for (let spent = 0; times.length < runs && (times.length < 3 || spent < budgetUs);) {
    const start = performance.now();
    work();
    times.push((performance.now() - start) * 1000);
    spent += times.at(-1)!;
  }
  return summarise(times);
}

function measureUpload(given: Case, x: DeviceArray, data: Data, runs: number): Row {
  using last = x.reshape([x.length]);
  using tail = last.slice(x.length - 1);
  const { medianUs, minUs } = timeOnHost(() => {
    x.write(data);
    tail.downloadSync();
  }, runs);
  if (!x.downloadSync().every((value, i) => Object.is(value, data[i]))) {
    throw new Error('wrong result: the upload changed the data');
  }
  return { ...given, us: medianUs, minUs, peers: {} };
}

/** With the cache emptied, what a run leaves in it is its scratch. */
function scratchBytesOf(device: Device, run: () => unknown): number {
  device.trim();
  run();
  return device.memory().cachedBytes;
}

async function timePromise(work: () => Promise<unknown>, runs: number): Promise<number> {
  const times: number[] = [];
  while (times.length < runs) {
    const start = performance.now();
    await work();
    times.push((performance.now() - start) * 1000);
  }
  return summarise(times).medianUs;
}

function builtInPeers(
  { op, k }: Case,
  x: DeviceArray,
  data: Data,
  { offsets }: Prepared,
  time: Timer,
): Record<string, number> {
  // The vendor's sorts all carry indices, which `sort` doesn't have to.
  if (op === 'topk' || op === 'argsort') return timeVendorSorts(x, data, time, offsets);
  if (op === 'cumsum') return { copy: time(() => x.to(x.device).dispose()) };
  if (op !== 'sample' || k === null) return {};
  using out = topk(x, k);
  return { topk: time(() => topk(x, k, { out })) };
}

async function timeWithCopies(
  row: Row,
  x: DeviceArray,
  data: Data,
  { wanted, run }: Prepared,
  runs: number,
): Promise<void> {
  const into = wanted.downloadSync();
  const callAndDownload = (): void => {
    run();
    wanted.downloadSync(into);
  };
  // Calls of microseconds take thousands of runs to warm up.
  row.callUs = timeOnHost(callAndDownload, row.us < 30 ? 300 * runs : runs).medianUs;
  row.withCopiesUs = timeOnHost(() => {
    x.write(data);
    callAndDownload();
  }, 10 * runs).medianUs;
  if (row.op !== 'sample') return;
  row.promiseUs = await timePromise(() => {
    run();
    return wanted.download();
  }, 10 * runs);
}

/** `full` adds the copies and the built-in peers, which hardly depend on the data. */
export async function measure(
  device: Device,
  given: Case,
  data: Data,
  runs: number,
  full: boolean,
): Promise<Row> {
  using x = device.upload(data, { dtype: given.dtype, shape: [given.rows, given.width] });
  if (given.op === 'upload') return measureUpload(given, x, data, runs);
  const prepared = PREPARE[given.op]!(given, x, comparable(data, given.dtype));
  const time = (work: () => unknown): Timing => device.time(work, { runs, cold: true });
  const median: Timer = (work) => time(work).medianUs;
  const { medianUs, minUs } = time(prepared.run);
  const row: Row = { ...given, us: medianUs, minUs, peers: { floor: timeFloor(x, median) } };
  if (full) {
    row.scratchBytes = scratchBytesOf(device, prepared.run);
    await timeWithCopies(row, x, data, prepared, runs);
    Object.assign(row.peers, builtInPeers(given, x, data, prepared, median));
  }
  for (const resource of prepared.owned) resource.dispose();
  return row;
}
