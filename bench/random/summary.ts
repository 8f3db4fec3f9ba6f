// A run of --random as one line for each kind of job.
import { shapeOf, type Report, type Row } from '../../lib/cli/bench/report.js';
import { figure, markdownTable } from '../../lib/cli/bench/table.js';
import { kindOf, KINDS, titleOf, type Kind } from './kinds.js';

/** No job may take longer than its peer's time over this. */
const LEAST_RATIO = 0.9;

function ratioOf({ us, peers }: Row): number {
  return (peers.torch ?? peers.numpy ?? NaN) / us;
}

function lineOf(kind: Kind, rows: readonly Row[]): string[] {
  const compared = rows.filter((row) => ratioOf(row) > 0).sort((a, b) => ratioOf(a) - ratioOf(b));
  const start = [titleOf(kind), rows[0]!.clock === 'host' ? 'typed arrays' : 'a device'];
  const [worst] = compared;
  if (!worst) return [...start, `0 of ${rows.length}`, '', '', '', 'not measured'];
  const mean = Math.exp(
    compared.reduce((total, row) => total + Math.log(ratioOf(row)), 0) / compared.length,
  );
  const wanted = kind.mean?.[worst.peers.torch ? 'gpu' : 'cpu'] ?? 0;
  const misses = [
    mean < wanted && `a mean of ${wanted}`,
    !kind.meanOnly && ratioOf(worst) < LEAST_RATIO && `none under ${LEAST_RATIO}`,
  ].filter(Boolean);
  const where = [
    `${worst.dtype} ${shapeOf(worst)}`,
    worst.k && `k=${worst.k}`,
    kind.tied && worst.data,
  ];
  return [
    ...start,
    compared.length < rows.length ? `${compared.length} of ${rows.length}` : `${rows.length}`,
    figure(mean),
    figure(ratioOf(worst)),
    where.filter(Boolean).join(', '),
    misses.length > 0 ? `MISSED: ${misses.join(', and ')}` : 'met',
  ];
}

export function formatRandom({ device, seed, threads, versions = {}, rows }: Report): string {
  const lines = KINDS.flatMap((kind) =>
    ['host', 'device']
      .map((clock) => rows.filter((row) => row.clock === clock && kindOf(row) === kind))
      .filter((own) => own.length > 0)
      .map((own) => lineOf(kind, own)),
  );
  const peer = versions.torch
    ? `PyTorch ${versions.torch}`
    : versions.numpy
      ? `NumPy ${versions.numpy}`
      : 'no peer';
  return [
    `${device}, beside ${peer}, with --seed ${seed} --threads ${threads}`,
    '',
    markdownTable(['job', 'through', 'jobs', 'mean', 'worst', 'the worst is at', 'targets'], lines),
    '',
    "The figures are the peer's time divided by hipsort's: the geometric mean, and the least.",
  ].join('\n');
}
