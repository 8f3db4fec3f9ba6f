// Whole trips from the host to a device and back, each beside the other way to make it.
import { timeOnHost } from '../lib/cli/bench/host-timer.js';
import { argsort } from '../lib/ops/index.js';
import { argsortLarge } from '../lib/out-of-core/index.js';
import type { DeviceArray } from '../lib/runtime/array.js';
import type { Device } from '../lib/runtime/device.js';
import type { Timing } from '../lib/runtime/timing.js';
import { sample } from '../lib/sampling/index.js';
import { wrongAnswer } from '../lib/verify/answers.js';
import type { Tensor } from '../lib/verify/inputs.js';

type Result = ArrayBufferView | Promise<ArrayBufferView>;

export type RoundTrip = (
  device: Device,
  x: Tensor,
  runs: number,
) => Promise<Timing & { peers: Record<string, number> }>;

const REQUEST = { topK: 50, topP: 0.9, seed: 1 };
/** Calls of microseconds take thousands of runs to warm up. */
const SHORT_RUNS = 200;
const THREE_CALLS = 'upload, argsort and download';

async function timeBoth(
  ours: () => Result,
  name: string,
  peer: () => Result,
  runs: number,
): ReturnType<RoundTrip> {
  const bytesOf = ({ buffer }: ArrayBufferView): Buffer => Buffer.from(buffer);
  if (!bytesOf(await ours()).equals(bytesOf(await peer()))) {
    throw wrongAnswer(`the result differs from that of ${name}`);
  }
  const peers = { [name]: (await timeOnHost(peer, runs, 0)).medianUs };
  return { ...(await timeOnHost(ours, runs, 0)), peers };
}

export const awaitedToken: RoundTrip = async (device, { data, dtype }, runs) => {
  using logits = device.upload(data as Float32Array, { dtype: dtype as 'float32' });
  using out = sample(logits, REQUEST);
  const draw = (): DeviceArray => sample(logits, { ...REQUEST, out }).tokens;
  const blocking = (): Result => draw().downloadSync();
  return await timeBoth(() => draw().download(), 'downloadSync', blocking, SHORT_RUNS * runs);
};

export const hostBufferView: RoundTrip = async (device, { data, dtype }, runs) => {
  using buffer = device.hostBuffer(dtype as 'float32', data.length);
  buffer.data.set(data as Float32Array);
  using view = buffer.view();
  using copy = view.to(device);
  using out = sample(view, REQUEST);
  const tokenOf = (logits: DeviceArray<'float32'>): Result =>
    sample(logits, { ...REQUEST, out }).tokens.downloadSync();
  const uploading = (): Result => (copy.write(data as Float32Array), tokenOf(copy));
  return await timeBoth(() => tokenOf(view), 'upload', uploading, SHORT_RUNS * runs);
};

/** `argsortLarge`, while the device has room for so many more bytes. */
export function largeArgsort(roomBytes: number): RoundTrip {
  return (device, tensor, runs) => {
    const [data, dtype] = [tensor.data as Float32Array, tensor.dtype as 'float32'];
    // The peer gets its best: pages that it has already touched.
    const into = new Int32Array(data.length);
    const plain = (): Result => {
      using x = device.upload(data, { dtype });
      using order = argsort(x);
      return order.downloadSync(into);
    };
    const large = async (): Promise<ArrayBufferView> => {
      const { liveBytes, limitBytes } = device.memory();
      device.setMemoryLimit(liveBytes + roomBytes);
      try {
        return await argsortLarge(data, { dtype, devices: [device] });
      } finally {
        device.setMemoryLimit(limitBytes);
      }
    };
    return timeBoth(large, THREE_CALLS, plain, Math.min(runs, 3));
  };
}
