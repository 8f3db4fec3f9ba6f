// How many waves of a kernel a SIMD can hold at once. It is computed, and says nothing of speed.
import type { Kernel } from './code-objects.js';
import { shortName } from './sources.js';

/** Code objects know only their static LDS. The simulator's log has what launches add to it. */
export interface Block {
  threads: number;
  launchBytes: number;
}

export interface Occupancy {
  waves: number;
  limit?: 'registers' | 'LDS';
}

type Resources = Pick<Kernel, 'target' | 'ldsBytes' | 'registers'>;

/** Half of what RDNA can hold. It is all that CDNA can, so there it is only reported. */
const LEAST_WAVES = 8;
/** They share the LDS: in a compute unit of CDNA, or in a pair of RDNA's. */
const SIMDS = 4;

const RDNA = { lanes: 32, waves: 16, registers: 1024, step: 16, lds: 128 << 10, ldsStep: 1024 };
const CDNA = { lanes: 64, waves: 8, registers: 512, step: 8, lds: 64 << 10, ldsStep: 512 };

function simdOf(target: string): typeof RDNA {
  if (/^gfx(110[01]|1151|120.)$/.test(target)) return { ...RDNA, registers: 1536, step: 24 };
  if (/^gfx1...$/.test(target)) return RDNA;
  if (/^gfx(90a|942)$/.test(target)) return CDNA;
  throw new Error(`The registers and LDS of ${target} are not in this table.`);
}

const roundUp = (value: number, step: number): number => Math.ceil(value / step) * step;

export function occupancyOf(kernel: Resources, block: Block): Occupancy {
  const simd = simdOf(kernel.target);
  const byRegisters = Math.floor(simd.registers / roundUp(kernel.registers, simd.step));
  const blocks = Math.floor(simd.lds / roundUp(kernel.ldsBytes + block.launchBytes, simd.ldsStep));
  const byLds = (blocks * Math.ceil(block.threads / simd.lanes)) / SIMDS;
  if (Math.min(byRegisters, byLds) >= simd.waves) return { waves: simd.waves };
  return byLds < byRegisters
    ? { waves: byLds, limit: 'LDS' }
    : { waves: byRegisters, limit: 'registers' };
}

export function isHeldBackByLds(kernel: Resources, block: Block): boolean {
  const { waves, limit } = occupancyOf(kernel, block);
  return simdOf(kernel.target).waves > LEAST_WAVES && limit === 'LDS' && waves < LEAST_WAVES;
}

/** The same from GCC's demangler and LLVM's, and from the simulator's types and HIP's. */
export function instanceOf(signature: string): string {
  return shortName(signature)
    .replaceAll(/hipsort::(gpu::)?(::)?| (?=>)/g, '')
    .replaceAll('HIP_vector_type<unsigned int, 4u>', 'uint4');
}

/** Each instance's largest block, with the most LDS that a block of that size asked for. */
export function largestBlocks(log: string): Map<string, Block> {
  const launches = log
    .trim()
    .split('\n')
    .map((line) => line.split('\t'))
    .map(([name, threads, bytes]) => {
      return [instanceOf(name), { threads: Number(threads), launchBytes: Number(bytes) }] as const;
    });
  return new Map(
    launches.sort(([, a], [, b]) => a.threads - b.threads || a.launchBytes - b.launchBytes),
  );
}
