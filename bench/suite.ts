// The standard suite: the jobs of every entry of the table, as cases.
import type { Benchmark, Job, Operation, Peer } from '../lib/verify/cases/common/index.js';
import { OPERATIONS } from '../lib/verify/index.js';
import { EXTRAS } from './extras.js';
import { nameOf, type Case } from '../lib/cli/bench/report.js';

/** These come first, and `--op` alone runs them on top-k's shapes, as in version 0.1.0. */
export const BASIC_OPS = ['topk', 'argsort', 'sort', 'sample', 'cumsum', 'sum', 'argmax', 'upload'];

export const OPS = [...new Set([...BASIC_OPS, ...OPERATIONS.keys(), ...EXTRAS.keys()])];

export function operationOf(given: Case): Operation {
  return { ...OPERATIONS.get(given.op)!, ...standardJobOf(given).pipeline };
}

export function benchmarkOf(op: string): Pick<Benchmark, 'k' | 'dtypes' | 'jobs'> {
  return EXTRAS.get(op) ?? OPERATIONS.get(op)!.bench;
}

/** `base` with what the job says of its case. */
export function caseOf(base: Case, job: Partial<Job>): Case {
  const { on, args: _args, pipeline: _pipeline, peers: _peers, ...rest } = job;
  const { targets: _targets, withoutJavaScript: _without, ...own } = rest;
  return { ...base, ...own, ...(on === 'cpu' && { typed: true }) };
}

const JOBS = new Map(
  OPS.flatMap((op) =>
    benchmarkOf(op).jobs.map((job) => {
      const base: Case = {
        op,
        dtype: 'float32',
        rows: 1,
        width: 1,
        k: null,
        sorted: true,
        data: 'normal',
      };
      const given = caseOf(base, job);
      return [nameOf(given), { given, job }] as const;
    }),
  ),
);

export const SUITE: readonly Case[] = Array.from(JOBS.values(), ({ given }) => given);

export function peersNamedBy({ peers = [], targets = [] }: Partial<Job>): Peer[] {
  return [...new Set([...peers, ...targets.flatMap((target) => target.peers)])];
}

/** A case from the command line gets the targets of the standard job that it equals. */
export function standardJobOf(given: Case): Partial<Job> {
  return JOBS.get(nameOf(given))?.job ?? {};
}
