// Finds out what each backend can offer on this machine, once, and only when asked.
import { loadAddon, type Addon, type BackendName, type Survey } from './addon.js';
import { messageOf } from '../common/errors.js';
import { explainNoGpu } from './hardware.js';

export type { BackendName };

export const GPU_BACKENDS = ['hip', 'cuda'] as const;
export const BACKENDS = [...GPU_BACKENDS, 'cpu'] as const;

/** A device that can be opened. */
export interface DeviceInfo {
  /** What `openDevice` takes, such as `'hip:0'`, `'cuda:1'` or `'cpu'`. */
  readonly id: string;
  /** The addon that drives it: `'hip'`, `'cuda'` or `'cpu'`. */
  readonly backend: BackendName;
  /** The product's name. */
  readonly name: string;
  /** The instruction set, such as `'gfx1100'`, `'sm_90'` or `'avx2'`. */
  readonly arch: string;
  /** The size of its memory. */
  readonly memoryBytes: number;
}

/** Whether a backend has a device to offer. */
export interface BackendStatus {
  /** The backend that this describes. */
  readonly backend: BackendName;
  /** Whether one of its devices can be opened. */
  readonly available: boolean;
  /** Why none can be opened, and how to fix that. */
  readonly reason?: string;
  /** The versions of the software that it uses, by name. */
  readonly versions?: Readonly<Record<string, string>>;
}

/** A device that a backend saw, usable or not. */
export interface Candidate {
  info: DeviceInfo;
  addon: Addon;
  index: number;
  integrated: boolean;
  problem: string;
}

interface Backend {
  candidates: Candidate[];
  status: BackendStatus;
}

function describeBackend(backend: BackendName, addon: Addon, survey: Survey): Backend {
  const candidates = survey.devices.map(({ integrated, problem, ...facts }, index) => {
    const id = backend === 'cpu' ? backend : `${backend}:${index}`;
    return { info: { id, backend, ...facts }, addon, index, integrated, problem };
  });
  const available = candidates.some(({ problem }) => !problem);
  const reason =
    backend !== 'cpu' && survey.problem.startsWith('no GPU')
      ? explainNoGpu(backend, survey.problem)
      : survey.problem || candidates.map(({ problem }) => problem).join('; ');
  return {
    candidates,
    status: { backend, available, ...(!available && { reason }), versions: survey.versions },
  };
}

const surveyed = new Map<BackendName, Backend>();

export function surveyBackend(backend: BackendName): Backend {
  let found = surveyed.get(backend);
  if (found) return found;
  try {
    const addon = loadAddon(backend);
    found = describeBackend(backend, addon, addon.survey());
  } catch (error) {
    found = { candidates: [], status: { backend, available: false, reason: messageOf(error) } };
  }
  surveyed.set(backend, found);
  return found;
}

export function usableDevices(backends: readonly BackendName[]): Candidate[] {
  return backends
    .flatMap((name) => surveyBackend(name).candidates)
    .filter(({ problem }) => !problem);
}

/** The devices that can be opened, GPUs first. */
export function listDevices(): DeviceInfo[] {
  return usableDevices(BACKENDS).map(({ info }) => structuredClone(info));
}

/** For each backend, whether it has a device, and if not, why. */
export function backendStatus(): BackendStatus[] {
  return BACKENDS.map((backend) => structuredClone(surveyBackend(backend).status));
}
