// What the table says about one operation. gather.ts is a short entry to copy.
import type { DType } from '../common/dtype.js';
import type { Case, Row, Verdict } from '../cli/bench/report.js';
import type { Answer } from './answers.js';
import type { Tensor } from './inputs.js';

/** A call's arguments. Arrays are `Tensor`s, and the last argument is the options, if it has any. */
export type Arguments = readonly unknown[];

export interface Operation<Args extends Arguments = Arguments> {
  /** The public function. */
  call: (...args: never[]) => unknown;
  /** It takes no `DeviceArray`, so its `Tensor`s stay typed arrays, and the host's clock times it. */
  onHost?: true;
  /** Good calls that use every option. The tests spoil each of their parts in turn. */
  examples(): Iterable<Args> | AsyncIterable<Args>;
  /**
   * The result in plain JavaScript, with lists of values in place of arrays. It judges the doctor's
   * checks and the benchmark's jobs, and is the peer `javascript`.
   */
  reference(...args: Args): unknown;
  /** How far a float may be from the reference: absolutely up to 1, and relatively beyond. */
  tolerance?: number;
  /** Judges in place of the reference, where several answers are right. Throws at a wrong one. */
  verify?(answer: Answer, ...args: Args): void;
  /** Turns a result that is not made of arrays and numbers, such as a table, into one that is. */
  read?(result: never): unknown;
  /** The doctor's cases: small, fixed, and on a GPU enough to launch every kernel. */
  checks(onGpu: boolean): Iterable<Check<Args>> | AsyncIterable<Check<Args>>;
  bench: Benchmark<Args>;
}

export interface Check<Args extends Arguments = Arguments> {
  args: Args;
  /** Tells it from the others on an array of the same shape and dtype. */
  variant?: string;
  /** The GPU algorithm to force. */
  algorithm?: string | undefined;
  /** The forced algorithm can't be part of a graph, so the check is not replayed. */
  unrecordable?: boolean;
  /** The answer may differ from the CPU's in more than the rounding of its floats. */
  dependsOnDevice?: true;
}

/** Makes a call around `x`, which has the case's shape, dtype and pattern. */
export type MakeArguments<Args> = (x: Tensor, given: Case) => Args | Promise<Args>;

export interface Benchmark<Args extends Arguments = Arguments> {
  args: MakeArguments<Args>;
  /** The default of `--k`, if the operation takes one. */
  k?: number;
  /** The dtypes that `x` may have, if not all. */
  dtypes?: readonly DType[];
  /** Judges jobs for which the reference would take too long. */
  verify?(answer: Answer, ...args: Args): void | Promise<void>;
  /** Its part of the standard suite. */
  jobs: readonly Job<Args>[];
}

/** The defaults are one row of normal float32, with no k. */
export interface Job<Args extends Arguments = Arguments> extends Partial<Omit<Case, 'typed'>> {
  width: number;
  /**
   * A `'gpu'` job, the default, is on resident arrays. If it is small, the CPU runs it too, without
   * its targets. A `'cpu'` job is a call on typed arrays.
   */
  on?: 'gpu' | 'cpu';
  /** In place of the benchmark's own. Name the difference in `variant`. */
  args?: MakeArguments<Args>;
  /** In place of the operation: several calls that start with it. Name them in `variant`. */
  pipeline?: Pick<Operation, 'call' | 'reference'>;
  /** Peers to time beside those that the targets name. */
  peers?: readonly Peer[];
  /** Leaves out the peer `javascript`, where it would spend seconds on what a sister job shows. */
  withoutJavaScript?: boolean;
  targets?: readonly Target[];
}

/** A job of ours as a peer. It takes what it doesn't say from the judged job's shape, k and data. */
export interface OwnJob {
  name: string;
  job: Partial<Job>;
}

/** Other plain JavaScript than the reference, as a peer. It takes the job's arguments. */
export interface Script {
  name: string;
  run(...args: never[]): unknown;
}

/** A name is `floor`, `copy`, `cub`, `torch`, `javascript`, or that of a plug-in of bench/cpu. */
export type Peer = string | OwnJob | Script;

export interface Target {
  peers: readonly Peer[];
  /** `rows` is the whole run. */
  judge(row: Row, rows: readonly Row[]): Verdict;
}
