// Lists the public declarations of the build, with API Extractor. With --check it fails unless
// docs/api.txt has exactly those, and every exported symbol has TSDoc. Without, it writes that file.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';

import manifest from '../package.json' with { type: 'json' };
import { root } from './run.js';

const LISTING = join(root, 'docs/api.txt');
const FOLDER = join(root, 'build/api');

/** The lines of code in API Extractor's report on all the entry points together. */
function report() {
  const entry = join(FOLDER, 'all.d.ts');
  const modules = Object.values(manifest.exports).flatMap((paths) =>
    typeof paths === 'string' ? [] : `export * from '../../${paths.default}';\n`,
  );
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(entry, modules.join(''));
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: join(root, 'package.json'),
    configObject: {
      projectFolder: root,
      mainEntryPointFilePath: entry,
      newlineKind: 'lf',
      compiler: { overrideTsconfig: { extends: './tsconfig.json', include: [], files: [entry] } },
      apiReport: {
        enabled: true,
        reportFolder: FOLDER,
        reportTempFolder: join(FOLDER, 'new'),
        includeForgottenExports: true,
      },
    },
  });
  Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => (message.handled = true),
  });
  return readFileSync(join(FOLDER, 'hipsort.api.md'), 'utf8').split(/^```.*\n/m)[1] ?? '';
}

/**
 * One comment serves all the overloads of a function.
 * @param {string} code
 */
function undocumented(code) {
  const exported = [...code.matchAll(/^\/\/ @public(.*)\nexport (?:abstract )?\w+ (\w+)/gm)];
  const documented = new Set(exported.filter(([, lack]) => !lack).map(([, , name]) => name));
  return [...new Set(exported.map(([, , name]) => name))].filter((name) => !documented.has(name));
}

/** API Extractor leaves these out. One gives arrays and streams their `device`, with no import circle. */
function augmentations() {
  const declarations = readFileSync(join(root, 'dist/runtime/device.d.ts'), 'utf8');
  return declarations.match(/^declare module .*?^}\n/gms)?.join('') ?? '';
}

const code = report();
const listing = (code + augmentations()).replaceAll(/^( *\/\/.*)?\n/gm, '');

if (!process.argv.includes('--check')) {
  writeFileSync(LISTING, listing);
} else if (listing !== readFileSync(LISTING, 'utf8')) {
  console.error(
    'The public API differs from docs/api.txt. Run `node scripts/api.js`, and read the diff.',
  );
  process.exitCode = 1;
}
if (undocumented(code).length > 0) {
  console.error(`These have no TSDoc: ${undocumented(code).join(', ')}`);
  process.exitCode = 1;
}
