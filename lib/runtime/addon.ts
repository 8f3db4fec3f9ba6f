// The native addon's functions, and its loader. The addon checks every argument itself, so values
// that come from the user are `unknown` here.
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';

import type { DType, HostArray, TypedArrays } from '../common/dtype.js';
import { codedError, messageOf, type ErrorCode } from '../common/errors.js';
import { inPackage } from './package-path.js';

export interface FoundDevice {
  name: string;
  arch: string;
  memoryBytes: number;
  integrated: boolean;
  /** Why it can't be used; empty if it can. */
  problem: string;
}

export interface Survey {
  devices: FoundDevice[];
  problem: string;
  versions: Record<string, string>;
}

/** The memory of one device, for the whole process. */
export interface MemoryUse {
  /** Held by arrays that are not yet disposed of or collected. */
  liveBytes: number;
  /** Freed, and kept for reuse. */
  cachedBytes: number;
  /** The most that arrays and scratch have held at once. */
  peakBytes: number;
  /** The cap on arrays, scratch and cache together. */
  limitBytes: number;
}

/** One parameter of an operation, as native/binding/arguments.h declares it. */
export interface Parameter {
  name: string;
  kind: string;
  like: string;
}

export interface Addon {
  readonly name: string;
  /** lib/ops/operation.ts calls these, with the values that their signatures name. */
  readonly operations: Record<string, (...values: unknown[]) => unknown>;
  signature(operation: string): Parameter[];
  /** The last call's new resident arrays: a handle or 0, an index into `dtypes`, a rank and a shape. */
  readonly results: Float64Array;
  readonly resultLength: number;
  readonly dtypes: readonly DType[];

  setErrorFactory(factory: (code: ErrorCode, message: string) => Error): void;
  setThreads(count: unknown): void;

  survey(): Survey;
  open(device: number): void;
  memory(device: number): MemoryUse;
  trim(device: number): void;
  setMemoryLimit(device: number, bytes: unknown): void;
  forceAlgorithm(device: number, algorithm: string): void;

  createStream(device: number): number;
  releaseStream(stream: number): void;
  /** Waits for every stream of the device. */
  synchronize(device: number): Promise<void>;
  /** These two take the default stream where none is given. */
  drain(device: number, stream?: number): Promise<void>;
  ready(device: number, stream?: number): Promise<void>;
  timeOnce(device: number, stream: number | undefined, setup: () => void, work: unknown): number;

  alloc(device: number, dtype: unknown, shape: unknown): number;
  allocLike(device: number, typed: unknown, shape: unknown, dtype: unknown): number;
  upload(device: number, typed: unknown, shape: unknown, dtype: unknown): number;
  describe(array: number): { dtype: DType; shape: number[] };
  write(array: number, typed: unknown, offset: unknown): void;
  downloadSync(array: number, into?: unknown): HostArray;
  /** Resolves with `into` only if that is pinned; otherwise with a new array. */
  download(array: number, into?: unknown): Promise<HostArray>;
  copy(array: number): number;
  reshape(array: number, shape: unknown): number;
  slice(array: number, start: unknown, end: unknown): number;
  releaseArray(array: number): void;
  wrap(device: number, pointer: unknown, dtype: unknown, shape: unknown): number;
  openShared(device: number, handle: unknown, dtype: unknown, shape: unknown, at: unknown): number;
  share(array: number): { handle: Uint8Array<ArrayBuffer>; byteOffset: number };
  pointer(array: number): bigint;
  wrapStream(device: number, handle: unknown): number;
  streamHandle(stream: number): bigint;

  record(device: number, calls: () => void): number;
  launch(graph: number, stream: number | undefined): void;
  releaseGraph(graph: number): void;
  requireNotRecording(device: number, what: string): void;

  createSampler(
    device: number,
    options: Record<'vocab' | 'slots' | 'logprobs' | 'topLogprobs', unknown>,
  ): number;
  releaseSampler(sampler: number): void;

  hostBuffer<D extends DType>(
    device: number,
    dtype: D,
    length: unknown,
  ): TypedArrays<ArrayBuffer>[D];
  releaseHostBuffer(buffer: ArrayBuffer): void;
}

const require = createRequire(import.meta.url);

/** Holds a folder for each addon. Tests name another, to load the simulator or a trial build. */
const BACKENDS_DIR = process.env.HIPSORT_BACKENDS_DIR || inPackage('backends');

/** Only the first that loads is used: two HIP runtimes can't share a process. */
const ADDON_NAMES = { hip: ['hip7', 'hip6'], cuda: ['cuda'], cpu: ['cpu'] };

/** A family of devices. */
export type BackendName = keyof typeof ADDON_NAMES;

/** Where a failed build leaves its output. */
export function buildLogOf(backend: BackendName): string {
  return resolve(BACKENDS_DIR, `${backend}-build.log`);
}

/** The file of the addon `name`: a source build, else a prebuild, else nothing. */
function findAddon(name: string): string | undefined {
  const nodeGypBuild = require('node-gyp-build') as { resolve(root: string): string };
  try {
    return nodeGypBuild.resolve(resolve(BACKENDS_DIR, name));
  } catch {
    return undefined;
  }
}

function whyNotBuilt(backend: BackendName): string {
  const cure = `\`HIPSORT_BACKENDS=${backend} npx hipsort build\``;
  const log = buildLogOf(backend);
  if (!existsSync(log)) return `not built: run ${cure}`;
  const lines = readFileSync(log, 'utf8').trim().split('\n');
  const cause = lines.find((line) => /\berror\b/i.test(line)) ?? lines[0];
  return `not built: the build failed (${cause}). Fix that, and run ${cure}. Its output is in ${log}`;
}

/** Throws with the cause and the cure. */
export function loadAddon(backend: BackendName): Addon {
  const failures: string[] = [];
  for (const name of ADDON_NAMES[backend]) {
    const file = findAddon(name);
    if (file === undefined) continue;
    try {
      const addon = require(file) as Addon;
      if (addon.name !== name) throw new Error(`${file} is not hipsort's ${name} addon`);
      addon.setErrorFactory(codedError);
      return addon;
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  if (failures.length === 0 || existsSync(buildLogOf(backend)))
    throw new Error(whyNotBuilt(backend));
  const rebuild = `run \`HIPSORT_BACKENDS=${backend} npx hipsort build\``;
  const cure =
    backend === 'hip'
      ? `Install ROCm, add its lib folder to LD_LIBRARY_PATH, or ${rebuild}`
      : `To rebuild it, ${rebuild}`;
  throw new Error(`no runtime: the addon did not load (${failures.join('; ')}). ${cure}`);
}

export function addonLoads(backend: BackendName): boolean {
  try {
    return Boolean(loadAddon(backend));
  } catch {
    return false;
  }
}

let cpu: Addon | undefined;

/** The addon that runs operations on typed arrays. */
export function cpuAddon(): Addon {
  try {
    return (cpu ??= loadAddon('cpu'));
  } catch (error) {
    throw codedError(
      'ERR_DEVICE_UNAVAILABLE',
      `hipsort's CPU addon is unavailable: ${messageOf(error)}`,
    );
  }
}
