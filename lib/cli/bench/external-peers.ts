// Peers that are programs of their own, such as PyTorch and cub::DeviceTopK in bench/gpu. Each reads
// one job a line, and answers each with its microseconds, or with "-" and perhaps a reason.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

import { messageOf } from '../../common/errors.js';
import type { Device } from '../../runtime/device.js';
import { inPackage } from '../../runtime/package-path.js';
import { Resource } from '../../runtime/resource.js';
import { mapInputs } from '../../verify/calls.js';
import { SamplerInput } from '../../verify/cases/sampling/sampler-input.js';
import { Tensor } from '../../verify/inputs.js';
import type { Arguments } from '../../verify/operation.js';
import type { TensorData } from '../../verify/patterns.js';
import { log } from './log.js';
import { jobOf, type Row } from './report.js';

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
  programs: PeerProgram[];
}

export interface PeerProgram {
  name: string;
  backends: readonly Device['backend'][];
  /** The operations that it has, if it doesn't say so itself. */
  ops?: readonly string[];
  /** Gives the program's version, and then its answer to each job. */
  ask(ordinal: string, jobs: readonly ExternalJob[], runs: number): string[];
}

/** A Python program of this package, which reads each job as JSON, and first writes its version. */
export function pythonPeer(
  name: string,
  backends: PeerProgram['backends'],
  path: string,
): PeerProgram {
  function ask(ordinal: string, jobs: readonly ExternalJob[], runs: number): string[] {
    const lines = jobs.map(
      ({ row: { op, variant, clock }, args }) =>
        `${JSON.stringify({ op, variant, clock, args, runs })}\n`,
    );
    return run('python3', [inPackage(path), ordinal], lines.join('')).split('\n');
  }
  return { name, backends, ask };
}

/** Its program reads "op dtype rows width k sorted runs file", and has no version to tell. */
function askDeviceTopK(ordinal: string, jobs: readonly ExternalJob[], runs: number): string[] {
  const lines = jobs.map(({ row: { op, dtype, rows, width, k, sorted }, args }) => {
    const { file } = args[0] as { file: string };
    return `${[op, dtype, rows, width, k, Number(sorted), runs, file].join(' ')}\n`;
  });
  return ['', ...run(builtDeviceTopK(), [ordinal], lines.join('')).split('\n')];
}

export const TORCH = pythonPeer('torch', ['hip', 'cuda'], 'bench/gpu/torch_peer.py');

export const GPU_PROGRAMS: readonly PeerProgram[] = [
  TORCH,
  { name: 'deviceTopK', backends: ['cuda'], ops: ['topk'], ask: askDeviceTopK },
];

/** Collects jobs with their inputs, so that each peer starts once and sees the same data. */
export class ExternalPeers extends Resource {
  readonly #ordinal: string;
  readonly #programs: readonly PeerProgram[];
  readonly #runs: number;
  /** Made when it is first needed, since most runs have no such peer. */
  #folder: string | undefined;
  readonly #files = new WeakMap<TensorData, string>();
  readonly #jobs: ExternalJob[] = [];
  #fileCount = 0;

  constructor({ id }: Device, programs: readonly PeerProgram[], runs: number) {
    super();
    this.#ordinal = id.split(':')[1] ?? '0';
    this.#programs = programs;
    this.#runs = runs;
  }

  #describe({ data, dtype, shape }: Tensor): object {
    let file = this.#files.get(data);
    if (file === undefined) {
      this.#folder ??= mkdtempSync(join(tmpdir(), 'hipsort-bench-'));
      file = join(this.#folder, `${this.#fileCount++}.bin`);
      writeFileSync(file, '');
      for (let at = 0; at < data.length; at += 2 ** 27) {
        writeFileSync(file, data.subarray(at, at + 2 ** 27), { flag: 'a' });
      }
      this.#files.set(data, file);
    }
    return { file, dtype, shape };
  }

  add(row: Row, args: Arguments, joins: (peer: string) => boolean): void {
    const programs = this.#programs.filter(
      ({ name, ops }) => joins(name) && (ops?.includes(row.op) ?? true),
    );
    if (programs.length === 0) return;
    const described = mapInputs(args, (input) =>
      input instanceof Tensor
        ? this.#describe(input)
        : input instanceof SamplerInput
          ? input.requests
          : null,
    );
    this.#jobs.push({ row, args: described as unknown[], programs });
  }

  /** Adds each peer's times to the rows, or says why it is missing. Gives the peers' versions. */
  measure(): Record<string, string> {
    const versions: Record<string, string> = {};
    for (const program of this.#programs) {
      const peer = program.name;
      const jobs = this.#jobs.filter(({ programs }) => programs.includes(program));
      if (jobs.length === 0) continue;
      log(`Timing ${peer}`);
      try {
        const [version, ...answers] = program.ask(this.#ordinal, jobs, this.#runs);
        if (version) versions[peer] = version;
        jobs.forEach(({ row }, i) => {
          if (Number(answers[i]) > 0) row.peers[peer] = Number(answers[i]);
          else if (answers[i]?.startsWith('- '))
            log(`${peer} skips ${jobOf(row)}: ${answers[i].slice(2)}`);
        });
      } catch (error) {
        log(`${peer} is left out: ${messageOf(error)}`);
      }
    }
    return versions;
  }

  dispose(): void {
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
  }
}
