// Reads the flags of `hipsort sort` and `hipsort worker`.
import type * as Tables from '../../tables/index.js';
import { missingPeer } from '../../runtime/peer.js';

export const SHARED_FLAGS = {
  device: { type: 'string' },
  memory: { type: 'string' },
  'spill-dir': { type: 'string' },
  redis: { type: 'string' },
  queue: { type: 'string' },
  quiet: { type: 'boolean', short: 'q' },
  help: { type: 'boolean', short: 'h' },
} as const;

const MODIFIERS = new Map<string, object>([
  ['asc', { descending: false }],
  ['desc', { descending: true }],
  ['nulls-first', { nulls: 'first' }],
  ['nulls-last', { nulls: 'last' }],
  ['nan-first', { nan: 'first' }],
  ['nan-last', { nan: 'last' }],
  ['codes', { dictionary: 'codes' }],
  ['values', { dictionary: 'values' }],
]);

/** Loaded late, so that the other commands, and --help, need no apache-arrow. */
export async function loadTables(command: string): Promise<typeof Tables> {
  await import('apache-arrow').catch(missingPeer(`hipsort ${command}`, 'apache-arrow'));
  return import('../../tables/index.js');
}

/** Splits at a character, except behind a backslash. */
function splitAt(text: string, separator: ',' | ':' | '/'): string[] {
  const parts = [''];
  for (const piece of text.match(/\\?./gs) ?? []) {
    if (piece === separator) parts.push('');
    else parts[parts.length - 1] += piece;
  }
  return parts;
}

const unescaped = (text: string): string => text.replaceAll(/\\(.)/gs, '$1');

function keyFrom(text: string): Tables.SortKey {
  const [name, ...modifiers] = splitAt(text, ':');
  const path = splitAt(name!, '/').map(unescaped);
  const settings = modifiers.map((modifier) => {
    const setting = MODIFIERS.get(modifier.toLowerCase());
    if (setting) return setting;
    const known = [...MODIFIERS.keys()].join(', ');
    throw new Error(
      `--by has '${modifier}' behind a colon, but takes ${known}; write a colon in a name as \\:`,
    );
  });
  return Object.assign(
    { column: path.length > 1 ? path : path[0]! },
    ...settings,
  ) as Tables.SortKey;
}

export function keysFrom(flags: string[]): Tables.SortKey[] {
  return flags.flatMap((flag) => splitAt(flag, ',')).map(keyFrom);
}

export function namesFrom(flags: string[] | undefined): string[] | undefined {
  return flags?.flatMap((flag) => splitAt(flag, ',')).map(unescaped);
}

export function countFrom(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text)) return Number(text);
  throw new Error(`${flag} takes a whole number, but got '${text}'`);
}

/** K, M, G and T are powers of 1024, as in sort -S, and KB to TB powers of 1000. */
function bytesFrom(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const [, number, unit = '', suffix = ''] =
    /^(\d+(?:\.\d+)?) ?([KMGT]?)(I?B)?$/.exec(text.toUpperCase()) ?? [];
  const bytes = Number(number) * (suffix === 'B' ? 1000 : 1024) ** ' KMGT'.indexOf(unit);
  // A bare 512 surely means more than bytes.
  if (bytes >= 2 ** 14) return bytes;
  throw new Error(`--memory takes a size of at least 16K, such as 512M or 4G, but got '${text}'`);
}

export function sharedOptions(
  flags: Partial<Record<'device' | 'memory' | 'spill-dir' | 'queue', string>>,
): Tables.SpillOptions & { queue: string | undefined } {
  return {
    device: flags.device,
    memoryBytes: bytesFrom(flags.memory),
    spillDirectory: flags['spill-dir'],
    queue: flags.queue,
  };
}
