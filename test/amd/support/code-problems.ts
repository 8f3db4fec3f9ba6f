// What can be wrong with a build that compiles, links and loads.
import type { Kernel } from './code-objects.js';
import { familyOf, shortName } from './sources.js';

const LDS_BYTES = 64 << 10;
const STUB_BYTES = 16;

/** These read every byte of a wide row, so their loads decide the speed. */
const STREAMING = [
  'groupBestKernel',
  'radixSelectKernel',
  'searchTreeKernel',
  'summariseKernel',
  'readOnceKernel',
  'scoresKernel',
  'oneQueryKernel',
  'reduceRowsKernel',
  'compareKernel',
];

const VENDOR_STAGES = ['block_sort', 'onesweep_iteration', 'segmented_(radix_)?sort'];
const KEY_TYPES = ['unsigned char', 'unsigned short', 'unsigned int', 'unsigned long'];

export function isOurs(kernel: Kernel): boolean {
  return kernel.assembly !== '' && familyOf(kernel.name) !== 'probeKernel';
}

export function problemsOfKernel(kernel: Kernel): string[] {
  const { name, target, ldsBytes, scratchBytes, assembly } = kernel;
  const problems = ldsBytes > LDS_BYTES ? [`takes ${ldsBytes} bytes of LDS`] : [];
  if (isOurs(kernel)) {
    if (!/\b(global|flat)_(store|atomic)/.test(assembly)) problems.push('writes nothing');
    if (scratchBytes > 0) problems.push(`spills ${scratchBytes} bytes a lane`);
    if (STREAMING.includes(familyOf(name)) && !/(global|flat)_load_(b128|dwordx4)/.test(assembly)) {
      problems.push('has no 16-byte load');
    }
  }
  return problems.map((problem) => `${target}: ${shortName(name)} ${problem}`);
}

/** Each of `families` must be there, with every instance that any target has. */
export function missingKernels(kernels: Kernel[], target: string, families: string[]): string[] {
  const ours = kernels.filter(isOurs);
  const present = new Set(
    ours
      .filter((kernel) => kernel.target === target)
      .flatMap(({ name }) => [familyOf(name), shortName(name)]),
  );
  const wanted = new Set([...families, ...ours.map(({ name }) => shortName(name))]);
  return [...wanted].filter((name) => !present.has(name));
}

const copyOf = ({ name }: Kernel): string | undefined => /target_arch\)(\d+)/.exec(name)?.[1];

/**
 * From ROCm 7, rocPRIM has a copy of each kernel for every GPU that it knows, and one for all the
 * others. The host picks one by the GPU's name, and only one is compiled with a body.
 */
function vendorKernelsChosenBy(target: string, kernels: Kernel[]): Kernel[] {
  const own = target === 'gfx90a' ? '910' : target.slice('gfx'.length);
  const chosen = kernels.some((kernel) => copyOf(kernel) === own) ? own : String(2 ** 32 - 1);
  return kernels.filter((kernel) => !isOurs(kernel) && (copyOf(kernel) ?? chosen) === chosen);
}

/** The stages of the vendor's sorts that would do nothing on `target`. */
export function emptyVendorStages(kernels: Kernel[], target: string): string[] {
  const working = vendorKernelsChosenBy(target, kernels).filter(
    (kernel) => kernel.target === target && kernel.codeBytes > STUB_BYTES,
  );
  return VENDOR_STAGES.flatMap((stage) =>
    KEY_TYPES.filter((key) => {
      const pattern = new RegExp(`_config<(?:(?!_config<).)*?, ${key}, int>`);
      return !working.some(({ name }) => new RegExp(stage).test(name) && pattern.test(name));
    }).map((key) => `${stage} of ${key}`),
  );
}
