// The native addon's functions, and its loader. The addon checks every argument itself, so values
// that come from the user are `unknown` here.
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';

import type { DType, HostArray, TypedArrays } from '../common/dtype.js';
import { codedError, messageOf, type ErrorCode } from '../common/errors.js';
import { backendsFolder, inPackage, requireAtRunTime, requireDependency } from './package-path.js';
import { rocmRoots, rocmRuntimes } from './rocm.js';
import { whyNoGpuBackend } from './system.js';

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
  /** Pinned host memory, live and cached: host buffers, and what transfers pass through. */
  pinnedBytes: number;
}

/** One parameter of an operation, as native/binding/arguments.h declares it. */
export interface Parameter {
  name: string;
  kind: string;
  like: string;
}

export interface Addon {
  readonly name: string;
  /** An operation's number is its place in this list. */
  readonly operations: readonly string[];
  signature(operation: number): Parameter[];
  /** `bits` says which of its parameters the values are for. */
  run(operation: number, bits: number, ...values: unknown[]): unknown;
  /** The last call's new resident arrays and small typed arrays. lib/ops/operation.ts reads it. */
  readonly results: Float64Array;
  readonly resultLength: number;
  readonly dtypes: readonly DType[];

  setErrorFactory(factory: (code: ErrorCode, message: string) => Error): void;
  /** Results get this realm's classes. Jest runs each test file in a realm of its own. */
  setRealm(global: typeof globalThis): void;
  /** Loads a shared library for good, so that an addon which needs it finds it. */
  loadLibrary(file: string): void;
  setThreads(count: unknown): void;
  threads(): number;

  survey(): Survey;
  open(device: number): void;
  memory(device: number): MemoryUse;
  trim(device: number): void;
  setMemoryLimit(device: number, bytes: unknown): void;
  forceAlgorithm(device: number, algorithm: string): void;
  /** A GPU planner's costs. An empty list sets the built-in ones. */
  costs(device: number): Float64Array;
  setCosts(device: number, costs: Float64Array): void;
  /** The sizes from which one kernel takes over from another. Those not set are the built-in ones. */
  crossovers(device: number): Record<string, number>;
  setCrossovers(device: number, crossovers: Record<string, number>): void;
  /** The size that was last held against a crossover, or 0 if none was since the last call. */
  takeAskedSize(device: number, crossover: string): number;
  /** Plans as if the GPU had this many compute units, or with 0 its own number. */
  setComputeUnits(device: number, count: number): void;
  /** What each cost is multiplied by in the algorithm's estimated nanoseconds. */
  costFactors(
    device: number,
    algorithm: string,
    dtype: DType,
    rows: number,
    width: number,
    k: number,
  ): Float64Array;

  createStream(device: number): number;
  releaseStream(stream: number): void;
  /** Waits for every stream of the device. Its result, if any, throws the errors of host buffers' views. */
  synchronize(device: number): Promise<(() => void) | undefined>;
  /** These two take the default stream where none is given. */
  drain(device: number, stream?: number): Promise<(() => void) | undefined>;
  ready(device: number, stream?: number): Promise<void>;
  /** After this, call `poll` until it gives false. Otherwise the next wait may never settle. */
  startPolling(): void;
  poll(last: boolean): boolean;
  /** If there is a `filler`, it is read first, which empties the caches. */
  timeOnce(
    device: number,
    stream: number | undefined,
    filler: number | undefined,
    work: unknown,
  ): number;

  alloc(device: number, dtype: unknown, shape: unknown): number;
  allocLike(device: number, typed: unknown, shape: unknown, dtype: unknown): number;
  upload(device: number, typed: unknown, shape: unknown, dtype: unknown): number;
  describe(array: number): { dtype: DType; shape: number[] };
  write(array: number, typed: unknown, offset: unknown): void;
  writeResident(array: number, source: number, offset: unknown): void;
  downloadSync(array: number, into?: unknown): HostArray;
  /** Resolves with `into` only if that is pinned; otherwise with a new array. */
  download(array: number, into?: unknown): Promise<HostArray>;
  copy(array: number): number;
  reshape(array: number, shape: unknown): number;
  slice(array: number, start: unknown, end: unknown): number;
  releaseArray(array: number): void;
  /** New flat masks: of all that counts, if there may be nulls, and of all that isn't padding. */
  validityMasks(array: number): { valid?: number; present?: number };
  setValidity(array: number, valid: number | undefined, present?: number): void;
  writeCount(array: number): number;
  /** For a result's first `count` entries, unless its `writeCount` has changed. */
  dropPadding(view: number, writes: number): void;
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
    vocab: unknown,
    slots: unknown,
    logprobs: unknown,
    topLogprobs: unknown,
  ): number;
  releaseSampler(sampler: number): void;

  hostBuffer<D extends DType>(
    device: number,
    dtype: D,
    length: unknown,
  ): TypedArrays<ArrayBuffer>[D];
  viewHostBuffer(device: number, data: HostArray, dtype: DType, shape: unknown): number;
  releaseHostBuffer(buffer: ArrayBuffer): void;

  /** Writes the next `count` elements of a merge, and adds what each run gave to `taken`. */
  mergeRuns(
    runs: readonly { keys: HostArray; positions?: Uint32Array | undefined; start: number }[],
    dtype: DType,
    descending: boolean,
    nanLast: boolean,
    taken: Float64Array,
    count: number,
    keys: HostArray | undefined,
    positions: Uint32Array | undefined,
  ): void;
  mergeTopk(
    parts: readonly { values: HostArray; indices: HostArray; start: number }[],
    dtype: DType,
    largest: boolean,
    nanLast: boolean,
    rows: number,
    values: HostArray,
    indices: Float64Array,
  ): void;
}

/** Only the first that loads is used: two HIP runtimes can't share a process. */
const ADDON_NAMES = { hip: ['hip7', 'hip6'], cuda: ['cuda'], cpu: ['cpu'] };

/** A family of devices. */
export type BackendName = keyof typeof ADDON_NAMES;

interface AddonFile {
  name: string;
  file: string;
}

/** Where a failed build leaves its output. */
export function buildLogOf(backend: BackendName): string {
  return resolve(backendsFolder(), `${backend}-build.log`);
}

/** Source builds come first: they were made for this machine. */
function findAddons(backend: BackendName): AddonFile[] {
  const nodeGypBuild = requireDependency('node-gyp-build/node-gyp-build.js') as {
    resolve(folder: string): string;
  };
  const backends = backendsFolder();
  const isPrebuild = ({ name, file }: AddonFile): number =>
    Number(file.startsWith(resolve(backends, name, 'prebuilds')));
  return ADDON_NAMES[backend]
    .flatMap((name) => {
      try {
        return { name, file: nodeGypBuild.resolve(resolve(backends, name)) };
      } catch {
        return []; // It has none for this system.
      }
    })
    .toSorted((a, b) => isPrebuild(a) - isPrebuild(b));
}

function loadFile({ name, file }: AddonFile): Addon {
  const addon = requireAtRunTime(file) as Addon;
  if (addon.name !== name) throw new Error(`${file} is not hipsort's ${name} addon`);
  addon.setErrorFactory(codedError);
  addon.setRealm(globalThis);
  return addon;
}

/** The addons to try in turn. A runtime that the dynamic loader finds by itself is preferred. */
function* attempts(backend: BackendName, failures: Set<string>): Generator<AddonFile> {
  const files = findAddons(backend);
  yield* files;
  if (backend !== 'hip' || files.length === 0) return;
  for (const { library, addon } of rocmRuntimes()) {
    const matching = files.filter(({ name }) => name === addon);
    if (matching.length === 0) {
      failures.add(`${library} needs a ${addon} addon, and there is none`);
      continue;
    }
    try {
      cpuAddon().loadLibrary(library);
    } catch (error) {
      failures.add(`${library}: ${messageOf(error)}`);
      continue;
    }
    failures.clear();
    yield* matching;
    return;
  }
}

function whyBuildFailed(backend: BackendName): string | undefined {
  const log = buildLogOf(backend);
  if (!existsSync(log)) return undefined;
  const lines = readFileSync(log, 'utf8').trim().split('\n');
  const cause = lines.find((line) => /\berror\b/i.test(line)) ?? lines[0];
  return `the build failed (${cause}). Its output is in ${log}`;
}

function whyNotLoaded(backend: BackendName, failures: string[]): string {
  const build = `run \`HIPSORT_BACKENDS=${backend} npx hipsort build\``;
  const failed = whyBuildFailed(backend);
  // No build can cure a copy of the package that has lost its sources too.
  if (failures.length === 0 && !existsSync(inPackage('native')))
    return `left out: there is no ${backend} addon in ${backendsFolder()}, and no source to build one. Mark hipsort as external in the bundler (in Next.js, serverExternalPackages), and deploy its backends folder`;
  if (failures.length === 0)
    return failed ? `not built: ${failed}. Fix that, and ${build}` : `not built: ${build}`;
  const cure =
    backend === 'hip'
      ? `Install ROCm, or set ROCM_PATH to its folder if that is not ${rocmRoots().join(' or ')}. To rebuild the addon`
      : 'To rebuild it';
  const lastBuild = failed ? `. Last time, ${failed}` : '';
  return `no runtime: the addon did not load (${failures.join('; ')}). ${cure}, ${build}${lastBuild}`;
}

/** Throws an error that names the cause, and says how to fix it. */
export function loadAddon(backend: BackendName): Addon {
  if (backend !== 'cpu' && whyNoGpuBackend) throw new Error(whyNoGpuBackend);
  const failures = new Set<string>();
  for (const found of attempts(backend, failures)) {
    try {
      return loadFile(found);
    } catch (error) {
      failures.add(messageOf(error));
    }
  }
  throw new Error(whyNotLoaded(backend, [...failures]));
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
