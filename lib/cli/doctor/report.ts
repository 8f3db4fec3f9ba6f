// Gathers the report. This process loads no addon, so it outlives whatever a runtime does.
import { release } from 'node:os';

import {
  BACKENDS,
  type BackendName,
  type BackendStatus,
  type DeviceInfo,
} from '../../runtime/backends.js';
import { HIDING_VARIABLES } from '../../runtime/hardware.js';
import { packageVersion } from '../../runtime/version.js';
import { runInChild } from './isolate.js';
import { knownFaults } from './known-faults.js';
import type { Speed } from './speed.js';

export interface DeviceReport extends DeviceInfo {
  /** Why it can't be used, in which case it is not checked. */
  problem?: string;
  passed: number;
  failures: string[];
  /** Of ROCm's, for this version and GPU. They don't make it unhealthy. */
  knownFaults?: string[];
  /** What to try, after a GPU has failed. */
  advice?: string;
  /** Empty after a failure, and on a simulator or an emulator. */
  speeds: Speed[];
}

export interface BackendReport extends BackendStatus {
  crashed: boolean;
  devices: DeviceReport[];
}

export interface DoctorReport {
  healthy: boolean;
  hipsort: string;
  node: string;
  system: string;
  environment: Record<string, string>;
  backends: BackendReport[];
}

const SHOWN_VARIABLES = new Set([
  ...HIDING_VARIABLES.hip,
  'HSA_OVERRIDE_GFX_VERSION',
  'ROCM_PATH',
  'GPU_MAX_HW_QUEUES',
  'HIPSORT_ALGORITHM',
  'HIPSORT_BACKENDS_DIR',
  'HIPSORT_CPU_ISA',
  'HIPSORT_DEVICE',
  'HIPSORT_GPU_TARGETS',
  'HIPSORT_GRAPHS',
  'HIPSORT_THREADS',
]);

const USE_HIPCUB =
  "If a top-k or a sort failed, set HIPSORT_ALGORITHM=hipcub. It sends those of rows through hipCUB's radix sorts, and none of hipsort's own";

async function checkDevice(info: DeviceInfo): Promise<DeviceReport> {
  const { messages, death } = await runInChild('check', info.id);
  const ended = messages.filter((message) => 'ended' in message);
  const failures = ended.flatMap(({ ended: name, failure }) =>
    failure ? `${name}: ${failure}` : [],
  );
  const passed = ended.length - failures.length;
  const last = messages.findLast((message) => 'started' in message);
  if (death) failures.push(`${last?.started ?? 'starting'}: ${death}`);
  const speeds = messages.flatMap((message) => ('speeds' in message ? message.speeds : []));
  const gpuFailed = failures.length > 0 && info.backend !== 'cpu';
  return { ...info, passed, failures, ...(gpuFailed && { advice: USE_HIPCUB }), speeds };
}

async function examineBackend(backend: BackendName): Promise<BackendReport> {
  const { messages, death } = await runInChild('survey', backend);
  const survey = messages.find((message) => 'status' in message);
  if (!survey) {
    const reason = `crashed: looking for devices, ${death}. Reinstall the runtime, and rebuild`;
    return { backend, available: false, reason, crashed: true, devices: [] };
  }
  const devices: DeviceReport[] = [];
  for (const { info, problem } of survey.devices) {
    const found: DeviceReport = problem
      ? { ...info, problem, passed: 0, failures: [], speeds: [] }
      : await checkDevice(info);
    if (backend === 'hip') found.knownFaults = knownFaults(survey.status.versions ?? {}, info.arch);
    devices.push(found);
  }
  return { ...survey.status, crashed: false, devices };
}

/** A machine need not have a GPU, but nothing may crash or be wrong, and the CPU must work. */
function isHealthy({ backend, available, crashed, devices }: BackendReport): boolean {
  const answersRight = devices.every(({ failures }) => failures.length === 0);
  return !crashed && answersRight && (available || backend !== 'cpu');
}

export async function makeReport(): Promise<DoctorReport> {
  const backends: BackendReport[] = [];
  for (const backend of BACKENDS) backends.push(await examineBackend(backend));
  const shown = Object.entries(process.env).filter(([name]) => SHOWN_VARIABLES.has(name));
  return {
    healthy: backends.every(isHealthy),
    hipsort: packageVersion(),
    node: process.versions.node,
    system: `${process.platform} ${release()} ${process.arch}`,
    environment: Object.fromEntries(shown) as Record<string, string>,
    backends,
  };
}
