import { describe, expect, test } from 'vitest';

import { backendStatus, listDevices, openDevice } from '../../lib/index.js';
import { runModule } from '../support/child.js';

const NO_GPUS = {
  CUDA_VISIBLE_DEVICES: '-1',
  ROCR_VISIBLE_DEVICES: '-1',
  HIP_VISIBLE_DEVICES: '-1',
};

test('the list, the statuses and openDevice agree', () => {
  const listed = listDevices();
  expect(listed.at(-1)).toMatchObject({ id: 'cpu', backend: 'cpu' });
  for (const info of listed) {
    expect(openDevice(info.id)).toMatchObject(info);
    expect(openDevice(info.id)).toBe(openDevice(info.id));
  }
  expect(backendStatus().map(({ backend }) => backend)).toEqual(['hip', 'cuda', 'cpu']);
  for (const { backend, available, reason } of backendStatus()) {
    expect(available).toBe(listed.some((info) => info.backend === backend));
    expect(Boolean(reason)).toBe(!available);
  }
});

describe('with no GPU to be had', () => {
  const attempt = (request, HIPSORT_DEVICE = '') =>
    runModule(
      `try { console.log(hipsort.openDevice(${request}).id); }
       catch (error) { console.log(error.code, error.message); }`,
      { ...NO_GPUS, HIPSORT_DEVICE },
    ).stdout;

  test.for(['hip', 'cuda', 'gpu', 'hip:0', 'cuda:7'])('%s is never replaced by the CPU', (id) => {
    const refusal =
      /^ERR_DEVICE_UNAVAILABLE .*(not built|not on this system|no runtime|no GPU|no permission|hidden)/;
    expect(attempt(`'${id}'`)).toMatch(refusal);
    expect(attempt('', id)).toMatch(refusal);
  });

  test('auto settles for the CPU, and a misspelt variable is named', () => {
    expect(attempt('')).toBe('cpu');
    expect(attempt('', 'cdua')).toMatch(/^ERR_INVALID_ARG_VALUE HIPSORT_DEVICE/);
  });

  test('auto warns once when the machine has a GPU', () => {
    const { stdout, stderr } = runModule(
      `import fs from 'node:fs';
       import { syncBuiltinESMExports } from 'node:module';
       const { existsSync } = fs;
       fs.existsSync = (path) => path === '/dev/nvidiactl' || existsSync(path);
       syncBuiltinESMExports();
       console.log(hipsort.openDevice().id, hipsort.openDevice().id);`,
      { ...NO_GPUS, HIPSORT_DEVICE: '' },
    );
    expect(stdout).toBe('cpu cpu');
    expect(stderr.match(/HIPSORT_GPU_UNUSED.*cuda: /g)).toHaveLength(1);
  });
});
