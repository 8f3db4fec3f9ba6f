// The simulator passes each right program of planted/, and fails its wrong twin.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

import { describe, expect, test } from 'vitest';

import { simulated, simulatorBuild } from './simulated.js';

function run(name: string, version: 'right' | 'wrong', lanes: number): string {
  const { status, stderr } = spawnSync(join(simulatorBuild, 'planted'), [name, version], {
    encoding: 'utf8',
    env: { ...process.env, HIPSORT_SIMULATOR_LANES: String(lanes) },
  });
  return status === 0 ? 'passes' : stderr;
}

describe.skipIf(!simulated)('the simulator', () => {
  test('finds a 32-lane assumption, at 64 lanes only', () => {
    expect(run('lanes', 'right', 64)).toBe('passes');
    expect(run('lanes', 'wrong', 32)).toBe('passes');
    expect(run('lanes', 'wrong', 64)).toContain('wrong answer');
  });

  test.for([
    ['barrier', 'wrong answer'],
    ['uninitialised', 'wrong answer'],
    ['globalBounds', 'heap-buffer-overflow'],
    ['sharedBounds', 'heap-buffer-overflow'],
    ['divergence', 'others never reach'],
    ['threads', '1025 threads a block'],
    ['grid', '2^32 threads'],
    ['lds', '65537 bytes of LDS'],
    ['beginBit', 'begin_bit must be 0'],
    ['aliasing', 'buffers that overlap'],
    ['temporary', 'too little temporary storage'],
    ['staleError', 'wrong answer'],
    ['capturedSort', 'a segmented sort waits on the host'],
    ['capturedWait', 'hipStreamSynchronize waits on the host'],
    ['capturedAllocation', 'an allocation waits on the host'],
    ['capturedQuery', 'hipEventQuery waits on the host'],
    ['replayAfterFree', 'heap-use-after-free'],
    ['pastAllocation', 'use-after-poison'],
    ['hostPointer', 'wrong answer'],
    ['ownHandle', 'wrong answer'],
  ] as const)('answers the fault "%s" with "%s"', ([name, complaint]) => {
    for (const lanes of [32, 64]) {
      expect(run(name, 'right', lanes)).toBe('passes');
      expect(run(name, 'wrong', lanes)).toContain(complaint);
    }
  });
});
