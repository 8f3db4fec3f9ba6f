// What the machine shows of its GPUs without starting a runtime.
import { accessSync, constants, existsSync, readdirSync } from 'node:fs';

type GpuBackend = 'hip' | 'cuda';

/** The files that each vendor's kernel driver makes once it has found a GPU. */
const DRIVER_FILES = { hip: '/dev/kfd', cuda: '/dev/nvidiactl' };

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
  return existsSync(DRIVER_FILES[backend]);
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

/** A runtime says only that it sees no GPU. This adds the cause and the cure, where it can. */
export function explainNoGpu(backend: GpuBackend, runtimeSaid: string): string {
  if (!hasGpuHardware(backend)) {
    return `${runtimeSaid}. There is no ${DRIVER_FILES[backend]}: if the machine has such a GPU, load its kernel driver, or pass the device to the container`;
  }
  const locked = lockedFiles(backend);
  if (locked.length > 0) {
    const group = backend === 'hip' ? 'render' : 'video';
    return `no permission: this user can't open ${locked.join(' or ')}. Run \`sudo usermod -aG ${group} $USER\`, and log in again`;
  }
  const hiding = HIDING_VARIABLES[backend].filter((name) => name in process.env);
  if (hiding.length === 0)
    return `${runtimeSaid}. Check that this runtime supports the GPU and its driver`;
  const settings = hiding.map((name) => `${name}='${process.env[name]}'`).join(' and ');
  return `hidden: the runtime sees no GPU with ${settings}. Unset that, or name a GPU in it`;
}
