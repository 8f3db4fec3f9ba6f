// Times a sort of data that starts in a host buffer, both ways. Many AMD GPUs don't cache pinned
// memory, so sorting it in place can lose to uploading it, even on an integrated GPU.
import { argsort } from '../../ops/index.js';
import type { Device } from '../../runtime/device.js';

export function timeHostMemory(
  device: Device,
  length: number,
  runs: number,
): { job: string; us: number }[] {
  using buffer = device.hostBuffer('float32', length);
  buffer.data.set(buffer.data.map((_, i) => Math.sin(i)));
  using view = buffer.view();
  using copy = device.alloc('float32', [length]);
  using out = device.alloc('int32', [length]);
  const ways = {
    'in a view': () => argsort(view, { out }),
    'uploaded first': () => {
      copy.write(buffer.data);
      argsort(copy, { out });
    },
  };
  return Object.entries(ways).map(([way, work]) => ({
    job: `argsort of ${length.toLocaleString('en')} float32 in a host buffer, ${way}`,
    us: device.time(work, { runs }).medianUs,
  }));
}
