// Speed targets. Each is a ratio to a peer in the same run.
import { worstData, type Row, type Verdict } from '../lib/cli/bench/report.js';
import type { Tensor } from '../lib/verify/inputs.js';
import type { Job, OwnJob, Peer, Script, Target } from '../lib/verify/operation.js';
import { CLASSES } from '../lib/verify/patterns.js';

/** `value` is NaN where a peer was not there. */
export function verdict(target: string, value: number, met: boolean, unit = '×'): Verdict {
  const known = Number.isFinite(value);
  return {
    target,
    measured: known ? `${value.toFixed(2)}${unit}` : 'not measured',
    met: known ? met : null,
  };
}

export function nameOfPeer(peer: Peer): string {
  return typeof peer === 'string' ? peer : peer.name;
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

/** It is also met within `orUs` microseconds of the peer. */
export function within(times: number, peer: Peer, orUs = 0): Target {
  const target = `within ${times}× of ${nameOfPeer(peer)}${orUs ? `, or ${orUs} µs` : ''}`;
  return {
    peers: [peer],
    judge(row) {
      const us = bestOf(row, [peer]);
      return verdict(target, row.us / us, row.us <= Math.max(times * us, us + orUs));
    },
  };
}

/** Another job of ours as a peer, such as `ours('top-50', { op: 'topk', k: 50 })`. */
export function ours(name: string, job: Partial<Job>): OwnJob {
  return { name, job };
}

/** What JavaScript does quickest on a few elements. */
export const SORT_OF_A_COPY: Script = {
  name: 'a sort of a copy',
  run: ({ values }: Tensor) => values.slice().sort(),
};

/** The job must also be listed on the other patterns. */
export function worstDataWithin(times: number): Target {
  return {
    peers: [],
    judge(row, rows) {
      const ratio = (worstData(row, rows)?.us ?? NaN) / row.us;
      return verdict(`worst data within ${times}× of normal`, ratio, ratio <= times);
    },
  };
}

export function scratchWithin(percent: number): Target {
  return {
    peers: [],
    judge(row) {
      const inputBytes = row.rows * row.width * CLASSES[row.dtype].BYTES_PER_ELEMENT;
      const used = (100 * (row.scratchBytes ?? NaN)) / inputBytes;
      return verdict(`scratch at most ${percent}% of the input`, used, used <= percent, '%');
    },
  };
}

/** From a tenth of the width, the time over the floor's may grow this much. */
export function growthWithin(times: number, width: number): Target {
  const tenth = ours('a tenth', { width: width / 10 });
  const itsFloor = ours("a tenth's floor", { width: width / 10, op: 'floor' });
  return {
    peers: [tenth, itsFloor],
    judge(row) {
      const before = bestOf(row, [tenth]) / bestOf(row, [itsFloor]);
      const growth = row.us / bestOf(row, ['floor']) / before;
      return verdict(`time over the floor grows at most ${times}×`, growth, growth <= times);
    },
  };
}
