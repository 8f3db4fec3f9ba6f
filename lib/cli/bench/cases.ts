// From the flags to the cases to run.
import { basename } from 'node:path';

import type { DType } from '../../common/dtype.js';
import { OPERATIONS } from '../../verify/index.js';
import { lengthOf, Tensor } from '../../verify/inputs.js';
import { DTYPES, PATTERNS } from '../../verify/patterns.js';
import { choices, count, type Flags } from './flags.js';
import { readNpy } from './npy.js';
import { nameOf, type Case } from './report.js';

const MOST_ELEMENTS = 2 ** 31 - 1;
/** One request's logits, a batch of them, and many narrow rows. */
const USUAL_SHAPES = '151936,64x151936,4096x1024';
/** The flags that describe a case of the user's own. */
export const SHAPING = ['dtype', 'shape', 'k', 'unsorted', 'ragged', 'data', 'input'] as const;

/** What `--op` takes. */
export const OPS = [...OPERATIONS.keys(), 'upload'];

type Size = Pick<Case, 'rows' | 'width'>;

/** What to measure. `input` is the user's own array, for every case. */
export interface CaseSelection {
  cases: Case[];
  input?: Tensor;
}

function sizeOf(sizes: readonly number[], source: string): Size {
  const length = lengthOf(sizes);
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

/** Whether `--op`, `--typed` and `--match` keep a case. */
export function isChosen(flags: Flags, given: Case, ops: readonly string[] = OPS): boolean {
  if (flags.op !== undefined && !choices('op', flags.op, ops).includes(given.op)) return false;
  if (flags.typed && !given.typed) return false;
  return flags.match?.some((text) => nameOf(given).includes(text)) ?? true;
}

function ksOf(flags: Flags, op: string, width: number): Case['k'][] {
  const usual = OPERATIONS.get(op)?.bench.k;
  if (usual === undefined) return [null];
  const onlySamples = opsOf(flags).every((name) => name === 'sample' || name === 'next');
  const listed = flags.k
    ?.split(',')
    .map((text) => (text === '0' && onlySamples ? null : count('k', text)));
  return listed ?? [Math.min(usual, width)];
}

/** Every combination, with those that share an input side by side. */
function combinations(flags: Flags, sizes: Size[], dtypes: DType[], patterns: string[]): Case[] {
  for (const op of opsOf(flags)) {
    const allowed = OPERATIONS.get(op)?.bench.dtypes ?? DTYPES;
    const refused = dtypes.find((dtype) => !allowed.includes(dtype));
    if (refused) throw new Error(`--op ${op} takes ${allowed.join(', ')}, but got ${refused}`);
  }
  const inputs = sizes.flatMap((size) =>
    dtypes.flatMap((dtype) => patterns.map((data) => ({ dtype, ...size, data }))),
  );
  const cases = inputs.flatMap((input) =>
    opsOf(flags).flatMap((op) =>
      ksOf(flags, op, input.width).map((k): Case => ({
        op,
        ...input,
        k,
        sorted: op !== 'topk' || !flags.unsorted,
        ...(op === 'argsort' && flags.ragged && { ragged: true }),
        ...(flags.typed && { typed: true }),
      })),
    ),
  );
  const tooNarrow = cases.filter(({ op, k, width }) => /^(topk|sample)$/.test(op) && k! > width);
  // The user didn't choose the usual shapes, so those that are too narrow are only left out.
  if (tooNarrow[0] && (flags.shape || flags.input || tooNarrow.length === cases.length)) {
    throw new Error(`--k ${tooNarrow[0].k} is more than the width, ${tooNarrow[0].width}`);
  }
  const chosen = cases.filter((given) => !tooNarrow.includes(given) && isChosen(flags, given));
  return [...new Map(chosen.map((given) => [nameOf(given), given])).values()];
}

export function casesOf(flags: Flags): CaseSelection {
  if (flags.ragged && !opsOf(flags).includes('argsort')) {
    throw new Error('--ragged needs --op argsort');
  }
  if (flags.input === undefined) {
    const { shape = USUAL_SHAPES, dtype = 'float32', data = 'normal' } = flags;
    const sizes = shape.split(',').map((text) =>
      sizeOf(
        text.split(/[x×]/).map((size) => count('shape', size, 'ROWSxWIDTH or WIDTH, each')),
        '--shape',
      ),
    );
    const patterns = data === 'all' ? PATTERNS : choices('data', data, PATTERNS);
    return { cases: combinations(flags, sizes, choices('dtype', dtype, DTYPES), patterns) };
  }
  const clash = (['dtype', 'shape', 'data'] as const).find((flag) => flags[flag] !== undefined);
  if (clash) throw new Error(`--${clash} can't go with --input, which brings its own`);
  const { dtype, shape, data } = readNpy(flags.input);
  const size = sizeOf(shape, flags.input);
  return {
    cases: combinations(flags, [size], [dtype], [basename(flags.input)]),
    input: new Tensor(data, [size.rows, size.width], dtype),
  };
}
