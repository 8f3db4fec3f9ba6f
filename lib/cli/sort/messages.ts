// The library's errors name its options and keys as JavaScript has them. The commands name their flags.
import type { SortKey } from '../../tables/index.js';

const WORDINGS: [RegExp, string][] = [
  [/^by\[\d+\]\.dictionary is 'codes'/, '--by has :codes'],
  [/^by\[\d+\] is/, '--by has'],
  [/^by\[\d+\]/, '--by'],
  [/^files\[\d+\]/, 'each input'],
  [/^rowGroupRows /, '--row-group-rows '],
  [/^lockMs /, '--lock-ms '],
  [/^spillDirectory |(?<=its own )spillDirectory$/, '--spill-dir '],
  [/^(columns|device|format|limit|out|overwrite|parts|queue|redis) (?=has|must|needs)/, '--$1 '],
  [/(?<=^with |needs )redis\b/, '--redis'],
  [/ \(memoryBytes\)/, ''],
  [/\{ column: \['address', 'city'\] \}$/, 'address/city'],
  [/give a position, such as \d+ or \d+$/, 'rename one of them'],
];

/** For a key that wasn't found, what its writer may have meant. */
function hintFor(key: SortKey | undefined): string {
  const column = typeof key === 'object' ? key.column : key;
  if (Array.isArray(column))
    return `. If the slash is part of a name, write '${column.join('\\/')}'`;
  if (typeof column === 'string' && column.includes('.'))
    return `. For a struct's field, write ${column.replaceAll('.', '/')}`;
  return '';
}

export function inFlags(error: unknown, by: SortKey[] = []): unknown {
  if (!(error instanceof Error)) return error;
  const missing = /^by\[(\d+)\] (?:leads into|is .*the table has no column)/.exec(error.message);
  const text = WORDINGS.reduce((own, [from, to]) => own.replace(from, to), error.message);
  return new Error(text.trimEnd() + (missing ? hintFor(by[Number(missing[1])]) : ''), {
    cause: error,
  });
}
