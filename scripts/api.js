// Lists the public declarations of the build. With --check it fails unless docs/api.txt has exactly
// those, and every exported symbol has TSDoc. Without, it writes that file.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { root } from './run.js';

const LISTING = join(root, 'docs/api.txt');
const ENTRIES = ['index', 'adapters/arrow/index', 'adapters/transformers/index'];

/**
 * The compiler starts each statement of a declaration file in the first column.
 * @param {string} file
 */
function statementsOf(file) {
  return (
    readFileSync(file, 'utf8').match(/^(\/\*\*(?:(?!\*\/)[^])*\*\/\n)?[a-z].*(\n[ }>\]].*)*/gm) ??
    []
  );
}

/** @type {Set<string>} */
const declarations = new Set();
/** @type {Set<string>} */
const undocumented = new Set();
const seen = new Set();

/**
 * Adds a name of a file, and the types that it mentions. Without a name, it adds all the exports.
 * @param {string} file
 * @param {string | undefined} name
 * @param {boolean} exported
 */
function add(file, name, exported) {
  if (seen.has(`${file} ${name} ${exported}`)) return;
  seen.add(`${file} ${name} ${exported}`);
  const documented = new Set();
  for (const statement of statementsOf(file)) {
    const code = statement.replaceAll(/^ *\/\*\*[^]*?\*\/\n/gm, '');
    const [, kind, list, from] =
      /^(import|export) (?:type )?(\*|\{.*\})(?: from '(.*)\.js')?/.exec(code) ?? [];
    if (list) {
      if (!name && kind === 'import') continue;
      const source = from ? join(dirname(file), `${from}.d.ts`) : file;
      const names = list === '*' ? [name] : (list.match(/\b(?!type\b)\w+/g) ?? []);
      for (const listed of names.filter((one) => !name || one === name)) {
        if (existsSync(source)) add(source, listed, exported);
      }
      continue;
    }
    const own = /^(?:export )?(?:declare )?(?:abstract )?\w+ (\w+)/.exec(code)?.[1];
    if (name ? own !== name : !code.startsWith('export')) continue;
    if (code !== statement && statement.startsWith('/**')) documented.add(own);
    if (exported && !documented.has(own)) undocumented.add(`${own}`);
    declarations.add(
      code.replace(/^export (declare )?|^declare /, '').replaceAll(/^ +#private;\n/gm, ''),
    );
    if (exported) declarations.add(`export ${own}`);
    for (const type of code.match(/\b[A-Z]\w+/g) ?? []) add(file, type, false);
  }
}

for (const entry of ENTRIES) add(join(root, 'dist', `${entry}.d.ts`), undefined, true);
const listing = `${[...declarations].toSorted().join('\n')}\n`;

if (!process.argv.includes('--check')) {
  writeFileSync(LISTING, listing);
} else if (listing !== readFileSync(LISTING, 'utf8')) {
  console.error(
    'The public API differs from docs/api.txt. Run `node scripts/api.js`, and read the',
  );
  console.error(
    'diff: lines may be added, but a program written against a release must keep working.',
  );
  process.exitCode = 1;
}
if (undocumented.size > 0) {
  console.error(`These have no TSDoc: ${[...undocumented].join(', ')}`);
  process.exitCode = 1;
}
