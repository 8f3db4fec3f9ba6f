// Joins what tsc wrote into a few files, since Node takes about a millisecond to load each.
import { defineConfig } from 'rolldown';

const PUBLIC = ['index', 'adapters/arrow/index', 'adapters/transformers/index', 'cli/main'];
// Loaded by path: by the doctor, the benchmark and the build script.
const INTERNAL = [
  'adapters/arrow/external/files/parquet/child',
  'cli/doctor/child',
  'cli/bench/javascript-child',
  'runtime/addon',
  'runtime/hardware',
];

export default defineConfig({
  input: Object.fromEntries([...PUBLIC, ...INTERNAL].map((name) => [name, `build/lib/${name}.js`])),
  platform: 'node',
  external: ['apache-arrow', 'bullmq', 'ioredis', 'parquet-wasm', 'lz4-napi', '@hpcc-js/wasm-zstd'],
  output: {
    dir: 'dist',
    chunkFileNames: '[name].js',
    codeSplitting: {
      groups: [{ name: 'runtime/library', test: /build\/lib\/(?!adapters\/|cli\/)/ }],
    },
  },
});
