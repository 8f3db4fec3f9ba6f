import { execFileSync } from 'node:child_process';

import { argsort, openDevice, sort, topk } from '../../../dist/index.js';
import { summarise } from '../../../dist/runtime/timing.js';
import { verdict, type Bench } from './bench.js';
import { FLIGHTS, PATTERNS, type Column, type ColumnType, type PatternName } from './data.js';
import type { Contender, Job } from './job.js';
import { measure, SAMPLES } from './measure.js';
import { callFor, sortInto, topkInto } from './ours.js';
import { sampling } from './sampling.js';
import { table } from './table.js';

const VOCABULARY = 151_936;
const LARGE = 10_000_000;
const OPS = ['topk', 'sort', 'argsort'] as const;
const DTYPES = ['float32', 'float64', 'int64'] as const;

function jobOn(x: Column, op: Job['op'], data = 'normal', k = 100): Job {
  return { op, x, k: op === 'topk' ? k : x.length, data };
}

function logits(data: PatternName): Job {
  return jobOn(PATTERNS[data]('float32', VOCABULARY), 'topk', data, 50);
}

async function topkTargets(bench: Bench): Promise<void> {
  await bench.run(logits('normal'), { floor: 1 / 3, javascript: 10, onnx: 4 });
  await bench.run(
    { ...logits('normal'), data: 'normal, with out' },
    { javascript: null },
    { ours: topkInto },
  );
  const large = jobOn(PATTERNS.normal('float32', LARGE), 'topk');
  await bench.run(large, { floor: 1 / 1.5, javascript: null, polars: 1, duckdb: 1, onnx: null });
}

async function topkPatterns(bench: Bench): Promise<void> {
  // prettier-ignore
  for (const data of [
    'normal', 'uniform', 'ascending', 'descending', 'all-equal', 'few-valued', 'one-exponent', 'mostly-minus-infinity',
  ] as const) {
    await bench.run(logits(data), {});
    await bench.run(jobOn(PATTERNS[data]('float32', LARGE), 'topk', data), {});
  }
}

async function sortTargets(bench: Bench): Promise<void> {
  for (const dtype of DTYPES) {
    const job = jobOn(PATTERNS.normal(dtype, LARGE), 'sort');
    await bench.run(job, { javascript: 12, polars: 2, duckdb: 2 });
  }
}

async function oneThread(bench: Bench): Promise<void> {
  for (const dtype of DTYPES) {
    const job = jobOn(PATTERNS.normal(dtype, LARGE), 'sort', 'normal, with out');
    await bench.run(job, { vqsort: 1 / 1.25 }, { threads: 1, ours: sortInto });
  }
}

async function argsortTargets(bench: Bench): Promise<void> {
  for (const dtype of DTYPES) {
    const job = jobOn(PATTERNS.normal(dtype, LARGE), 'argsort');
    await bench.run(job, { javascript: 25, polars: 3, duckdb: 3 });
  }
}

async function patterns(bench: Bench): Promise<void> {
  for (const dtype of ['float32', 'float64'] satisfies ColumnType[]) {
    // prettier-ignore
    for (const data of [
      'normal', 'ascending', 'descending', '2-sorted-runs', '16-sorted-runs', 'all-equal', 'few-valued',
      '1000-values', '100000-values', 'narrow-range',
    ] as const) {
      const x = PATTERNS[data](dtype, LARGE);
      await bench.run(jobOn(x, 'sort', data), {});
      await bench.run(jobOn(x, 'argsort', data), {});
    }
  }
}

async function flights(bench: Bench): Promise<void> {
  if (!bench.peers.has('polars')) {
    bench.print('The flights need Polars to read them.');
    return;
  }
  const { readIntegers } = await import('./peers/polars.js');
  for (const column of ['delay', 'distance', 'date']) {
    const x = readIntegers(FLIGHTS, column);
    for (const op of OPS) {
      const job = jobOn(x, op, `flights ${column}`);
      await bench.run(job, { javascript: null, polars: null, duckdb: null });
    }
  }
}

// Each call gets other data, or the branch predictor would learn one array by heart.
async function smallCalls(bench: Bench): Promise<void> {
  const arrays = Array.from({ length: 1024 }, () => PATTERNS.normal('float32', 100));
  let next = 0;
  const timeInTurn = (call: (x: Column) => unknown): Promise<number> =>
    measure(() => call(arrays[next++ % arrays.length]!));
  const ours: Contender = async (job) => ({
    us: await timeInTurn(callFor(job)),
    result: callFor(job)(job.x),
  });
  const sortOfCopy: Contender = async () => ({ us: await timeInTurn((x) => x.slice().sort()) });
  for (const op of OPS) {
    const job = jobOn(arrays[0]!, op, 'normal', 10);
    await bench.run(job, { javascript: 1 }, { ours, peers: new Map([['javascript', sortOfCopy]]) });
  }
}

// The CPU device counts scratch, and keeps it in its cache after the call.
async function bytesUsed({ op, x, k }: Job): Promise<number> {
  const cpu = openDevice('cpu');
  using resident = cpu.upload(x);
  await cpu.synchronize();
  cpu.trim();
  const result =
    op === 'topk' ? topk(resident, k) : op === 'sort' ? sort(resident) : argsort(resident);
  await cpu.synchronize();
  const { liveBytes, cachedBytes } = cpu.memory();
  result.dispose();
  return liveBytes + cachedBytes;
}

async function growth(bench: Bench): Promise<void> {
  const [small, large] = [
    PATTERNS.normal('float32', LARGE / 10),
    PATTERNS.normal('float32', LARGE),
  ];
  for (const op of OPS) {
    const overFloor = async (x: Column): Promise<number> => {
      const row = await bench.run(jobOn(x, op), { floor: null });
      return row.us / row.peers.floor!;
    };
    const time = (await overFloor(large)) / (await overFloor(small));
    const memory = (await bytesUsed(jobOn(large, op))) / (await bytesUsed(jobOn(small, op)));
    bench.print(
      `    time over the floor grows ${time.toFixed(2)}× ${verdict(time <= 1.4, '1.4×')}`,
    );
    bench.print(`    memory grows ${memory.toFixed(2)}× ${verdict(memory <= 10.5, '10.5×')}`);
  }
}

async function scaling(bench: Bench): Promise<void> {
  const x = PATTERNS.normal('float32', LARGE);
  for (const op of OPS) {
    for (let threads = 1; threads <= bench.threads; threads *= 2) {
      await bench.run(jobOn(x, op), op === 'topk' ? { floor: null } : {}, { threads });
    }
  }
}

async function importTime(bench: Bench): Promise<void> {
  const library = JSON.stringify(import.meta.resolve('../../../dist/index.js'));
  const source = `const start = performance.now();
    await import(${library});
    console.log(1000 * (performance.now() - start));`;
  const args = ['--input-type=module', '--eval', source];
  const times = Array.from({ length: SAMPLES }, () => Number(execFileSync(process.execPath, args)));
  const ms = summarise(times).medianUs / 1000;
  bench.print(`import in a new process: ${ms.toFixed(1)} ms ${verdict(ms < 30, '30 ms')}`);
}

export const SECTIONS: Record<string, (bench: Bench) => Promise<void>> = {
  topk: topkTargets,
  'topk-patterns': topkPatterns,
  sort: sortTargets,
  'one-thread': oneThread,
  argsort: argsortTargets,
  patterns,
  flights,
  sampling,
  table,
  small: smallCalls,
  growth,
  import: importTime,
  scaling,
};
