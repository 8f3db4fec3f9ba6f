// The manual's examples compile strictly, run, and print what their comments say. Its links lead somewhere.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { beforeAll, describe, expect, test } from 'vitest';

import { root, runModule, runNode } from '../support/child.js';

const read = (page) => readFileSync(join(root, page), 'utf8');
const pages = ['.', 'docs'].flatMap((folder) =>
  readdirSync(join(root, folder))
    .filter((name) => name.endsWith('.md'))
    .map((name) => join(folder, name)),
);

describe("the manual's examples", () => {
  const folder = join(root, 'build/manual');
  // A comment after `console.log(…);` shows its output. The copy that runs marks that output.
  const SHOWN = /console\.log\((.*)\); \/\/ (.*)/g;
  const valuesIn = (output) => output.replaceAll(/\w+Array\(\d+\)/g, '').match(/[^\s,[\]]+/g);
  // A block with no import is a fragment.
  const examples = pages.flatMap((page) =>
    [...read(page).matchAll(/```(ts|js)\n(import .*?)```/gs)].map(([, language, code], i) => ({
      page,
      number: i + 1,
      language,
      code,
    })),
  );

  beforeAll(() => {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true });
    const files = examples.map(({ language }, i) => `${i}.${language}`);
    examples.forEach(({ code }, i) =>
      writeFileSync(join(folder, files[i]), code.replaceAll(SHOWN, "console.log('<<', $1, '>>');")),
    );
    const compilerOptions = {
      rootDir: '.',
      outDir: '.',
      noUnusedLocals: false,
      declaration: false,
      declarationDir: null,
    };
    const typed = files.filter((file) => file.endsWith('.ts'));
    writeFileSync(
      join(folder, 'tsconfig.json'),
      JSON.stringify({
        extends: '../../tsconfig.json',
        compilerOptions,
        include: [],
        files: typed,
      }),
    );
    const { status, stdout } = runNode(['node_modules/typescript/bin/tsc', '--project', folder]);
    if (status !== 0) throw new Error(stdout);
  }, 240_000);

  test.for(examples)('$page, example $number', (example) => {
    const run = runNode([join(folder, `${examples.indexOf(example)}.js`)]);
    expect(run).toMatchObject({ status: 0, stderr: '' });
    const printed = [...run.stdout.matchAll(/<<(.*?)>>/gs)].map(([, output]) => valuesIn(output));
    expect(printed).toEqual([...example.code.matchAll(SHOWN)].map((match) => valuesIn(match[2])));
  });
});

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  const headings = read(page).match(/(?<=^#+ ).*/gm);
  return headings.map((text) =>
    text
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

test.for(pages)('the links and paths in %s exist', (page) => {
  const links = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
  const broken = links.filter(([, path, anchor]) => {
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
  // Capitals stand for a name of the reader's choice. A changelog also names what is gone.
  const paths =
    read(page).match(
      /(?<=`)(?:lib|native|test|scripts|bench|examples|\.ci)\/[a-z\d_./-]+(?=[` ])/g,
    ) ?? [];
  expect(paths.filter((path) => page !== 'CHANGELOG.md' && !existsSync(join(root, path)))).toEqual(
    [],
  );
});

test('the tour checks its own results', () => {
  expect(runNode(['build/examples/tour.js'])).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/flights/i),
  });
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
