// Speed targets. Each is a ratio to a peer in the same run.
import { jobOf, nameOf, type Row, type Verdict } from '../lib/cli/bench/report.js';
import { nameOfPeer, type Job, type OwnJob, type Peer, type Target } from './job.js';

/** `value` is NaN where a peer was not there. */
function verdict(target: string, value: number, met: boolean): Verdict {
  const known = Number.isFinite(value);
  return {
    target,
    measured: known ? `${value.toFixed(2)}×` : 'not measured',
    met: known ? met : null,
  };
}

/** The fastest of these peers, or NaN unless all were there. */
function bestOf(row: Row, peers: readonly Peer[]): number {
  return Math.min(...peers.map((peer) => row.peers[nameOfPeer(peer)] ?? NaN));
}

export function faster(times: number, ...peers: Peer[]): Target {
  const target = `${times}× faster than ${peers.map(nameOfPeer).join(' and ')}`;
  return {
    peers,
    judge(row) {
      const ratio = bestOf(row, peers) / row.us;
      return verdict(target, ratio, ratio >= times);
    },
  };
}

/** `plusUs` allows for the noise in very short times. */
export function within(times: number, peer: Peer, plusUs = 0): Target {
  const target = `within ${times}× of ${nameOfPeer(peer)}${plusUs ? `, plus ${plusUs} µs` : ''}`;
  return {
    peers: [peer],
    judge(row) {
      const us = bestOf(row, [peer]);
      return verdict(target, row.us / us, row.us <= times * us + plusUs);
    },
  };
}

/** Another job of ours as a peer, such as `ours('top-50', { op: 'topk', k: 50 })`. */
export function ours(name: string, job: Partial<Job>): OwnJob {
  return { name, job };
}

/** For a job just past a change of algorithm, beside a job just before it. */
export function nearNeighbour(name: string, job: Partial<Job>): Target {
  return within(3, ours(name, job));
}

/** The lines that follow the report's table. */
export function formatTargets(rows: readonly Row[]): string[] {
  const verdicts = rows.flatMap((row) => row.targets?.map((own) => ({ row, ...own })) ?? []);
  if (verdicts.length === 0) return [];
  const others = verdicts.filter(({ met }) => !met);
  const lines = others.map(
    ({ row, target, measured, met }) =>
      `- ${row.data === 'normal' ? jobOf(row) : nameOf(row)}, ${target}: ${met === null ? measured : `missed, at ${measured}`}`,
  );
  return [
    '',
    `${verdicts.length - others.length} of ${verdicts.length} targets are met.`,
    ...lines,
  ];
}
