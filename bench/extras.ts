// What the benchmark times beside the operations.
import { execFileSync } from 'node:child_process';
import { pathToFileURL } from 'node:url';

import type { Device } from '../lib/runtime/device.js';
import { inPackage } from '../lib/runtime/package-path.js';
import { summarise, type Timing } from '../lib/runtime/timing.js';
import {
  faster,
  verdict,
  wrongAnswer,
  type Job,
  type Target,
  type Tensor,
} from '../lib/verify/cases/common/index.js';
import { timeOnHost } from '../lib/cli/bench/host-timer.js';
import { awaitedToken, hostBufferView, largeArgsort } from './round-trips.js';

/** With the microseconds of the peers that it timed itself. */
type Timed = Timing & { peers?: Record<string, number> };

interface Extra {
  jobs: Job[];
  time(device: Device, x: Tensor, runs: number): Timed | Promise<Timed>;
}

async function timeUpload(device: Device, { data, dtype }: Tensor, runs: number): Promise<Timing> {
  using x = device.alloc(dtype, [data.length]);
  using tail = x.slice(data.length - 1);
  const timing = await timeOnHost(() => (x.write(data), tail.downloadSync()), runs, 0);
  if (!x.downloadSync().every((value, i) => Object.is(value, data[i]))) {
    throw wrongAnswer('the upload changed the data');
  }
  return timing;
}

function timeImport(_device: Device, _x: Tensor, runs: number): Timing {
  const source = `const start = performance.now();
    await import(${JSON.stringify(pathToFileURL(inPackage('dist/index.js')))});
    process.stdout.write(String(1000 * (performance.now() - start)));`;
  const args = ['--input-type=module', '--eval', source];
  return summarise(
    Array.from({ length: runs }, () => Number(execFileSync(process.execPath, args))),
  );
}

const quickImport: Target = {
  peers: [],
  judge: ({ us }) => verdict('a new process imports it in 30 ms', us / 1000, us < 30_000, ' ms'),
};

export const EXTRAS = new Map<string, Extra>([
  // PyTorch's upload is one plain runtime copy.
  ['upload', { time: timeUpload, jobs: [{ width: 2 ** 26, targets: [faster(3, 'torch')] }] }],
  ['await', awaitedToken],
  ['view', hostBufferView],
  ['largeFitting', largeArgsort(Infinity, 4)],
  ['largeIn1GiB', largeArgsort(2 ** 30, 10)],
  ['import', { time: timeImport, jobs: [{ on: 'cpu', width: 1, targets: [quickImport] }] }],
]);
