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
    const [hip] = backendStatus();
    expect(hip).toMatchObject({ backend: 'hip', available: false });
    expect(hip?.reason).toMatch(reason);
  });

  test.skipIf(runtime === 'none')('names both versions', () => {
    expect(backendStatus()[0]?.versions).toMatchObject({ built, runtime });
  });

  test('is not replaced by the CPU', () => {
    expect(() => openDevice('hip')).toThrow(reason);
  });
});
