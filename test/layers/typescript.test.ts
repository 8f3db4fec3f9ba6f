// oxlint holds lib/ to its layers. This plants every import between two layers in a scratch folder,
// and checks that it refuses exactly those that docs/architecture.md forbids.
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, posix } from 'node:path';

import { expect, onTestFinished, test } from 'vitest';

import { root, runNode } from '../support/child.js';
import { LAYERS, mayUse } from './layers.js';

const OWN = LAYERS.filter((path) => path.startsWith('lib/'));

/** The files in which oxlint finds a fault of `rule`. */
function refused(files, rule) {
  const folder = mkdtempSync(join(tmpdir(), 'hipsort-layers-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  copyFileSync(join(root, '.oxlintrc.json'), join(folder, '.oxlintrc.json'));
  for (const [file, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, file)), { recursive: true });
    writeFileSync(join(folder, file), text);
  }
  const { stdout } = runNode(
    [join(root, 'node_modules/oxlint/bin/oxlint'), '--format', 'json'],
    {},
    folder,
  );
  const faults = JSON.parse(stdout).diagnostics.filter(({ code }) => code.includes(rule));
  return new Set(faults.map(({ filename }) => filename.replaceAll('\\', '/')));
}

test('every folder of lib/ is a layer', () => {
  const folders = readdirSync(join(root, 'lib')).filter((name) => !name.includes('.'));
  expect(OWN).toEqual(expect.arrayContaining(folders.map((name) => `lib/${name}/`)));
});

test.for([
  ['an import', (path) => `export { x } from '${path}';`],
  ['an import of a type', (path) => `import type { X } from '${path}';\nexport type Y = X[];`],
  ['a late import', (path) => `export const x = import('${path}');`],
])('%s from a layer that is not below is refused', ([, importing]) => {
  const [files, forbidden] = [{}, []];
  for (const user of OWN) {
    for (const used of [...OWN, 'bench/', 'test/']) {
      const file = `${user}uses-${used.replaceAll('/', '-')}.ts`;
      files[file] = importing(posix.relative(user, `${used}x.js`).replace(/^\w/, './$&'));
      if (!mayUse(user, used)) forbidden.push(file);
    }
  }
  expect(refused(files, 'no-restricted-imports')).toEqual(new Set(forbidden));
});

test('a reference may name the types of an operation, but not call it', () => {
  const files = {
    'lib/verify/reference/a.ts': "import type { X } from '../../ops/x.js';\nexport type Y = X[];",
    'lib/verify/reference/b.ts': "export { x } from '../../ops/x.js';",
  };
  expect(refused(files, 'no-restricted-imports')).toEqual(new Set(['lib/verify/reference/b.ts']));
});

test('a circle of imports is refused, even of types', () => {
  const files = {
    'lib/ops/a.ts': "import type { B } from './b.js';\nexport type A = B[];",
    'lib/ops/b.ts': "import type { A } from './a.js';\nexport type B = { a: A };",
  };
  expect(refused(files, 'no-cycle')).toEqual(new Set(Object.keys(files)));
});
