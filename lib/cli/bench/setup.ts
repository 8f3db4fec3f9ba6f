// What all the cases of a run share: the device, the settings, the inputs and the peers.
import type { Device } from '../../runtime/device.js';
import { openDevice } from '../../runtime/open.js';
import { Resource } from '../../runtime/resource.js';
import { fresh, type Tensor } from '../../verify/inputs.js';
import type { Pattern } from '../../verify/patterns.js';
import { cpuThreads } from '../addon-calls.js';
import { ExternalPeers, GPU_PROGRAMS, type PeerProgram } from './external-peers.js';
import { choices, count, type Flags } from './flags.js';
import { log } from './log.js';
import type { Case } from './report.js';

/** What `--peers` takes. */
export const PEERS = [...GPU_PROGRAMS.map(({ name }) => name), 'javascript'];

/** The most bytes of inputs that are kept beside the one in use. */
const KEPT_BYTES = 2 ** 29;

export function deviceOf({ device, typed }: Flags): Device {
  return openDevice(device ?? (typed ? 'cpu' : 'auto'));
}

export class Setup extends Resource {
  readonly device: Device;
  readonly runs: number;
  readonly threads: number;
  /** The peers that `--peers` chose. */
  readonly peers: readonly string[];
  readonly external: ExternalPeers;
  /** From the least recently used. */
  readonly #inputs = new Map<string, Tensor>();

  constructor(
    flags: Flags,
    knownPeers: readonly string[],
    /** The user's own array, for every case. */
    private readonly input?: Tensor,
    programs: readonly PeerProgram[] = GPU_PROGRAMS,
  ) {
    super();
    this.runs = count('runs', flags.runs ?? '15');
    this.threads = flags.threads === undefined ? cpuThreads() : count('threads', flags.threads);
    this.peers = flags.peers ? choices('peers', flags.peers, [...knownPeers, 'none']) : knownPeers;
    this.device = deviceOf(flags);
    const { backend } = this.device;
    if (flags.typed && backend !== 'cpu') {
      throw new Error('--typed needs --device cpu, where typed arrays run');
    }
    const wanted = programs.filter(({ name }) => this.peers.includes(name));
    const usable = wanted.filter(({ backends }) => backends.includes(backend));
    for (const { name } of flags.peers ? wanted.filter((own) => !usable.includes(own)) : []) {
      log(`${name} doesn't run on the ${backend} backend, so it is left out`);
    }
    this.external = new ExternalPeers(this.device, usable, this.runs);
  }

  /** Plain JavaScript is a peer only of the CPU. */
  get timesJavaScript(): boolean {
    return this.device.backend === 'cpu' && this.peers.includes('javascript');
  }

  /** Many cases share an input, which takes seconds to make when it is large. */
  inputOf({ data, dtype, rows, width }: Case): Tensor {
    if (this.input) return this.input;
    const [key, kept] = [[data, dtype, rows, width].join(), this.#inputs];
    const keptBytes = (): number =>
      [...kept.values()].reduce((sum, x) => sum + x.data.byteLength, 0);
    let x = kept.get(key);
    kept.delete(key);
    for (const oldest of kept.keys()) if (keptBytes() > KEPT_BYTES) kept.delete(oldest);
    kept.set(key, (x ??= fresh(data as Pattern, dtype, [rows, width])));
    return x;
  }

  dispose(): void {
    this.external.dispose();
  }
}
