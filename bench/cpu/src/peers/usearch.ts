import { readFileSync } from 'node:fs';

import { exactSearch, MetricKind } from 'usearch';

import type { Calls, Tensor } from '../harness.js';

const manifest = new URL('../../node_modules/usearch/package.json', import.meta.url);
export const { version } = JSON.parse(readFileSync(manifest, 'utf8')) as { version: string };

/** It gives distances: 1 − the dot product, and 1 − the cosine. */
const METRICS: Record<string, MetricKind> = { dot: MetricKind.IP, cosine: MetricKind.Cos };

export const CALLS: Calls = {
  nearest(
    [vectors, queries, k, { metric }]: [Tensor, Tensor, number, { metric: string }],
    { threads },
  ) {
    const [kind, { data, width }] = [METRICS[metric], vectors];
    if (!kind || !(data instanceof Float32Array || data instanceof Int8Array)) return undefined;
    const run = (): { distances: Float32Array } =>
      exactSearch(data, queries.data as typeof data, width, k, kind, threads);
    return { run, result: () => ({ values: run().distances.map((distance) => 1 - distance) }) };
  },
};
