// Builds the GPU kernels for the host, and runs a command with the simulator as device hip:0, under
// AddressSanitizer and UBSan. It needs g++ on x86-64, and `npm run build` first.
//
//   node scripts/simulate.js -- npx vitest run test/ops/algorithms.test.ts -t treeSelect
//   node scripts/simulate.js --lanes 32 --units 132 --seed 7 -- node my-script.js
//
// --lanes is 32 or 64. Few --units (compute units) make small inputs count as a busy device. --seed
// shuffles lanes and blocks another way. Tests skip cases above --max-elements.
import { execFileSync, spawnSync } from 'node:child_process';
import { parseArgs } from 'node:util';

import { buildApart } from './build-apart.js';

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    lanes: { type: 'string', default: '64' },
    units: { type: 'string', default: '4' },
    seed: { type: 'string', default: '1' },
    'max-elements': { type: 'string', default: '160000' },
  },
});

const backends = buildApart('simulator', 'simulator');
const [command, ...args] = positionals;
if (command !== undefined) {
  const sanitizer = execFileSync('g++', ['-print-file-name=libasan.so'], { encoding: 'utf8' });
  const env = {
    ...process.env,
    LD_PRELOAD: sanitizer.trim(),
    ASAN_OPTIONS: 'detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=32',
    UBSAN_OPTIONS: 'print_stacktrace=1',
    HIPSORT_BACKENDS_DIR: backends,
    HIPSORT_DEVICE: 'hip',
    // The simulated ROCm 7.2 would otherwise get no captures to check.
    HIPSORT_GRAPHS: 'runtime',
    HIPSORT_SIMULATOR_LANES: values.lanes,
    HIPSORT_SIMULATOR_UNITS: values.units,
    HIPSORT_SIMULATOR_SEED: values.seed,
    HIPSORT_TEST_MAX_ELEMENTS: values['max-elements'],
  };
  const result = spawnSync(command, args, { env, stdio: 'inherit' });
  if (result.error) throw result.error;
  process.exitCode = result.status ?? 1;
}
