// Divides the memory limit between the sorter and the reading and writing of files.
import { codedError } from '../../common/errors.js';
import { cpuAddon } from '../../runtime/addon.js';

const MIB = 2 ** 20;
/** File I/O may exceed the limit by this much, so that the smallest limits work too. */
const ALLOWANCE = 64 * MIB;
/**
 * One thread for each this many bytes of the limit, since a thread keeps its heaps between tasks.
 */
const LIMIT_PER_THREAD = 96 * MIB;
/** More than this makes a thread no quicker. */
const MOST_PER_THREAD = 128 * MIB;
/** The sorter keeps at least this share of the limit. */
const SORTER_SHARE = 1 / 4;

export class Budget {
  readonly threads: number;
  /** What all threads take together, unless one piece of work needs more. */
  readonly bytes: number;
  /** The most that one piece of work may need. */
  readonly most: number;
  readonly limit: number;

  constructor(memoryBytes: number) {
    this.limit = memoryBytes;
    this.threads = Math.min(cpuAddon().threads(), Math.ceil(memoryBytes / LIMIT_PER_THREAD));
    this.bytes = Math.min(ALLOWANCE + memoryBytes / 4, this.threads * MOST_PER_THREAD);
    this.most = ALLOWANCE + memoryBytes * (1 - SORTER_SHARE);
  }

  /** Refuses a piece of work that can't fit. */
  require(bytes: number, what: string): void {
    if (bytes <= this.most) return;
    const needed = Math.ceil((bytes - ALLOWANCE) / (1 - SORTER_SHARE) / MIB);
    throw codedError(
      'ERR_OUT_OF_MEMORY',
      `${what} is too large for the memory limit; give --memory ${needed}M (memoryBytes) or more`,
    );
  }

  /** The memory left for the sorter while file I/O uses `bytes`. */
  leftAfter(bytes: number): number {
    return Math.ceil(this.limit - Math.max(0, bytes - ALLOWANCE));
  }
}
