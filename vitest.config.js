import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    setupFiles: process.env.HIPSORT_SIMULATOR_LOG ? ['test/simulator/setup.ts'] : [],
    testTimeout: 300_000,
    maxWorkers: '100%',
    // Tests of lifetimes call the garbage collector.
    execArgv: ['--expose-gc'],
  },
});
