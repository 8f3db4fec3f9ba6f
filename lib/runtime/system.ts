// What differs between Linux, macOS and Windows, beyond what Node already hides.

const NAMES: Partial<Record<NodeJS.Platform, string>> = { darwin: 'macOS', win32: 'Windows' };

/** Set on a system for which the HIP and CUDA backends are not built. */
export const whyNoGpuBackend =
  process.platform === 'linux'
    ? undefined
    : `not on this system: the GPU backends need Linux or WSL2, and this is ${NAMES[process.platform] ?? process.platform}. The CPU backend gives the same order and tokens`;
