// Each kind of run is a project: `vitest run --project NAME`. The wide ones list what they leave
// out, so a new test file runs in the simulator and under the sanitizers unless it is named here.
import { defineConfig } from 'vitest/config';

const ALL = ['test/**/*.test.ts'];
const PACKAGING = ['test/packaging/**/*.test.ts'];
const SIMULATOR = ['test/simulator/**/*.test.ts'];
// These read a HIP build, or a ROCm installation.
const AMD = ['test/amd/{build,installs,load,occupancy}.test.ts'];
// These plant faults in the simulator, or check which kernels it has run.
const SIMULATOR_CHECKS = ['test/simulator/{broken,controls,coverage,planted,tuned}.test.ts'];

// These check sources, scripts and other programs, or choose a device of their own.
const NOT_ON_EACH_DEVICE = [
  ...PACKAGING,
  'test/{amd,bench,cpu,layers,verify}/**',
  'test/adapters/transformers*',
  'test/**/*neighbours*',
  'test/cli/{cli,doctor,known-faults}*',
  'test/examples/{manual,openai-server,torch-logits}*',
  'test/runtime/open*',
  'test/sampling/llama-cpp*',
  'test/tables/{distributed,external,files}/**',
];
// Recording a graph changes nothing for these.
const NOT_RECORDED = [
  'test/{out-of-core,tables}/**',
  'test/cli/bench*',
  'test/ops/{errors,half,junk}*',
  'test/runtime/{exit,workers}*',
  'test/simulator/{changing-memory,faults,rocm,waits}*',
];

const project = (name, include, exclude = [], settings = {}) => ({
  extends: true,
  test: { name, include, exclude: ['**/node_modules/**', ...exclude], ...settings },
});
const simulated = (name, exclude) =>
  project(name, ALL, [...NOT_ON_EACH_DEVICE, ...SIMULATOR_CHECKS, ...exclude], {
    setupFiles: ['test/simulator/setup.ts'],
  });

export default defineConfig({
  test: {
    projects: [
      project('suite', ALL, [...PACKAGING, ...SIMULATOR, ...AMD]),
      project('newest-node', ALL, [...PACKAGING, ...SIMULATOR, 'test/amd/**', 'test/cpu/levels*']),
      project('wine', ALL, [...PACKAGING, ...SIMULATOR, ...AMD, 'test/cpu/levels*']),
      project('address', ALL, [
        ...NOT_ON_EACH_DEVICE,
        ...SIMULATOR,
        'test/cli/bench*',
        'test/out-of-core/merge-topk*',
      ]),
      simulated('simulator', []),
      simulated('simulator-recorded', NOT_RECORDED),
      project('simulator-checks', SIMULATOR_CHECKS),
      project('amd', AMD),
      project('packaging', PACKAGING),
    ],
    // What runs without --project. scripts/simulate.js sets this variable.
    project: process.env.HIPSORT_SIMULATOR_LANES ? 'simulator' : 'suite',
    testTimeout: 300_000,
    maxWorkers: '100%',
    // Tests of lifetimes call the garbage collector.
    execArgv: ['--expose-gc'],
  },
});
