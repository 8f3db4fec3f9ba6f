// Loads the HIP addon in HIPSORT_BACKENDS_DIR on a machine without a GPU. HIPSORT_AMD_VERSIONS
// gives what it was built against and what it should find, as in "6.4 6.3" or "7.2 none".
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { backendStatus, openDevice } from '../../lib/index.js';
import { runNode } from '../support/child.js';
import { folderOf } from './support/scratch.js';

const [built, runtime] = process.env.HIPSORT_AMD_VERSIONS?.split(' ') ?? [];

describe.skipIf(!built)(`an addon for ROCm ${built} with runtime ${runtime}`, () => {
  const reason =
    runtime === 'none'
      ? /no runtime: .*libamdhip64\.so.*Install ROCm/
      : /no GPU: the HIP runtime loaded, and answered hipErrorNoDevice.*\/dev\/kfd/;

  test('says why it has no device', () => {
    const [hip] = backendStatus();
    expect(hip).toMatchObject({ backend: 'hip', available: false });
    expect(hip?.reason).toMatch(reason);
  });

  test.skipIf(runtime === 'none')('names both versions', () => {
    expect(backendStatus()[0]?.versions).toMatchObject({ built, runtime });
  });

  test.skipIf(runtime === 'none').for([
    ['', 0],
    ['process.exit(3)', 3],
  ])('a worker loads it, the main thread calls it, and `%s` ends cleanly', ([ending, status]) => {
    const caller = join(folderOf({}), 'caller.node');
    const source = join(import.meta.dirname, 'planted/calls_runtime.cpp');
    execFileSync('c++', ['-shared', '-fPIC', source, '-o', caller]);
    const script = `const { Worker } = require('node:worker_threads');
      new Worker("require('hipsort').listDevices()", { eval: true }).on('exit', () => {
        require('hipsort').listDevices();
        require('${caller}');
        ${ending}
      });`;
    expect(runNode(['-e', script])).toEqual({ status, stdout: 'called', stderr: '' });
  });

  test('is not replaced by the CPU', () => {
    expect(() => openDevice('hip')).toThrow(reason);
  });
});
