// PyTorch and cub::DeviceTopK, where they are installed. Each is a program in bench/gpu that reads
// one job a line, and answers each with its microseconds, or with "-" and perhaps a reason.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

import type { Device } from '../../runtime/device.js';
import { messageOf } from '../../common/errors.js';
import { inPackage } from '../../runtime/package-path.js';
import { Resource } from '../../runtime/resource.js';
import { mapInputs } from '../../verify/calls.js';
import { Tensor, type Arguments, type Data } from '../../verify/cases/common/index.js';
import { SamplerInput } from '../../verify/cases/sampling/sampler-input.js';
import { jobOf, type Row } from './report.js';

export const EXTERNAL_PEERS = ['torch', 'deviceTopK'] as const;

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

interface ExternalJob {
  row: Row;
  /** With a description in place of each array, and a sampler's requests in its place. */
  args: unknown[];
  peers: string[];
}

/** The first line that PyTorch's program writes is its version. */
function askTorch(ordinal: string, jobs: readonly ExternalJob[], runs: number): string[] {
  const lines = jobs.map(
    ({ row: { op, variant }, args }) => `${JSON.stringify({ op, variant, args, runs })}\n`,
  );
  return run('python3', [inPackage('bench/gpu/torch_peer.py'), ordinal], lines.join('')).split(
    '\n',
  );
}

/** Its program reads "op dtype rows width k sorted runs file", and has no version to tell. */
function askDeviceTopK(ordinal: string, jobs: readonly ExternalJob[], runs: number): string[] {
  const lines = jobs.map(({ row: { op, dtype, rows, width, k, sorted }, args }) => {
    const { file } = args[0] as { file: string };
    return `${[op, dtype, rows, width, k, Number(sorted), runs, file].join(' ')}\n`;
  });
  return ['', ...run(builtDeviceTopK(), [ordinal], lines.join('')).split('\n')];
}

/** Collects jobs with their inputs, so that each peer starts once and sees the same data. */
export class ExternalPeers extends Resource {
  readonly versions: Record<string, string> = {};
  readonly #ordinal: string;
  readonly #peers: readonly string[];
  readonly #runs: number;
  readonly #folder = mkdtempSync(join(tmpdir(), 'hipsort-bench-'));
  readonly #files = new WeakMap<Data, string>();
  readonly #jobs: ExternalJob[] = [];
  #fileCount = 0;

  constructor(
    { id, backend }: Pick<Device, 'id' | 'backend'>,
    wanted: readonly string[],
    runs: number,
  ) {
    super();
    const possible = { cpu: [], hip: ['torch'], cuda: ['torch', 'deviceTopK'] }[backend];
    this.#ordinal = id.split(':')[1]!;
    this.#peers = possible.filter((peer) => wanted.includes(peer));
    this.#runs = runs;
  }

  #describe({ data, dtype, shape }: Tensor): object {
    let file = this.#files.get(data);
    if (file === undefined) {
      file = join(this.#folder, `${this.#fileCount++}.bin`);
      for (let at = 0; at < data.length; at += 2 ** 27) {
        writeFileSync(file, data.subarray(at, at + 2 ** 27), { flag: 'a' });
      }
      this.#files.set(data, file);
    }
    return { file, dtype, shape };
  }

  add(row: Row, args: Arguments, joins: (peer: string) => boolean): void {
    const peers = this.#peers.filter(
      (peer) => joins(peer) && (peer === 'torch' || row.op === 'topk'),
    );
    if (peers.length === 0) return;
    const described = mapInputs(args, (input) =>
      input instanceof Tensor
        ? this.#describe(input)
        : input instanceof SamplerInput
          ? input.requests
          : null,
    );
    this.#jobs.push({ row, args: described as unknown[], peers });
  }

  /** Adds each peer's times to the rows, or says why it is missing. */
  measure(log: (text: string) => void): void {
    for (const peer of this.#peers) {
      const jobs = this.#jobs.filter(({ peers }) => peers.includes(peer));
      if (jobs.length === 0) continue;
      log(`Timing ${peer}`);
      try {
        const ask = peer === 'torch' ? askTorch : askDeviceTopK;
        const [version, ...answers] = ask(this.#ordinal, jobs, this.#runs);
        if (version) this.versions[peer] = version;
        jobs.forEach(({ row }, i) => {
          if (Number(answers[i]) > 0) row.peers[peer] = Number(answers[i]);
          else if (answers[i]?.startsWith('- '))
            log(`${peer} skips ${jobOf(row)}: ${answers[i].slice(2)}`);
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
