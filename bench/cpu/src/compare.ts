import assert from 'node:assert/strict';

import { dtypeOf, inOrderOf, type Column } from './data.js';
import type { Contender, Job, Outcome } from './job.js';
import { floor, hipsort } from './ours.js';

const PEERS = {
  floor: () => Promise.resolve({ time: floor }),
  javascript: () => import('./peers/javascript.js'),
  polars: () => import('./peers/polars.js'),
  duckdb: () => import('./peers/duckdb.js'),
  onnx: () => import('./peers/onnx.js'),
  vqsort: () => import('./peers/vqsort.js'),
} satisfies Record<string, () => Promise<{ time: Contender }>>;

export type PeerName = keyof typeof PEERS;
export const PEER_NAMES = Object.keys(PEERS) as PeerName[];

export interface Row {
  op: string;
  dtype: string;
  rows: number;
  width: number;
  k: number;
  data: string;
  threads: number;
  us: number;
  peers: Partial<Record<PeerName | 'transformers', number>>;
}

/** The peers among `names` that are installed. The floor is always there. */
export async function loadPeers(names: readonly string[]): Promise<Map<PeerName, Contender>> {
  const loaded = new Map<PeerName, Contender>();
  for (const name of PEER_NAMES.filter((peer) => peer === 'floor' || names.includes(peer))) {
    try {
      loaded.set(name, (await PEERS[name]()).time);
    } catch (error) {
      console.error(`Leaving out ${name}: ${String(error).split('\n')[0]}`);
    }
  }
  return loaded;
}

const references = new WeakMap<Column, Column>();

// Peers order ties as they like, so results are compared by the values that they pick.
function check(name: string, { op, x, k }: Job, { result }: Outcome): void {
  if (!result) return;
  const sorted = references.get(x) ?? x.slice().sort();
  references.set(x, sorted);
  const expected = op === 'topk' ? sorted.slice(-k).reverse() : sorted;
  const values = op === 'sort' ? result : inOrderOf(x, result);
  assert(
    values.length === k && expected.every((value, i) => value === values[i]),
    `${name} gave a wrong ${op}`,
  );
}

export async function compare(
  job: Job,
  peers: Iterable<[PeerName, Contender]>,
  ours: Contender = hipsort,
): Promise<Omit<Row, 'threads'>> {
  const timeChecked = async (name: string, contender: Contender): Promise<number> => {
    const outcome = await contender(job);
    check(name, job, outcome);
    return outcome.us;
  };
  const { op, x, k, data } = job;
  const us = await timeChecked('hipsort', ours);
  const times: Row['peers'] = {};
  for (const [name, peer] of peers) times[name] = await timeChecked(name, peer);
  return { op, dtype: dtypeOf(x), rows: 1, width: x.length, k, data, us, peers: times };
}
