// How the files in jobs/ describe a job of the standard suite.
import type { Case, Row, Verdict } from '../lib/cli/bench/report.js';
import { OPERATIONS } from '../lib/verify/index.js';
import type { Tensor } from '../lib/verify/inputs.js';
import type { Arguments, OperationSpec } from '../lib/verify/operation.js';

/** The defaults are one row of normal float32, with no k. */
export interface Job extends Partial<Omit<Case, 'typed'>> {
  width: number;
  /**
   * A `'gpu'` job, the default, is on resident arrays. If it is small, the CPU runs it too, without
   * its targets. A `'cpu'` job is a call on typed arrays.
   */
  on?: 'gpu' | 'cpu';
  /** In place of the operation's usual arguments. Name the difference in `variant`. */
  args?: (x: Tensor, given: Case) => Arguments | Promise<Arguments>;
  /** In place of the operation: several calls that start with it. Name them in `variant`. */
  pipeline?: Pick<OperationSpec, 'call' | 'reference' | 'tolerance'>;
  /** Peers to time beside those that the targets name. A variant gets no others. */
  peers?: readonly Peer[];
  /** Leaves out the peer `javascript`, where it would spend seconds on what a similar job shows. */
  withoutJavaScript?: boolean;
  /** A job with none must be no slower than the peer `release`. */
  targets?: readonly Target[];
}

/** Jobs by the name of their operation. */
export type Jobs = Record<string, readonly Job[]>;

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

/** A name is `floor`, `copy`, `cub`, `torch`, `javascript`, `release`, or a file in cpu/src/peers. */
export type Peer = string | OwnJob | Script;

export interface Target {
  peers: readonly Peer[];
  judge(row: Row): Verdict;
}

export function nameOfPeer(peer: Peer): string {
  return typeof peer === 'string' ? peer : peer.name;
}

export function peersNamedBy({ peers = [], targets = [] }: Partial<Job>): Peer[] {
  return [...new Set([...peers, ...targets.flatMap((target) => target.peers)])];
}

const USUAL = {
  dtype: 'float32',
  rows: 1,
  width: 1,
  k: null,
  sorted: true,
  data: 'normal',
} as const;

/** `base` with what the job says of its case. */
export function caseOf(base: Partial<Case> & Pick<Case, 'op'>, job: Partial<Job>): Case {
  const { on, args: _args, pipeline: _pipeline, peers: _peers, ...rest } = job;
  const { targets: _targets, withoutJavaScript: _without, ...own } = rest;
  return { ...USUAL, ...base, ...own, ...(on === 'cpu' && { typed: true }) };
}

/** The case's operation, with the job's own arguments or pipeline. */
export function operationOf(given: Case, { args, pipeline }: Partial<Job>): OperationSpec {
  const usual = OPERATIONS.get(given.op)!;
  const bench = { ...usual.bench, ...(args && { args: (x: Tensor) => args(x, given) }) };
  // A pipeline gives another result than the operation, so its own reference checks it.
  if (pipeline) delete bench.verify;
  return { ...usual, ...pipeline, bench };
}
