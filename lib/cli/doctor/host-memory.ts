// Times top-k of data that starts in a host buffer, both ways. Many AMD GPUs don't cache pinned
// memory, so reading it in place can lose to uploading it, even on an integrated GPU.
import { topk } from '../../ops/index.js';
import type { Device } from '../../runtime/device.js';

const K = 50;

export function timeHostMemory(
  device: Device,
  length: number,
  runs: number,
): { job: string; us: number }[] {
  using buffer = device.hostBuffer('float32', length);
  buffer.data.set(buffer.data.map((_, i) => Math.sin(i)));
  using view = buffer.view();
  using copy = device.alloc('float32', [length]);
  using out = topk(copy, K);
  const ways = {
    'in a view': () => topk(view, K, { out }),
    'uploaded first': () => {
      copy.write(buffer.data);
      topk(copy, K, { out });
    },
  };
  return Object.entries(ways).map(([way, work]) => ({
    job: `top-${K} of ${length.toLocaleString('en')} float32 in a host buffer, ${way}`,
    us: device.time(work, { runs }).medianUs,
  }));
}
