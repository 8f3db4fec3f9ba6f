// PyTorch and cub::DeviceTopK, where they are installed. Each is a program in bench/gpu that reads
// one job a line (op dtype rows width k sorted runs file) and answers with microseconds, or "-".
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

import type { Device } from '../../runtime/device.js';
import { messageOf } from '../../common/errors.js';
import { inPackage } from '../../runtime/package-path.js';
import { Resource } from '../../runtime/resource.js';
import type { Data } from '../operations/common/patterns.js';
import type { Row } from './report.js';

export const EXTERNAL_PEERS = ['torch', 'deviceTopK'] as const;
export type ExternalPeer = (typeof EXTERNAL_PEERS)[number];

function run(program: string, args: string[], input = ''): string {
  const { error, status, stdout, stderr } = spawnSync(program, args, { input, encoding: 'utf8' });
  if (error) throw error;
  const lines = stderr.trim().split('\n');
  if (status !== 0) throw new Error(lines.find((line) => /error/i.test(line)) ?? lines.at(-1));
  return stdout;
}

function builtDeviceTopK(): string {
  const source = inPackage('bench/gpu/device_topk.cu');
  const program = inPackage('build/peers/device_topk');
  if ((statSync(program, { throwIfNoEntry: false })?.mtimeMs ?? 0) < statSync(source).mtimeMs) {
    const include = process.env.CCCL_INCLUDE ? ['-I', process.env.CCCL_INCLUDE] : [];
    mkdirSync(dirname(program), { recursive: true });
    run('nvcc', ['-std=c++17', '-O3', '-arch=native', ...include, source, '-o', program]);
  }
  return program;
}

/** Collects jobs with their inputs, so that each peer starts once and sees the same data. */
export class ExternalPeers extends Resource {
  readonly #device: Device;
  readonly #peers: readonly ExternalPeer[];
  readonly #folder = mkdtempSync(join(tmpdir(), 'hipsort-bench-'));
  readonly #files = new WeakMap<Data, string>();
  readonly #jobs: { row: Row; line: string }[] = [];

  constructor(device: Device, wanted: readonly ExternalPeer[]) {
    super();
    this.#device = device;
    const possible = { cpu: [], hip: ['torch'], cuda: ['torch', 'deviceTopK'] }[device.backend];
    this.#peers = wanted.filter((peer) => (possible as string[]).includes(peer));
  }

  add(row: Row, data: Data, runs: number): void {
    if (this.#peers.length === 0) return;
    let file = this.#files.get(data);
    if (file === undefined) {
      file = join(this.#folder, `${this.#jobs.length}.bin`);
      for (let at = 0; at < data.length; at += 2 ** 27) {
        writeFileSync(file, data.subarray(at, at + 2 ** 27), { flag: 'a' });
      }
      this.#files.set(data, file);
    }
    const { op, dtype, rows, width, k, sorted } = row;
    this.#jobs.push({
      row,
      line: [op, dtype, rows, width, k ?? 0, Number(sorted), runs, file].join(' '),
    });
  }

  /** Adds each peer's times to the rows, or says why it is missing. */
  measure(log: (text: string) => void): void {
    const ordinal = this.#device.id.split(':')[1]!;
    const input = this.#jobs.map(({ line }) => `${line}\n`).join('');
    for (const peer of this.#peers) {
      log(`Timing ${peer}`);
      try {
        const answers =
          peer === 'torch'
            ? run('python3', [inPackage('bench/gpu/torch_peer.py'), ordinal], input)
            : run(builtDeviceTopK(), [ordinal], input);
        const times = answers.trim().split('\n').map(Number);
        this.#jobs.forEach(({ row }, i) => {
          if (times[i]! > 0) row.peers[peer] = times[i]!;
        });
      } catch (error) {
        log(`${peer} is left out: ${messageOf(error)}`);
      }
    }
  }

  dispose(): void {
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
