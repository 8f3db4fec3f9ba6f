// libllama's sampler chain, through cpu/llama-chain.cpp. HIPSORT_LLAMA_PREFIX is its installation.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import { inPackage } from '../lib/runtime/package-path.js';
import { stagesOf } from '../lib/verify/reference/filters.js';
import type { RowRequest } from '../lib/verify/reference/sampling.js';

export const LLAMA_PREFIX = process.env.HIPSORT_LLAMA_PREFIX;

// prettier-ignore
const STAGES = ['penalties', 'dry', 'topNSigma', 'topK', 'typicalP', 'topP', 'minP', 'xtc', 'temperature'];

export interface LlamaJob {
  logits: ArrayLike<number>;
  /** Its penalties count the prompt, as with `penalizePrompt`. */
  request: RowRequest;
}

let built: string | undefined;

function program(): string {
  if (!LLAMA_PREFIX) throw new Error("set HIPSORT_LLAMA_PREFIX to llama.cpp's installation");
  if (built) return built;
  const [include, lib] = [join(LLAMA_PREFIX, 'include'), join(LLAMA_PREFIX, 'lib')];
  const [source, made] = [inPackage('bench/cpu/llama-chain.cpp'), inPackage('build/llama-chain')];
  mkdirSync(inPackage('build'), { recursive: true });
  const link = [`-L${lib}`, `-Wl,-rpath,${lib}`, '-Wl,--allow-shlib-undefined', '-lllama'];
  execFileSync('c++', ['-std=c++20', '-O2', source, '-o', made, `-I${include}`, ...link]);
  return (built = made);
}

/** The build number, which the library can't tell, but conda's list of packages can. */
export function llamaVersion(): string {
  program();
  const list = join(LLAMA_PREFIX!, 'conda-meta');
  const packages = existsSync(list) ? readdirSync(list) : [];
  return packages.find((name) => name.startsWith('llama.cpp-'))?.split('-')[1] ?? 'unknown';
}

function listOf(numbers: ArrayLike<number>): number[] {
  return [numbers.length].concat(Array.from(numbers));
}

function numbersOf({ logits, request }: LlamaJob): number[] {
  const { prompt = [], output = [], penaltyWindow = -1, dry = {}, xtc } = request;
  const { repetitionPenalty = 1, frequencyPenalty = 0, presencePenalty = 0 } = request;
  const { multiplier = 0, base = 1.75, allowedLength = 2, window = -1, breakers = [] } = dry;
  const settings: Record<string, number[]> = {
    penalties: [penaltyWindow, repetitionPenalty, frequencyPenalty, presencePenalty],
    dry: [multiplier, base, allowedLength, window, ...breakers.flatMap(listOf)],
    xtc: [xtc?.probability ?? 0, xtc?.threshold ?? 0.1],
  };
  const stages = ['penalties', ...(multiplier > 0 ? ['dry'] : []), ...stagesOf(request)].flatMap(
    (stage) => listOf([STAGES.indexOf(stage), ...(settings[stage] ?? [request[stage] as number])]),
  );
  return listOf(logits).concat(listOf([...prompt, ...output]), listOf(stages));
}

function run(jobs: readonly LlamaJob[], args: string[]): Float64Array {
  const input = Buffer.concat(
    jobs.map((job) => Buffer.from(new Float64Array(numbersOf(job)).buffer)),
  );
  const output = execFileSync(program(), args, { input, maxBuffer: Infinity });
  return new Float64Array(new Uint8Array(output).buffer);
}

/** For each job, from each kept token to its probability. */
export function keptByLlama(jobs: readonly LlamaJob[]): Map<number, number>[] {
  const output = run(jobs, []);
  let at = 0;
  return jobs.map(() => {
    const kept = new Map<number, number>();
    for (const end = output[at++]! + at; at < end; at += 2) kept.set(output[at]!, output[at + 1]!);
    return kept;
  });
}

/** The microseconds of one draw, on one thread. */
export function timeLlama(job: LlamaJob, runs: number): number {
  return run([job], [String(runs)])[0]!;
}
