// Jobs whose data starts and ends on the host. ../extras.ts times those that are no operation.
import type { Jobs } from '../job.js';
import { ours } from '../targets.js';

export const HOST_JOBS: Jobs = {
  sortLarge: [{ width: 2 ** 22 }],
  argsortLarge: [{ width: 2 ** 22 }],
  topkLarge: [{ width: 2 ** 24, k: 1000 }],
  mergeTopk: [
    {
      on: 'cpu',
      rows: 100_000,
      width: 10,
      k: 10,
      peers: [ours('topk', { op: 'topk', width: 20 })],
    },
  ],
  upload: [{ width: 2 ** 26 }],
  await: [{ width: 151_936, dtype: 'bfloat16' }],
  view: [{ width: 151_936 }],
  largeFitting: [{ width: 2 ** 28 }],
  largeIn1GiB: [{ width: 2 ** 28 }],
  import: [{ on: 'cpu', width: 1 }],
};
