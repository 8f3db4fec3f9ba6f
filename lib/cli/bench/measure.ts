// Checks and times one case.
import type { DeviceArray } from '../../array.js';
import type { Device } from '../../device.js';
import { argsort, sort } from '../../ops/sort.js';
import { topk } from '../../ops/topk.js';
import type { Resource } from '../../resource.js';
import { summarise, type Timing } from '../../timing.js';
import { timeFloor, timeVendorSorts } from './builtin-peers.js';
import { comparable, type Data } from './data.js';
import type { Case, Row } from './report.js';
import { verifyArgsort, verifySort, verifyTopk } from './verify.js';

/** An operation with its output allocated and checked. */
interface Prepared {
  result: Resource;
  /** What a caller would download. */
  wanted: DeviceArray;
  run: () => unknown;
}

function prepare(given: Case, x: DeviceArray, data: Data): Prepared {
  const { op, dtype, width, k, sorted } = given;
  const values = comparable(data, dtype);
  if (op === 'topk') {
    const out = topk(x, k!, { sorted });
    const best = {
      values: comparable(out.values.downloadSync(), dtype),
      indices: out.indices.downloadSync(),
    };
    verifyTopk(values, width, best, sorted);
    return { result: out, wanted: out.indices, run: () => topk(x, k!, { sorted, out }) };
  }
  if (op === 'argsort') {
    const out = argsort(x);
    verifyArgsort(values, width, out.downloadSync());
    return { result: out, wanted: out, run: () => argsort(x, { out }) };
  }
  const out = sort(x);
  verifySort(values, width, comparable(out.downloadSync(), dtype));
  return { result: out, wanted: out, run: () => sort(x, { out }) };
}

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

/** `full` adds the copies and the vendor's sorts, which hardly depend on the data. */
export function measure(device: Device, given: Case, data: Data, runs: number, full: boolean): Row {
  using x = device.upload(data, { dtype: given.dtype, shape: [given.rows, given.width] });
  if (given.op === 'upload') return measureUpload(given, x, data, runs);

  const { result, wanted, run } = prepare(given, x, data);
  using _owned = result;
  const time = (work: () => unknown): Timing => device.time(work, { runs, cold: true });
  const median = (work: () => unknown): number => time(work).medianUs;
  const { medianUs, minUs } = time(run);
  const row: Row = { ...given, us: medianUs, minUs, peers: { floor: timeFloor(x, median) } };
  if (!full) return row;

  const into = wanted.downloadSync();
  const callAndDownload = (): void => {
    run();
    wanted.downloadSync(into);
  };
  row.scratchBytes = scratchBytesOf(device, run);
  row.callUs = timeOnHost(callAndDownload, 10 * runs).medianUs;
  row.withCopiesUs = timeOnHost(() => {
    x.write(data);
    callAndDownload();
  }, 10 * runs).medianUs;
  // They all carry indices, which `sort` doesn't have to.
  if (given.op !== 'sort') Object.assign(row.peers, timeVendorSorts(x, data, median));
  return row;
}
