// What a run measures, which is also the format of --json.
import type { DType } from '../../common/dtype.js';
import { TOP_P, type CallSettings } from '../../verify/operation.js';

export interface Case extends CallSettings {
  /** The name of an operation, or of something else that is timed, such as `upload`. */
  op: string;
  dtype: DType;
  rows: number;
  width: number;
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
  /** A pattern, `flights` (and a column of them, if not the delay), or the name of the user's file. */
  data: string;
}

export interface Verdict {
  target: string;
  measured: string;
  /** Null where the peer that it names was not there. */
  met: boolean | null;
}

export interface Row extends Case {
  /** The median. */
  us: number;
  minUs: number;
  /** Version 0.1.0 wrote none. */
  maxUs?: number;
  /** The device's times queued work on resident data, and the host's a whole call. */
  clock: 'device' | 'host';
  /** From the call until its indices or values are in JavaScript. */
  callUs?: number;
  /** The same through `await download()`, for tokens. */
  promiseUs?: number;
  /** With the input's upload too. */
  withCopiesUs?: number;
  scratchBytes?: number;
  peers: Record<string, number>;
  targets?: Verdict[];
}

/** Version 0.1.0 wrote only the device, the commit and the rows. */
export interface Report {
  device: string;
  /** Null outside a git checkout. */
  commit: string | null;
  date?: string;
  /** Of hipsort, Node, the GPU's runtime and the peers. */
  versions?: Record<string, string>;
  threads?: number;
  runs?: number;
  /** What the shapes were drawn from, if they were drawn at random. */
  seed?: number;
  rows: Row[];
  /** The cases that gave a wrong answer or an error. They have no row. */
  failures?: string[];
}

export function shapeOf({ rows, width }: Pick<Case, 'rows' | 'width'>): string {
  return `${rows.toLocaleString('en-US')} × ${width.toLocaleString('en-US')}`;
}

function callOf({ op, k, sorted, ragged, variant }: Case): string {
  if (op === 'topk') return `top-${k}${sorted ? '' : ' unsorted'}`;
  // A variant of sampling names its own filters.
  const p = (op === 'sample' || op === 'next') && !variant && `p=${TOP_P}`;
  return [ragged && 'ragged', op, k && `k=${k}`, p].filter(Boolean).join(' ');
}

function inputOf(given: Case): string {
  // Such a job brings a table of its own.
  if (given.variant && /Table|Batches/.test(given.op))
    return `of ${given.width.toLocaleString('en-US')} rows`;
  return `${given.dtype} ${shapeOf(given)}`;
}

/** Names a case, apart from its data. */
export function jobOf(given: Case): string {
  const { variant, recorded, typed, out, threads } = given;
  const call = given.op === 'import' ? 'import' : `${callOf(given)} ${inputOf(given)}`;
  const onThreads = threads && `${threads} thread${threads === 1 ? '' : 's'}`;
  const notes = [variant, recorded && 'recorded', typed && 'typed', out && 'with out', onThreads];
  return [call, ...notes.filter(Boolean)].join(', ');
}

/** Two cases are the same if they have the same name. */
export function nameOf(given: Case): string {
  return `${jobOf(given)}, ${given.data}`;
}

/** The slowest of the other patterns that `row`'s job ran on. */
export function worstData(row: Row, rows: readonly Row[]): Row | undefined {
  const others = rows.filter((other) => isFolded(other, row));
  return others.sort((a, b) => b.us - a.us)[0];
}

/** Whether `other` only repeats `row`'s job on other data, with no target of its own. */
function isFolded(other: Row, row: Row): boolean {
  const repeats = row.data === 'normal' && other.data !== 'normal' && !other.targets?.length;
  return repeats && other.width === row.width && jobOf(other) === jobOf(row);
}

/** The rows to show: where a job ran on normal data, its other patterns fold into that row. */
export function shownRows(rows: readonly Row[]): Row[] {
  return rows.filter((other) => !rows.some((row) => isFolded(other, row)));
}
