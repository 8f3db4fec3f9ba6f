// Joins what tsc wrote into a few files, since Node takes about a millisecond to load each.
import { basename } from 'node:path';

import { defineConfig } from 'rolldown';

import manifest from './package.json' with { type: 'json' };

const PUBLIC = Object.values(manifest.exports).flatMap(
  (entry) => /^\.\/dist\/(.*)\.js$/.exec(entry.default)?.[1] ?? [],
);
const PACKAGES = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
// Loaded by path: by the doctor, the benchmark and the build script.
const INTERNAL = [
  'tables/files/parquet/thread/main',
  'cli/doctor/child',
  'cli/bench/javascript-child',
  'runtime/addon',
  'runtime/hardware',
];

// Node 20 and 22 define these in their main realm only, and Jest 29 runs tests in another.
const DISPOSE_SYMBOLS = `Symbol.dispose ??= Symbol.for('nodejs.dispose');
Symbol.asyncDispose ??= Symbol.for('nodejs.asyncDispose');`;

const TRACED_ADDONS = `// Never called. Turbopack's file tracer deploys a folder only if it is named in this way.
import { join as joinForTracer } from 'node:path';
() => joinForTracer(__dirname, '../../backends');
// The loader requires this at run time, out of sight of bundlers and tracers.
() => import('node-gyp-build/node-gyp-build.js');`;

function bundle(entries, format, extension, output) {
  return {
    input: Object.fromEntries(entries.map((name) => [name, `build/lib/${name}.js`])),
    platform: 'node',
    external: (id) => PACKAGES.some((name) => id === name || id.startsWith(`${name}/`)),
    output: {
      dir: 'dist',
      format,
      entryFileNames: `[name].${extension}`,
      chunkFileNames: `[name].${extension}`,
      codeSplitting: {
        groups: [
          { name: 'runtime/library', test: /build\/lib\/(?!adapters\/|cli\/|tables\/|verify\/)/ },
        ],
      },
      intro: ({ name }) => (name === 'runtime/library' ? DISPOSE_SYMBOLS : ''),
      ...output,
    },
  };
}

export default defineConfig([
  bundle([...PUBLIC, 'cli/main', ...INTERNAL], 'esm', 'js', {
    postFooter: ({ name }) => (name === 'runtime/library' ? TRACED_ADDONS : ''),
  }),
  // For loaders that can't require() ESM, such as Jest's. Node can, and takes the ESM either way,
  // so that a program has one copy of each class.
  bundle(PUBLIC, 'cjs', 'cjs', {
    dynamicImportInCjs: false,
    postFooter: ({ isEntry, name }) =>
      isEntry
        ? `// A file tracer may pick this file where Node will pick the other, so it must deploy both.
() => require.resolve('./${basename(name)}.js');`
        : '',
  }),
]);
