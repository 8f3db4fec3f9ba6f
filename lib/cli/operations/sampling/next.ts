import { createSampler, type NextOptions, type Sampler } from '../../../ops/sampling/index.js';
import { TOP_P } from '../../bench/report.js';
import {
  firstInOrder,
  fixedMask,
  fixedNumbers,
  Input,
  numbersIn,
  sixFloats,
  Tensor,
  type Integers,
  type Operation,
  type Place,
} from '../common/index.js';
import {
  LOGPROB_TOLERANCE,
  referenceDraw,
  rowOf,
  verifyDraw,
  type Batch,
  type Request,
} from './reference.js';
import { everyOption, LOGIT_TYPES, VOCABULARY } from './sample.js';

/** Stands for a sampler whose slots hold these requests. */
export class SamplerInput extends Input {
  constructor(
    readonly vocab: number,
    readonly requests: readonly Request[],
    readonly report: Pick<Batch, 'logprobs' | 'topLogprobs'> = {},
  ) {
    super();
  }

  make({ device, resident }: Place): Sampler {
    const { vocab, requests, report } = this;
    const slots = requests.length;
    const sampler = createSampler({ device: resident ? device : 'cpu', vocab, slots, ...report });
    requests.forEach((request, slot) => sampler.set(slot, { seed: slot, ...request }));
    return sampler;
  }
}

type Args = [sampler: SamplerInput, logits: Tensor, options: { slots?: Integers; mask?: Tensor }];

function batchOf(...[{ requests, report }, logits, { slots, mask }]: Args): Batch {
  const ofRows = slots ? numbersIn(slots).map((slot) => requests[slot]!) : requests;
  return { logits, requests: ofRows, mask, ...report };
}

/** Each penalty falls on its row's best tokens, so a greedy draw shows whether it was applied. */
function penalised(logits: Tensor, row: number, penalty: Request): Request {
  const output = firstInOrder(rowOf(logits, row), { start: 0, end: logits.width }, 30, {
    descending: true,
  });
  return { temperature: 0, output, ...penalty };
}

export const next: Operation<Args> = {
  call: (sampler: Sampler, logits: Float32Array, options: NextOptions) =>
    sampler.next(logits, options),
  examples: () => [
    [new SamplerInput(6, [everyOption()]), sixFloats(), { slots: [0], mask: fixedMask(1, 6) }],
  ],
  reference: (...args) => referenceDraw(batchOf(...args)),
  verify: (answer, ...args) => verifyDraw(answer, batchOf(...args)),
  tolerance: LOGPROB_TOLERANCE,

  *checks() {
    for (const dtype of ['float32', 'bfloat16'] as const) {
      const logits = fixedNumbers(dtype, [3, 3001], 256, 1 / 16);
      const penalties = [
        penalised(logits, 1, { frequencyPenalty: 1 }),
        penalised(logits, 2, { presencePenalty: 1 }),
        penalised(logits, 0, { repetitionPenalty: 2, prompt: [7] }),
      ];
      const slots = new Tensor(Int32Array.of(2, 0, 1));
      yield { variant: 'penalties', args: [new SamplerInput(3001, penalties), logits, { slots }] };
      const filters = [{ topK: 50, topP: 0.9 }, { topP: 0.5 }, { temperature: 0 }];
      const sampler = new SamplerInput(3001, filters, { logprobs: true, topLogprobs: 3 });
      yield { variant: 'mask', args: [sampler, logits, { mask: fixedMask(3, 3001) }] };
    }
  },

  bench: {
    k: 50,
    dtypes: LOGIT_TYPES,
    args(x, { k }) {
      const requests = Array.from({ length: x.rows }, () => ({ topK: k ?? 0, topP: TOP_P }));
      return [new SamplerInput(x.width, requests), x, {}];
    },
    jobs: [{ rows: 64, width: VOCABULARY, dtype: 'bfloat16', k: 50, data: 'zipf' }],
  },
};
