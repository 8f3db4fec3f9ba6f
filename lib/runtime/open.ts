// Turns what the user asked for into a device. Only 'auto' may settle for the CPU.
import {
  BACKENDS,
  GPU_BACKENDS,
  surveyBackend,
  usableDevices,
  type BackendName,
  type Candidate,
} from './backends.js';
import { Device } from './device.js';
import { badArgument, codedError } from '../common/errors.js';
import { hasGpuHardware } from './hardware.js';
import { loadTuning } from './stored-tuning.js';

/** What {@link openDevice} takes. A `string` is a full id from `listDevices()`. */
export type DeviceRequest = 'auto' | 'gpu' | BackendName | (string & {});

const opened = new Map<string, Device>();
let warned = false;
// Caches the choice of 'auto', unless it skipped a GPU, which may open on a later call.
let chosen: Device | undefined;

function open(candidate: Candidate): Device {
  let device = opened.get(candidate.info.id);
  if (!device) {
    candidate.addon.open(candidate.index);
    device = new Device(candidate.info, candidate.addon, candidate.index, candidate.integrated);
    if (device.backend !== 'cpu') loadTuning(device);
    opened.set(device.id, device);
  }
  return device;
}

function reasons(backends: readonly BackendName[]): string {
  return backends.map((name) => `${name}: ${surveyBackend(name).status.reason}`).join('; ');
}

function discreteFirst(backends: readonly BackendName[]): Candidate[] {
  return usableDevices(backends).toSorted((a, b) => Number(a.integrated) - Number(b.integrated));
}

function unavailable(request: string, why: string): Error {
  return codedError('ERR_DEVICE_UNAVAILABLE', `device '${request}' is unavailable: ${why}`);
}

function openBestOf(request: string, backends: readonly BackendName[]): Device {
  const [best] = discreteFirst(backends);
  if (!best) throw unavailable(request, reasons(backends));
  return open(best);
}

function openNumbered(request: string, backend: BackendName, index: number): Device {
  const { candidates, status } = surveyBackend(backend);
  const candidate = candidates[index];
  if (candidate) return open(candidate);
  const ids = candidates.map(({ info }) => info.id).join(', ');
  throw unavailable(request, status.reason ?? `this machine has only ${ids}`);
}

function openAuto(): Device {
  if (chosen) return chosen;
  const unused = GPU_BACKENDS.filter(
    (backend) => hasGpuHardware(backend) && !surveyBackend(backend).status.available,
  ).map((backend) => reasons([backend]));
  let device: Device | undefined;
  for (const candidate of discreteFirst(GPU_BACKENDS)) {
    try {
      device = open(candidate);
      break;
    } catch (error) {
      unused.push(`${candidate.info.id}: ${String(error)}`);
    }
  }
  device ??= openBestOf('cpu', ['cpu']);
  if (unused.length === 0) chosen = device;
  else if (!warned) {
    warned = true;
    process.emitWarning(
      `hipsort uses ${device.id}, because it can't use a GPU in this machine (${unused.join('; ')})`,
      { code: 'HIPSORT_GPU_UNUSED' },
    );
  }
  return device;
}

function openRequested(request: string, source: string): Device {
  if (request === 'auto') return openAuto();
  if (request === 'gpu') return openBestOf(request, GPU_BACKENDS);
  const [, name, index] = /^(\w+)(?::(\d+))?$/.exec(request) ?? [];
  const backend = BACKENDS.find((known) => known === name);
  if (!backend) {
    const wanted = "'auto', 'gpu', 'hip', 'cuda', 'cpu' or an id such as 'hip:0'";
    throw badArgument('ERR_INVALID_ARG_VALUE', source, wanted, request);
  }
  return index === undefined
    ? openBestOf(request, [backend])
    : openNumbered(request, backend, Number(index));
}

/**
 * Opens a device, or throws `ERR_DEVICE_UNAVAILABLE` with the reason. Opening one twice gives the
 * same object.
 *
 * `'auto'` follows `HIPSORT_DEVICE` if that is set. Otherwise it prefers a discrete GPU, settles for
 * the CPU, and warns once if the machine has a GPU that it could not use.
 */
export function openDevice(id: DeviceRequest = 'auto'): Device {
  if (typeof id !== 'string') throw badArgument('ERR_INVALID_ARG_TYPE', 'id', 'a string', id);
  const fromEnvironment = process.env.HIPSORT_DEVICE;
  return id === 'auto' && fromEnvironment
    ? openRequested(fromEnvironment, 'HIPSORT_DEVICE')
    : openRequested(id, 'id');
}
