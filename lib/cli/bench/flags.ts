// From the command line to the cases to run.
import { basename } from 'node:path';
import { parseArgs } from 'node:util';

import { DTYPES, PATTERNS, type Data } from '../operations/common/patterns.js';
import { EXTERNAL_PEERS, type ExternalPeer } from './external-peers.js';
import { readNpy } from './npy.js';
import { OPERATIONS, type Case } from './report.js';
import { SUITE, SUITE_SHAPES } from './suite.js';

export const HELP = `Usage: hipsort bench [flags]

With no flags, runs the standard suite. Lists are separated by commas.

  --device ID       auto (the default), gpu, hip, cuda, cpu, or an id such as hip:1
  --op LIST         ${OPERATIONS.join(', ')}
  --dtype LIST      ${DTYPES.join(', ')}
  --shape LIST      ROWSxWIDTH, or WIDTH for one row, such as 64x151936
  --k LIST          for top-k and sample, which also takes 0 for top-p alone
  --ragged          argsort in segments of Zipf-distributed lengths
  --unsorted        top-k with sorted: false
  --data LIST       ${PATTERNS.join(', ')}, or all
  --input FILE.npy  your own array, instead of --dtype, --shape and --data
  --runs N          timed runs a case (15)
  --peers LIST      ${EXTERNAL_PEERS.join(', ')}, or none (each that is installed)
  --json FILE       write the figures; - is standard output
  --svg FILE        draw them
  --compare FILE    show what changed, beyond noise, since an earlier --json
  --sweep           on a GPU, look for shapes where the planner chooses badly or the cost jumps`;

const TEXT = { type: 'string' } as const;
const SWITCH = { type: 'boolean' } as const;
// prettier-ignore
const OPTIONS = {
  device: TEXT, op: TEXT, dtype: TEXT, shape: TEXT, k: TEXT, unsorted: SWITCH, ragged: SWITCH, data: TEXT, input: TEXT,
  runs: TEXT, peers: TEXT, json: TEXT, svg: TEXT, compare: TEXT, sweep: SWITCH, help: { ...SWITCH, short: 'h' },
};

export type Flags = ReturnType<typeof parseFlags>;

export function parseFlags(args: string[]) {
  return parseArgs({ args, options: OPTIONS }).values;
}

export function choices<T extends string>(flag: string, list: string, known: readonly T[]): T[] {
  return list.split(',').map((item) => {
    const found = known.find((name) => name === item.trim());
    if (!found) throw new Error(`--${flag} takes ${known.join(', ')}, but got '${item}'`);
    return found;
  });
}

function count(flag: string, text: string, wanted = 'whole numbers'): number {
  if (!/^\s*[1-9]\d{0,14}\s*$/.test(text)) {
    throw new Error(`--${flag} takes ${wanted} from 1 up, but got '${text}'`);
  }
  return Number(text);
}

export function runsOf(flags: Flags): number {
  return count('runs', flags.runs ?? '15');
}

export function peersOf({ peers = EXTERNAL_PEERS.join(',') }: Flags): ExternalPeer[] {
  return peers === 'none' ? [] : choices('peers', peers, EXTERNAL_PEERS);
}

const MOST_ELEMENTS = 2 ** 31 - 1;
/** The standard suite's largest shape would take a CPU many minutes. */
const MOST_CPU_SUITE_ELEMENTS = 2 ** 25;

type Shape = Pick<Case, 'rows' | 'width'> & Partial<Pick<Case, 'k' | 'sorted'>>;

function shapeOf(sizes: readonly number[], source: string): Shape {
  const length = sizes.reduce((a, b) => a * b, 1);
  if (sizes.length === 0 || length === 0 || length > MOST_ELEMENTS) {
    throw new Error(
      `${source} has shape [${sizes.join(', ')}], but needs an axis, and from 1 to ${MOST_ELEMENTS} elements`,
    );
  }
  return { rows: length / sizes.at(-1)!, width: sizes.at(-1)! };
}

function combinations(
  flags: Flags,
  shapes: Shape[],
  dtypes: Case['dtype'][],
  patterns: string[],
): Case[] {
  const ops = choices('op', flags.op ?? 'topk,argsort', OPERATIONS);
  if (flags.ragged && !ops.includes('argsort')) throw new Error('--ragged needs --op argsort');
  const noLogits = dtypes.find((dtype) => !/float(16|32)$/.test(dtype));
  if (noLogits && ops.includes('sample')) {
    throw new Error(`--op sample takes float32, float16 or bfloat16, but got ${noLogits}`);
  }
  const ks = flags.k
    ?.split(',')
    .map((text) => (text === '0' && ops.join() === 'sample' ? null : count('k', text)));
  return shapes.flatMap(({ rows, width, k: usualK = Math.min(50, width), sorted = true }) => {
    const jobs = ops.flatMap((op): Pick<Case, 'op' | 'k' | 'sorted' | 'ragged'>[] => {
      if (op === 'argsort' && flags.ragged) return [{ op, k: null, sorted: true, ragged: true }];
      if (op !== 'topk' && op !== 'sample') return [{ op, k: null, sorted: true }];
      return (ks ?? [usualK]).map((k) => ({
        op,
        k,
        sorted: op === 'sample' || (sorted && !flags.unsorted),
      }));
    });
    return dtypes.flatMap((dtype) =>
      patterns.flatMap((data) => jobs.map((job) => ({ ...job, dtype, rows, width, data }))),
    );
  });
}

function requireFittingK(cases: Case[]): Case[] {
  const bad = cases.find(({ k, width }) => (k ?? 0) > width);
  if (bad) throw new Error(`--k ${bad.k} is more than the width, ${bad.width}`);
  return cases;
}

/** `input` is the user's own data, for every case. */
export function casesOf(flags: Flags, onCpu: boolean): { cases: Case[]; input?: Data } {
  if (flags.input !== undefined) {
    const clash = (['dtype', 'shape', 'data'] as const).find((flag) => flags[flag] !== undefined);
    if (clash) throw new Error(`--${clash} can't go with --input, which brings its own`);
    const { dtype, shape, data } = readNpy(flags.input);
    const cases = combinations(
      flags,
      [shapeOf(shape, flags.input)],
      [dtype],
      [basename(flags.input)],
    );
    return { cases: requireFittingK(cases), input: data };
  }
  const affordable = ({ rows, width }: Shape): boolean =>
    !onCpu || rows * width <= MOST_CPU_SUITE_ELEMENTS;
  const { op, dtype, shape, k, unsorted, ragged, data } = flags;
  if ([op, dtype, shape, k, unsorted, ragged, data].every((flag) => flag === undefined)) {
    return { cases: SUITE.filter(affordable) };
  }
  const dtypes = choices('dtype', dtype ?? 'float32', DTYPES);
  const patterns = data === 'all' ? PATTERNS : choices('data', data ?? 'normal', PATTERNS);
  if (shape === undefined) {
    const cases = combinations(flags, SUITE_SHAPES.filter(affordable), dtypes, patterns);
    const fitting = cases.filter((given) => (given.k ?? 0) <= given.width);
    return { cases: fitting.length > 0 ? fitting : requireFittingK(cases) };
  }
  const shapes = shape.split(',').map((text) =>
    shapeOf(
      text.split(/[x×]/).map((size) => count('shape', size, 'ROWSxWIDTH or WIDTH, each')),
      '--shape',
    ),
  );
  return { cases: requireFittingK(combinations(flags, shapes, dtypes, patterns)) };
}
