// What a run measures, which is also the format of --json.
import type { DType } from '../../common/dtype.js';

export const OPERATIONS = [
  'topk',
  'argsort',
  'sort',
  'sample',
  'cumsum',
  'sum',
  'argmax',
  'upload',
] as const;
export const TOP_P = 0.9;
export type Operation = (typeof OPERATIONS)[number];

export interface Case {
  /** An entry of the table of operations, or `upload`. */
  op: string;
  dtype: DType;
  rows: number;
  width: number;
  /** For top-k and `sample`, where null is top-p alone. */
  k: number | null;
  sorted: boolean;
  /** An argsort of segments with Zipf-distributed lengths. */
  ragged?: true;
  /** What else tells this job from the operation's plain call, such as 'with a mask'. */
  variant?: string;
  /** The call is recorded once, and its graph's launches are timed. */
  recorded?: true;
  /** The call is on typed arrays, and timed by the host's clock. */
  typed?: true;
  /** A call on typed arrays writes to an earlier result, as one on resident arrays always does. */
  out?: true;
  /** The CPU's threads, where the job sets them. */
  threads?: number;
  /** The name of a pattern, or of the user's file. */
  data: string;
}

export interface Verdict {
  target: string;
  measured: string;
  /** Null where the peer that it names was not there. */
  met: boolean | null;
}

export interface Row extends Case {
  /** The median on resident data, by the device's clock. An upload is timed by the host's. */
  us: number;
  minUs: number;
  /** From the call until its indices or values are in JavaScript. */
  callUs?: number;
  /** The same through `await download()`, for `sample`. */
  promiseUs?: number;
  /** With the input's upload too. */
  withCopiesUs?: number;
  scratchBytes?: number;
  peers: Record<string, number>;
  targets?: Verdict[];
}

export interface Report {
  device: string;
  /** Null outside a git checkout. */
  commit: string | null;
  rows: Row[];
}

export function shapeOf({ rows, width }: Pick<Case, 'rows' | 'width'>): string {
  return `${rows.toLocaleString('en-US')} × ${width.toLocaleString('en-US')}`;
}

/** Names a case, apart from its data. */
export function jobOf(given: Case): string {
  const { k, sorted, ragged } = given;
  const names: Record<string, string> = {
    topk: `top-${k}${sorted ? '' : ' unsorted'}`,
    sample: `sample ${k === null ? '' : `k=${k} `}p=${TOP_P}`,
  };
  const op = `${ragged ? 'ragged ' : ''}${names[given.op] ?? given.op}`;
  return `${op} ${given.dtype} ${shapeOf(given)}`;
}

/** The slowest of the other patterns that `row`'s job ran on. */
export function worstData(row: Row, rows: readonly Row[]): Row | undefined {
  const others = rows.filter((other) => other !== row && jobOf(other) === jobOf(row));
  return row.data === 'normal' ? others.sort((a, b) => b.us - a.us)[0] : undefined;
}

/** The rows to show: where a job ran on normal data, its other patterns fold into that row. */
export function headlineRows(rows: readonly Row[]): Row[] {
  const onNormal = new Set(rows.filter(({ data }) => data === 'normal').map(jobOf));
  return rows.filter((row) => row.data === 'normal' || !onNormal.has(jobOf(row)));
}
