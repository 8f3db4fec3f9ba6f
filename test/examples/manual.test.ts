// The TypeScript in the manual compiles strictly, and runs.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { expect, test } from 'vitest';

import { root, runModule, runNode } from '../support/child.js';

test("the README's and the docs' examples", () => {
  const folder = join(root, 'build/manual');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const pages = [
    'README.md',
    ...readdirSync(join(root, 'docs'))
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  // A block with no import is a fragment.
  const examples = pages.flatMap(
    (page) => readFileSync(join(root, page), 'utf8').match(/(?<=```ts\n)import [^`]*/g) ?? [],
  );
  expect(examples.length).toBeGreaterThan(3);
  examples.forEach((code, i) => writeFileSync(join(folder, `${i}.ts`), code));
  const compilerOptions = {
    rootDir: '.',
    outDir: '.',
    noUnusedLocals: false,
    declaration: false,
    declarationDir: null,
  };
  const files = examples.map((_, i) => `${i}.ts`);
  writeFileSync(
    join(folder, 'tsconfig.json'),
    JSON.stringify({ extends: '../../tsconfig.json', compilerOptions, include: [], files }),
  );
  expect(runNode(['node_modules/typescript/bin/tsc', '--project', folder])).toMatchObject({
    status: 0,
    stdout: '',
  });
  for (const i of examples.keys())
    expect(runNode([join(folder, `${i}.js`)])).toMatchObject({ status: 0, stderr: '' });
});

test('the tour checks its own results', () => {
  expect(runNode(['build/examples/tour.js'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/flights/i),
  });
});

test('the public API is the listed one, and has TSDoc', () => {
  expect(runNode(['scripts/api.js', '--check'])).toMatchObject({ status: 0, stderr: '' });
});

test("the public API still satisfies version 0.1.0's declarations", () => {
  const run = runNode(['node_modules/typescript/bin/tsc', '--project', 'test/release']);
  expect(run).toMatchObject({ status: 0, stdout: '' });
});

test('importing the package loads no addon, and so starts no runtime and no thread', () => {
  const { stdout } = runModule(`
    const loaded = () => process.report.getReport().sharedObjects.some((file) => file.endsWith('.node'));
    console.log(loaded(), hipsort.sort(new Int8Array(1)).length, loaded());`);
  expect(stdout).toBe('false 1 true');
});
