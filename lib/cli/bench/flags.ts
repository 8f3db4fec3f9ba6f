// The benchmark's command line.
import type { parseArgs } from 'node:util';

import { OPERATIONS } from '../../verify/index.js';
import { DTYPES, PATTERNS } from '../../verify/patterns.js';

/** Wrapped under the flags' descriptions. */
function listed(names: readonly string[]): string {
  return names
    .join(', ')
    .replace(/(.{1,78}(?:,|$)) ?/g, `$1\n${' '.repeat(20)}`)
    .trimEnd();
}

export const FLAGS_HELP = `A list is separated by commas, or repeats its flag.

  --device ID       auto (the default), gpu, hip, cuda, cpu, or an id such as hip:1
  --op LIST         ${listed([...OPERATIONS.keys(), 'upload'])}
  --match TEXT      only the cases whose names hold this text; it may be repeated
  --dtype LIST      ${listed(DTYPES)}
  --shape LIST      ROWSxWIDTH, or WIDTH for one row, such as 64x151936
  --k LIST          for the operations that take one; in sampling, 0 is top-p alone
  --ragged          argsort in segments of Zipf-distributed lengths
  --unsorted        top-k with sorted: false
  --data LIST       ${listed([...PATTERNS, 'or all'])}
  --input FILE.npy  your own array, instead of --dtype, --shape and --data
  --typed           calls on typed arrays, which run on the CPU, instead of resident ones
  --runs N          timed runs a case (15)
  --threads N       the CPU's threads, for hipsort and its peers
  --peers LIST      torch, deviceTopK, javascript, or none (each that is installed)
  --json FILE       write the figures; - is standard output
  --svg FILE        draw them
  --from FILE       take them from an earlier --json, and measure nothing; it may be repeated
  --compare FILE    show what changed, beyond noise, since an earlier --json
  --fail-above N    with --compare, exit with 1 if a case is beyond noise and over N times slower
  --sweep           on a GPU, look for shapes where the planner chooses badly or the cost jumps`;

const TEXT = { type: 'string' } as const;
const LIST = { type: 'string', multiple: true } as const;
const SWITCH = { type: 'boolean' } as const;
// prettier-ignore
export const OPTIONS = {
  device: TEXT, op: LIST, match: LIST, dtype: LIST, shape: LIST, k: LIST, unsorted: SWITCH,
  ragged: SWITCH, data: LIST, input: TEXT, typed: SWITCH, runs: TEXT, threads: TEXT, peers: LIST, json: TEXT,
  svg: TEXT, from: LIST, compare: TEXT, 'fail-above': TEXT, sweep: SWITCH,
  help: { ...SWITCH, short: 'h' },
};

export type Flags = ReturnType<typeof joinLists>;

/** A repeated list becomes one. */
export function joinLists(
  values: ReturnType<typeof parseArgs<{ options: typeof OPTIONS }>>['values'],
) {
  const [op, dtype, shape, k, data, peers] = [
    values.op,
    values.dtype,
    values.shape,
    values.k,
    values.data,
    values.peers,
  ].map((lists) => lists?.join());
  const grouped = [...(values.shape ?? []), ...(values.k ?? [])].filter((list) =>
    GROUPED.test(list),
  );
  return { ...values, op, dtype, shape, k, data, peers, grouped };
}

/** A number with its thousands set off, as the benchmark prints them. */
const GROUPED = /(?<!\d)\d{1,3}(,\d{3})+(?!\d)/;

export function notesOn({ grouped }: Flags): string[] {
  return grouped.map((list) => {
    const one = list.replace(/\s|,(?=\d{3}(?!\d))/g, '');
    return `Note: commas make ${JSON.stringify(list)} a list. If they set off thousands, write ${JSON.stringify(one)}.`;
  });
}

export function choices<T extends string>(flag: string, list: string, known: readonly T[]): T[] {
  const chosen = list.split(',').map((item) => {
    const found = known.find((name) => name === item.trim());
    if (!found) throw new Error(`--${flag} takes ${known.join(', ')}, but got '${item}'`);
    return found;
  });
  return [...new Set(chosen)];
}

export function count(flag: string, text: string, wanted = 'whole numbers'): number {
  if (!/^\s*[1-9]\d{0,14}\s*$/.test(text)) {
    throw new Error(`--${flag} takes ${wanted} from 1 up, but got '${text}'`);
  }
  return Number(text);
}

/** The ratio of `--fail-above`. */
export function limitOf({ compare, 'fail-above': text }: Flags): number | undefined {
  if (text === undefined) return undefined;
  if (compare === undefined) throw new Error('--fail-above needs --compare');
  if (Number(text) >= 1) return Number(text);
  throw new Error(`--fail-above takes a ratio from 1 up, such as 1.2, but got '${text}'`);
}
