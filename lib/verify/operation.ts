// What lib/verify/cases says about one operation. cases/gather.ts is a short entry to copy.
import type { DType } from '../common/dtype.js';
import type { Answer, Tensor } from './inputs.js';

/** A call's arguments. Arrays are `Tensor`s, and the last argument is the options, if it has any. */
export type Arguments = readonly unknown[];

export interface OperationSpec<Args extends Arguments = Arguments> {
  /** The public function. */
  call: (...args: never[]) => unknown;
  /** It takes no `DeviceArray`, so its `Tensor`s stay typed arrays, and the host's clock times it. */
  onHost?: true;
  /**
   * The result in plain JavaScript, with lists of values in place of arrays. The doctor and the
   * benchmark check answers against it, and the benchmark times it as the peer `javascript`.
   */
  reference(...args: Args): unknown;
  /** How far a float may be from the reference: absolutely up to 1, and relatively beyond. */
  tolerance?: number;
  /**
   * Checks an answer in place of the reference, where several answers are right. Throws at a wrong
   * one.
   */
  verify?(answer: Answer, ...args: Args): void;
  /** Turns a result that is not made of arrays and numbers, such as a table, into one that is. */
  read?(result: never): unknown;
  /** The doctor's cases: small, fixed, and on a GPU enough to launch every kernel. */
  checks(onGpu: boolean): Iterable<Check<Args>> | AsyncIterable<Check<Args>>;
  bench: Workload<Args>;
}

export interface Check<Args extends Arguments = Arguments> {
  args: Args;
  /** A label that tells apart checks with the same shape and dtype. */
  variant?: string;
  /** The GPU algorithm to force. */
  algorithm?: string | undefined;
  /** The forced algorithm can't be part of a graph, so the check is not replayed. */
  unrecordable?: boolean;
  /** The answer may differ from the CPU's in more than the rounding of its floats. */
  dependsOnDevice?: true;
}

/** The top-p of the sampling workloads. */
export const TOP_P = 0.9;

/** What the benchmark's flags say about a call, beside its input. */
export interface CallSettings {
  /** For the operations that take one. In sampling, null is top-p alone. */
  k: number | null;
  sorted: boolean;
  /** An argsort of segments with Zipf-distributed lengths. */
  ragged?: true;
}

export type MakeArguments<Args> = (x: Tensor, settings: CallSettings) => Args | Promise<Args>;

/** How `hipsort bench` calls an operation on a user's array. */
export interface Workload<Args extends Arguments = Arguments> {
  args: MakeArguments<Args>;
  /** The default of `--k`, if the operation takes one. */
  k?: number;
  /** The dtypes that `x` may have, if not all. */
  dtypes?: readonly DType[];
  /** Checks the answer for large inputs, on which the reference would take too long. */
  verify?(answer: Answer, ...args: Args): void | Promise<void>;
}

/** What a case needs is not installed, so the benchmark and the doctor leave it out. */
export class Unavailable extends Error {}
