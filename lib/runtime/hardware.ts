// What the machine shows of its GPUs without starting a runtime.
import { accessSync, constants, existsSync, readdirSync } from 'node:fs';

import { rocmRoots, rocmRuntimes } from './rocm.js';

type GpuBackend = 'hip' | 'cuda';

/** The files that each vendor's kernel driver makes once it has found a GPU. */
const DRIVER_FILES = { hip: '/dev/kfd', cuda: '/dev/nvidiactl' };

/** WSL2 has this instead, for every vendor's GPU. */
const WSL_FILE = '/dev/dxg';

/** The variables that hide GPUs from each runtime. HIP obeys CUDA's too. */
export const HIDING_VARIABLES = {
  hip: [
    'ROCR_VISIBLE_DEVICES',
    'HIP_VISIBLE_DEVICES',
    'CUDA_VISIBLE_DEVICES',
    'GPU_DEVICE_ORDINAL',
  ],
  cuda: ['CUDA_VISIBLE_DEVICES'],
};

/** Whether the machine has a GPU of this backend's vendor. */
export function hasGpuHardware(backend: GpuBackend): boolean {
  if (existsSync(DRIVER_FILES[backend])) return true;
  if (!existsSync(WSL_FILE)) return false;
  // Only the installed software tells whose it is. NVIDIA's comes with its driver for Windows.
  return backend === 'hip'
    ? rocmRuntimes([...rocmRoots(), '/usr']).length > 0
    : existsSync('/usr/lib/wsl/lib/libcuda.so.1');
}

function isLocked(file: string): boolean {
  try {
    accessSync(file, constants.R_OK | constants.W_OK);
    return false;
  } catch {
    return true;
  }
}

/** The driver's files that this user can't open, though the runtime must. */
function lockedFiles(backend: GpuBackend): string[] {
  const names = backend === 'hip' && existsSync('/dev/dri') ? readdirSync('/dev/dri') : [];
  const renderNodes = names
    .filter((name) => name.startsWith('renderD'))
    .map((name) => `/dev/dri/${name}`);
  // One open render node may be enough: the others can be another vendor's.
  return [DRIVER_FILES[backend]]
    .filter(isLocked)
    .concat(renderNodes.every(isLocked) ? renderNodes : []);
}

function explainHidden(backend: GpuBackend): string | undefined {
  const hiding = HIDING_VARIABLES[backend].filter((name) => name in process.env);
  if (hiding.length === 0) return undefined;
  const settings = hiding.map((name) => `${name}='${process.env[name]}'`).join(' and ');
  return `hidden: the runtime sees no GPU with ${settings}. Unset that, or name a GPU in it`;
}

function cureOnWsl(backend: GpuBackend): string {
  if (backend === 'cuda') return "install NVIDIA's driver in Windows, and none in Linux";
  const cure = "install AMD's driver in Windows, and ROCm for WSL (with librocdxg from 7.2.1 on)";
  return process.env.HSA_ENABLE_DXG_DETECTION === '1'
    ? cure
    : `set HSA_ENABLE_DXG_DETECTION=1, ${cure}`;
}

/** A runtime says only that it sees no GPU. This adds the cause and the cure, where it can. */
export function explainNoGpu(backend: GpuBackend, runtimeSaid: string): string {
  if (!existsSync(DRIVER_FILES[backend])) {
    if (!existsSync(WSL_FILE))
      return `${runtimeSaid}. There is no ${DRIVER_FILES[backend]}: if the machine has such a GPU, load its kernel driver, or pass the device to the container`;
    return (
      explainHidden(backend) ??
      `${runtimeSaid}. This is WSL2: if the machine has such a GPU, ${cureOnWsl(backend)}`
    );
  }
  const locked = lockedFiles(backend);
  if (locked.length > 0) {
    const group = backend === 'hip' ? 'render' : 'video';
    return `no permission: this user can't open ${locked.join(' or ')}. Run \`sudo usermod -aG ${group} $USER\`, and log in again`;
  }
  return (
    explainHidden(backend) ??
    `${runtimeSaid}. Check that this runtime supports the GPU and its driver`
  );
}
