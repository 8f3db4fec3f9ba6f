import type { Column } from './data.js';

/** One thing to time. Top-k takes the largest, and the sorts are ascending. */
export interface Job {
  op: 'topk' | 'sort' | 'argsort';
  x: Column;
  /** For the sorts, the length of `x`. */
  k: number;
  data: string;
}

export interface Outcome {
  us: number;
  /** Values for `sort`, and indices otherwise. Absent where there is nothing to check. */
  result?: ArrayLike<number | bigint>;
}

/** Puts the data in its own format, and then times its fastest call for the job. */
export type Contender = (job: Job) => Promise<Outcome>;
