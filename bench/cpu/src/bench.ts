import { setThreads } from '../../../dist/index.js';
import { compare, type PeerName, type Row } from './compare.js';
import type { Contender, Job } from './job.js';

/** How many times faster than each peer we mean to be. Below 1, how close. Null sets no target. */
export type Targets = Partial<Record<keyof Row['peers'], number | null>>;

/** What a job does differently from the rest of the run. */
interface Variant {
  threads?: number;
  ours?: Contender;
  peers?: Map<PeerName, Contender>;
}

function formatTime(us: number): string {
  return us < 1000 ? `${us.toPrecision(3)} µs` : `${Number((us / 1000).toPrecision(3))} ms`;
}

function formatRatio(speedup: number): string {
  return speedup >= 1 ? `${speedup.toFixed(2)}× faster` : `within ${(1 / speedup).toFixed(2)}×`;
}

export function verdict(met: boolean, target: string): string {
  return `(target ${target}: ${met ? 'met' : 'MISSED'})`;
}

/** Runs jobs, prints each beside its peers and targets, and keeps the rows. */
export class Bench {
  readonly rows: Row[] = [];

  constructor(
    readonly peers: Map<PeerName, Contender>,
    readonly threads: number,
    readonly print: (line: string) => void,
  ) {}

  async run(job: Job, targets: Targets, variant: Variant = {}): Promise<Row> {
    const { threads = this.threads, ours, peers = this.peers } = variant;
    setThreads(threads);
    const wanted = [...peers].filter(([name]) => name in targets);
    const row = { ...(await compare(job, wanted, ours)), threads };
    this.add(row, targets);
    return row;
  }

  add(row: Row, targets: Targets): void {
    this.rows.push(row);
    const op = row.op === 'topk' ? `top-${row.k}` : row.op;
    const input = `${row.width.toLocaleString('en')} ${row.dtype}, ${row.data}`;
    this.print(`${op} of ${input}, threads ${row.threads}: ${formatTime(row.us)}`);
    for (const [name, us] of Object.entries(row.peers)) {
      const target = targets[name as PeerName];
      const speedup = us / row.us;
      const judged = target ? verdict(speedup >= target, formatRatio(target)) : '';
      this.print(
        `    ${name.padEnd(13)}${formatTime(us).padEnd(10)}${formatRatio(speedup)} ${judged}`,
      );
    }
  }
}
