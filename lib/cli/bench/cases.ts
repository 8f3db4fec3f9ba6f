// From the flags to the cases to run.
import { basename } from 'node:path';

import type { DType } from '../../common/dtype.js';
import { DTYPES, PATTERNS, Tensor } from '../../verify/cases/common/index.js';
import { choices, count, type Flags } from './flags.js';
import { headlineOf } from '../../../bench/headlines.js';
import { readNpy } from './npy.js';
import { nameOf, type Case } from './report.js';
import { BASIC_OPS, benchmarkOf, OPS, SUITE } from '../../../bench/suite.js';

const MOST_ELEMENTS = 2 ** 31 - 1;
/** The largest jobs that are meant for a GPU would take a CPU many minutes. */
const MOST_CPU_SUITE_ELEMENTS = 2 ** 25;
/** The flags that describe a case of the user's own. */
const SHAPING = ['dtype', 'shape', 'k', 'unsorted', 'ragged', 'data', 'input'] as const;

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

function opsOf({ op = 'topk,argsort' }: Flags): string[] {
  return choices('op', op, OPS);
}

/** Whether `--op`, `--typed`, `--headlines` and `--match` keep a standard or saved case. */
export function isChosen(flags: Flags, given: Case): boolean {
  if (flags.op !== undefined && !opsOf(flags).includes(given.op)) return false;
  if (flags.typed && !given.typed) return false;
  if (flags.headlines && !headlineOf(given)) return false;
  return flags.match?.some((text) => nameOf(given).includes(text)) ?? true;
}

function suiteFor(onCpu: boolean): Case[] {
  return SUITE.filter(({ typed, rows, width }) =>
    typed ? onCpu : !onCpu || rows * width <= MOST_CPU_SUITE_ELEMENTS,
  );
}

function standardShapes(op: string, flags: Flags, onCpu: boolean): Shape[] {
  const source = BASIC_OPS.includes(op) && !flags.typed ? 'topk' : op;
  const own = suiteFor(onCpu).filter((given) => given.op === source);
  const plain = own.filter(({ variant, typed }) => !variant && typed === flags.typed);
  return plain.length > 0 ? plain : own;
}

function ksOf(flags: Flags, op: string, { width, k }: Shape): Case['k'][] {
  const usual = benchmarkOf(op).k;
  if (usual === undefined) return [null];
  const onlySamples = opsOf(flags).every((name) => name === 'sample' || name === 'next');
  const listed = flags.k
    ?.split(',')
    .map((text) => (text === '0' && onlySamples ? null : count('k', text)));
  return listed ?? [k ?? Math.min(usual, width)];
}

function combinations(
  flags: Flags,
  op: string,
  shapes: Shape[],
  dtypes: DType[],
  patterns: string[],
): Case[] {
  const allowed = benchmarkOf(op).dtypes ?? DTYPES;
  const refused = dtypes.find((dtype) => !allowed.includes(dtype));
  if (refused) throw new Error(`--op ${op} takes ${allowed.join(', ')}, but got ${refused}`);
  const more = {
    ...(op === 'argsort' && flags.ragged && { ragged: true as const }),
    ...(flags.typed && { typed: true as const }),
  };
  return shapes.flatMap((shape) => {
    const { rows, width } = shape;
    const sorted = op !== 'topk' || (shape.sorted !== false && !flags.unsorted);
    return dtypes.flatMap((dtype) =>
      patterns.flatMap((data) =>
        ksOf(flags, op, shape).map((k) => ({ op, dtype, rows, width, k, sorted, ...more, data })),
      ),
    );
  });
}

function exceedsWidth({ op, k, width }: Case): boolean {
  return BASIC_OPS.includes(op) && (k ?? 0) > width;
}

/** Each once, with those that share an input side by side. */
function checked(cases: Case[]): Case[] {
  const bad = cases.find(exceedsWidth);
  if (bad) throw new Error(`--k ${bad.k} is more than the width, ${bad.width}`);
  if (cases.length === 0) throw new Error('no standard job for this device fits these flags');
  const unique = [...new Map(cases.map((given) => [nameOf(given), given])).values()];
  const inputs = unique.map(({ rows, width, dtype, data }) => [rows, width, dtype, data].join());
  return [...new Set(inputs)].flatMap((input) => unique.filter((_, i) => inputs[i] === input));
}

function ownCases(flags: Flags, onCpu: boolean): Case[] {
  const { shape, data = 'normal' } = flags;
  const dtypes = choices('dtype', flags.dtype ?? 'float32', DTYPES);
  const patterns = data === 'all' ? PATTERNS : choices('data', data, PATTERNS);
  const shapes = shape?.split(',').map((text) =>
    shapeOf(
      text.split(/[x×]/).map((size) => count('shape', size, 'ROWSxWIDTH or WIDTH, each')),
      '--shape',
    ),
  );
  const isShaped = SHAPING.some((flag) => flags[flag] !== undefined);
  const cases = opsOf(flags).flatMap((op) =>
    isShaped || (BASIC_OPS.includes(op) && !flags.typed)
      ? combinations(flags, op, shapes ?? standardShapes(op, flags, onCpu), dtypes, patterns)
      : suiteFor(onCpu).filter((given) => given.op === op && isChosen(flags, given)),
  );
  const fitting = cases.filter((given) => shapes || !exceedsWidth(given));
  return checked(fitting.length > 0 ? fitting : cases);
}

/** `input` is the user's own data, for every case. */
export function casesOf(flags: Flags, onCpu: boolean): { cases: Case[]; input?: Tensor } {
  const shaping = SHAPING.find((flag) => flags[flag] !== undefined);
  if (flags.suite || flags.match || flags.headlines || (!shaping && flags.op === undefined)) {
    if (shaping)
      throw new Error(
        `--${shaping} can't go with --suite, --match or --headlines, whose jobs are fixed`,
      );
    // The resident headlines have their peer only on a GPU.
    const wanted = { ...flags, ...(flags.headlines && onCpu && { typed: true }) };
    const cases = suiteFor(onCpu).filter((given) => isChosen(wanted, given));
    return { cases: cases.length > 0 ? cases : checked(cases) };
  }
  if (flags.ragged && !opsOf(flags).includes('argsort'))
    throw new Error('--ragged needs --op argsort');
  if (flags.input === undefined) return { cases: ownCases(flags, onCpu) };

  const clash = (['dtype', 'shape', 'data'] as const).find((flag) => flags[flag] !== undefined);
  if (clash) throw new Error(`--${clash} can't go with --input, which brings its own`);
  const { dtype, shape: sizes, data } = readNpy(flags.input);
  const [shape, name] = [shapeOf(sizes, flags.input), basename(flags.input)];
  const cases = opsOf(flags).flatMap((op) => combinations(flags, op, [shape], [dtype], [name]));
  return { cases: checked(cases), input: new Tensor(data, [shape.rows, shape.width], dtype) };
}
