// The jobs of a sort across machines. Redis carries these few names and numbers, and a shared folder the rows.
//
//   sort     one for each share of the input: sorts it into a run, and notes each block's first keys
//   split    sorts those keys, and adds a merge job for each part
//   merge    takes its part out of every run, and merges it
//   publish  counts the parts and their rows, and gives their folder its name
//
// Each writes under a name of its own and then renames, so a job may run twice, even at once.
// BullMQ starts a parent whose child was removed, so each parent counts its children's results.
import { dirname, join } from 'node:path';

import type { JobsOptions } from 'bullmq';

import type { SortKey } from '../memory/sort-keys.js';
import type { FileFormat } from '../files/format.js';
import type { FileRange } from '../files/input.js';

const A_DAY = { age: 24 * 3600 };

/** What all jobs of one sort share. */
export interface Flow {
  id: string;
  out: string;
  by: SortKey[];
  format: FileFormat;
  /** How many the output must have. */
  rows: number;
  /** Whether `out` may hold an earlier output. */
  overwrite: boolean;
  /** How many sort jobs there are. */
  shares: number;
  /** How many parts to aim for. */
  parts: number;
  /** The size of a run's blocks, which is how finely parts can be cut. */
  blockCost: number;
  limit?: number;
  /** Lowers the workers' own limits. */
  memoryBytes?: number;
}

/** A place in the order of all rows: just before the next block of `run`, when `blocks` of each have begun. */
export interface PartBoundary {
  run: number;
  blocks: number[];
}

export interface SortJob {
  flow: Flow;
  /** The place of its ranges in the input, which settles ties. */
  share: number;
  ranges: FileRange[];
}

export interface Sorted {
  share: number;
  /** New for each attempt, since workers with other limits cut other blocks. */
  name: string;
  blockRows: number[];
  device: string;
}

export interface MergeJob {
  flow: Flow;
  part: number;
  runs: string[];
  /** The first part has no `from`, and the last no `to`. */
  from: PartBoundary | undefined;
  to: PartBoundary | undefined;
}

export interface Merged {
  part: number;
  rows: number;
  device: string;
}

export interface Split {
  /** How many merge jobs there are. */
  parts: number;
  devices: string[];
}

export type JobName = 'sort' | 'split' | 'merge' | 'publish';

/** A fixed id makes a job that is added twice count once. */
export function jobIdOf({ id }: Pick<Flow, 'id'>, name: JobName, number = 0): string {
  return `${name}-${number}-${id}`;
}

export function jobOptionsOf(
  flow: Flow,
  name: JobName,
  number?: number,
): JobsOptions & { jobId: string } {
  return {
    jobId: jobIdOf(flow, name, number),
    attempts: 3,
    backoff: { type: 'exponential', delay: 500 },
    failParentOnFailure: name !== 'publish',
    // For when whoever started the sort is gone, and can't remove its jobs.
    removeOnComplete: A_DAY,
    removeOnFail: A_DAY,
  };
}

export function workFolderName({ id }: Pick<Flow, 'id'>): string {
  return `.hipsort-${id}`;
}

/** A path in the flow's own folder, which lies beside the output. */
export function inWork(flow: Flow, ...names: string[]): string {
  return join(dirname(flow.out), workFolderName(flow), ...names);
}

export function partName({ format }: Flow, part: number): string {
  return `part-${String(part).padStart(5, '0')}.${format}`;
}

/** The columns that are sorted, and what the parts are to be. */
export const PLAN_FILE = 'plan.json';
/** A row with the dictionaries of all runs, so that all parts get the same. */
export const MODEL_FILE = 'model.arrow';
export const PARTS_FOLDER = 'parts';
export const SPILL_FOLDER = 'spill';

export const runFile = (name: string): string => `${name}.run.arrow`;
export const firstKeysFile = (name: string): string => `${name}.keys.arrow`;
