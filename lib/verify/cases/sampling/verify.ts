import type { Sampler, VerifyOptions } from '../../../sampling/index.js';
import { requireValues, wrongAnswer } from '../../answers.js';
import { Tensor } from '../../inputs.js';
import { TOP_P, type OperationSpec } from '../../operation.js';
import {
  drawOne,
  passesFilters,
  processed,
  rowOf,
  type RowRequest,
} from '../../reference/sampling.js';
import { fixedNumbers } from '../fixed.js';
import { LOGIT_TYPES } from './sample.js';
import { SamplerInput } from './sampler-input.js';

type Args = [
  sampler: SamplerInput,
  logits: Tensor,
  drafts: Tensor,
  options: { slots?: number[]; mask?: Tensor },
];

type Choose = (logits: Float32Array<ArrayBuffer>, request: RowRequest, row: number) => number;

/** Decodes each sequence token by token. `choose` gets a row after its mask, bias and penalties. */
function decode(choose: Choose, ...[sampler, logits, drafts, { mask }]: Args): number[][] {
  const positions = logits.shape[1]!;
  const requests: RowRequest[] = [];
  return sampler.requests.map((request, sequence) => {
    const drawn: number[] = [];
    for (let i = 0; i < positions; i++) {
      const row = sequence * positions + i;
      requests[row] = { ...request, output: [...(request.output ?? []), ...drawn] };
      drawn.push(choose(processed({ logits, requests, mask }, row), request, row));
      if (drawn[i] !== drafts.values[row - sequence]) break;
    }
    return drawn;
  });
}

function resultOf(drawn: number[][], logits: Tensor): { tokens: number[]; counts: number[] } {
  const length = logits.shape[1]!;
  return {
    tokens: drawn.flatMap((own) => Array.from({ length }, (_, i) => own[i] ?? -1)),
    counts: drawn.map((own) => own.length),
  };
}

/** With up to four drafts a sequence, each its position's best token. */
function argsFor(x: Tensor, request: RowRequest): Args {
  const positions = [5, 4, 3, 2, 1].find((count) => x.rows % count === 0)!;
  const sequences = x.rows / positions;
  const drafts = Int32Array.from({ length: sequences * (positions - 1) }, (_, i) =>
    drawOne(rowOf(x, i + Math.floor(i / (positions - 1))), { temperature: 0 }),
  );
  return [
    new SamplerInput(x.width, Array<RowRequest>(sequences).fill(request)),
    new Tensor(x.data, [sequences, positions, x.width], x.dtype),
    new Tensor(drafts),
    {},
  ];
}

export const verify: OperationSpec<Args> = {
  call: (sampler: Sampler, logits: Float32Array, drafts: Int32Array, options: VerifyOptions) =>
    sampler.verify(logits, drafts, options),
  reference: (...args) => resultOf(decode(drawOne, ...args), args[1]),
  verify(answer, ...args) {
    const drawn = decode(
      (logits, request, row) => {
        const token = answer.tokens!.values[row] as number;
        if (passesFilters(logits, token, request)) return token;
        throw wrongAnswer(`token ${token} should have been filtered out, in row ${row}`);
      },
      ...args,
    );
    requireValues(answer, resultOf(drawn, args[1]));
  },
  checks: () =>
    [{ temperature: 0, presencePenalty: 1 }, { topK: 2 }].map((request) => ({
      variant: 'topK' in request ? 'top-k' : 'penalty',
      args: argsFor(fixedNumbers('bfloat16', [10, 301], 256, 1 / 16), request),
    })),
  bench: {
    k: 50,
    dtypes: LOGIT_TYPES,
    args: (x, { k }) => argsFor(x, { topK: k ?? 0, topP: TOP_P }),
  },
};
