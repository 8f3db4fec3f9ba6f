// The standard suite: every job, and how the flags choose among them.
import { nameOf, type Case } from '../lib/cli/bench/report.js';
import { caseOf, type Job } from './job.js';
import { COLUMN_JOBS } from './jobs/columns.js';
import { HOST_JOBS } from './jobs/host.js';
import { NULL_JOBS } from './jobs/nulls.js';
import { SAMPLING_JOBS } from './jobs/sampling.js';
import { SORT_JOBS } from './jobs/sort.js';
import { TABLE_JOBS } from './jobs/tables.js';
import { TOPK_JOBS } from './jobs/topk.js';
import { VECTOR_JOBS } from './jobs/vectors.js';

const GROUPS = [
  TOPK_JOBS,
  SORT_JOBS,
  COLUMN_JOBS,
  NULL_JOBS,
  VECTOR_JOBS,
  SAMPLING_JOBS,
  TABLE_JOBS,
  HOST_JOBS,
];
/** The largest jobs that are meant for a GPU would take a CPU many minutes. */
const MOST_CPU_ELEMENTS = 2 ** 25;

const JOBS = new Map(
  GROUPS.flatMap((group) => Object.entries(group)).flatMap(([op, jobs]) =>
    jobs.map((job) => {
      const given = caseOf({ op }, job);
      return [nameOf(given), { given, job }] as const;
    }),
  ),
);

export const SUITE: readonly Case[] = Array.from(JOBS.values(), ({ given }) => given);

export const SUITE_OPS = [...new Set(SUITE.map(({ op }) => op))];

export function suiteFor(onCpu: boolean): Case[] {
  return SUITE.filter(({ typed, rows, width }) =>
    typed ? onCpu : !onCpu || rows * width <= MOST_CPU_ELEMENTS,
  );
}

/** A case from the command line gets the peers and targets of the standard job that it equals. */
export function standardJobOf(given: Case): Partial<Job> {
  return JOBS.get(nameOf(given))?.job ?? {};
}
