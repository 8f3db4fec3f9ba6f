import { argsort as call } from '../../ops/index.js';
import { Tensor } from '../inputs.js';
import type { Check, OperationSpec } from '../operation.js';
import { zipfOffsets } from '../patterns.js';
import { referenceArgsort, verifyOrder, type SortArgs } from '../reference/sort.js';
import { fixedBits, fixedNumbers, KEY_TYPES, SEGMENTS } from './fixed.js';

type Path = [algorithm: string | undefined, rows: number, width: number];

const GPU_PATHS: Path[] = [
  ['blockSort', 70, 33],
  ['blockSort', 9, 333],
  ['blockSort', 1, 4200],
  ['sampleSort', 2, 9001],
  ['sampleSort', 19, 9001],
  ['sampleSort', 1, 60_001],
  // rocPRIM changes its algorithm at 1,024, 100,000 and 1,048,576 keys, and by 3,000 segments.
  ['radixSort', 2, 1000],
  ['radixSort', 1, 5001],
  ['radixSort', 1, 1_048_577],
  ['segmentedSort', 3, 9001],
  ['segmentedSort', 3001, 33],
];

const CPU_PATHS: Path[] = [
  [undefined, 70, 33],
  [undefined, 1, 70_001],
];

/** `sort` takes the same ways through the kernels. */
export function* sortChecks(onGpu: boolean): Iterable<Check<SortArgs>> {
  for (const dtype of KEY_TYPES) {
    for (const [algorithm, rows, width] of onGpu ? GPU_PATHS : CPU_PATHS) {
      const unrecordable = algorithm === 'segmentedSort';
      yield { algorithm, unrecordable, args: [fixedBits(dtype, [rows, width]), {}] };
    }
    if (onGpu && dtype === 'int64') {
      // A narrower range takes fewer passes.
      const { data, shape } = fixedBits(dtype, [2, 7001]);
      const narrowed = (data as BigInt64Array).map((value, i) => value >> (i < 7001 ? 40n : 20n));
      const x = new Tensor(narrowed, shape);
      yield { algorithm: 'radixSort', variant: 'small ranges', args: [x, {}] };
    }
    if (onGpu) {
      // Finite floats are interpolated by value, and a few values far apart are merged.
      const [spread, few] = [
        fixedNumbers(dtype, [9, 333], 120, 0.37),
        fixedNumbers(dtype, [2, 9001], 3, 5),
      ];
      yield { algorithm: 'blockSort', variant: 'small numbers', args: [spread, {}] };
      yield { algorithm: 'sampleSort', variant: 'three values', args: [few, {}] };
      for (const [rows, limit] of [
        [1, 120],
        [2, 60_000],
      ] as const) {
        const x = fixedNumbers(dtype, [rows, 9001], dtype === 'int8' ? 120 : limit);
        yield { algorithm: 'rangeSort', variant: 'a narrow range', args: [x, {}] };
      }
    }
    const [rows, flat] = [fixedBits(dtype, [3, 333]), fixedBits(dtype, [SEGMENTS.length])];
    yield { variant: 'descending', args: [rows, { descending: true, nan: 'last' }] };
    yield { variant: 'segments', args: [flat, { offsets: SEGMENTS.offsets }] };
    if (onGpu) yield { variant: 'long segments', args: [flat, { offsets: [9, 20_000] }] };
  }
}

export const argsort: OperationSpec<SortArgs> = {
  call,
  reference: referenceArgsort,

  *checks(onGpu) {
    yield* sortChecks(onGpu);
    if (!onGpu) return;
    const algorithm = 'sampleSort';
    yield { algorithm: 'unluckySampleSort', args: [fixedBits('float32', [120_001]), {}] };
    yield { algorithm, variant: 'two levels', args: [fixedBits('float32', [550_001]), {}] };
  },

  bench: {
    args: (x, { ragged }) =>
      ragged ? [x.flat(), { offsets: new Tensor(zipfOffsets(x.length)) }] : [x, {}],
    verify: verifyOrder,
  },
};
