// Loads the HIP addon in HIPSORT_BACKENDS_DIR on a machine without a GPU. HIPSORT_AMD_VERSIONS
// gives what it was built against and what it should find, as in "6.4 6.3" or "7.2 none".
import { describe, expect, test } from 'vitest';

import { backendStatus, openDevice } from '../../lib/index.js';

const [built, runtime] = process.env.HIPSORT_AMD_VERSIONS?.split(' ') ?? [];

describe.skipIf(!built)(`an addon for ROCm ${built} with runtime ${runtime}`, () => {
  const reason =
    runtime === 'none'
      ? /no runtime: .*libamdhip64\.so.*Install ROCm/
      : /no GPU: the HIP runtime loaded, and answered hipErrorNoDevice.*\/dev\/kfd/;

  test('says why it has no device', () => {
    expect(backendStatus()[0]).toEqual({
      backend: 'hip',
      available: false,
      reason: expect.stringMatching(reason),
      ...(runtime !== 'none' && {
        versions: { built, runtime, cub: expect.stringMatching(/^\d\.\d$/) },
      }),
    });
  });

  test('is not replaced by the CPU', () => {
    expect(() => openDevice('hip')).toThrow(reason);
  });
});
