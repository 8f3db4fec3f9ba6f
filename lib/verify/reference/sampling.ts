// A batch's draws in plain JavaScript and float64, and what must hold of the library's.
import { requireValues, wrongAnswer } from '../answers.js';
import type { Answer, Tensor } from '../inputs.js';
import { bestTokens, distributionOf, stagesOf, type Filters, type Logits } from './filters.js';
import { isSet } from './order.js';
import { processedLogits, type Penalties } from './penalties.js';

/** What decides one row's draw. */
export interface RowRequest extends Filters, Penalties {
  [other: string]: unknown;
}

export interface Batch {
  logits: Tensor;
  /** One a row. */
  requests: readonly RowRequest[];
  mask?: Tensor | undefined;
  logprobs?: boolean | undefined;
  topLogprobs?: number | undefined;
}

export const LOGPROB_TOLERANCE = 1e-5;

const USUAL_STAGES = ['temperature', 'topK', 'topP', 'minP'];

export function rowOf({ values, width }: Tensor, row: number): Logits {
  return (values as Logits).subarray(row * width, (row + 1) * width);
}

/** A row after its mask, bias and penalties. */
export function processed({ logits, requests, mask }: Batch, row: number): Logits {
  const allows = mask && ((token: number): boolean => isSet(mask, logits.width, row, token));
  return processedLogits(rowOf(logits, row), requests[row]!, { allows });
}

/** The log of the sum of the exponentials: a logit less this is its logprob. */
export function logSumExp(logits: Float32Array): number {
  let [peak, sum] = [-Infinity, 0];
  for (let i = 0; i < logits.length; i++) if (logits[i]! > peak) peak = logits[i]!;
  for (let i = 0; i < logits.length; i++) sum += Math.exp(logits[i]! - peak) || 0;
  return peak + Math.log(sum);
}

export function drawOne(logits: Logits, request: RowRequest): number {
  const { tokens, chances } = distributionOf(logits, request, { coin: Math.random() });
  let left = Math.random();
  return tokens[chances.findIndex((chance) => (left -= chance) < 0)] ?? tokens.at(-1) ?? -1;
}

function logprobsOf({ logits, logprobs, topLogprobs }: Batch, tokens: Int32Array): object {
  const own: number[] = [];
  const top = { tokens: [] as number[], logprobs: [] as number[] };
  for (let row = 0; (logprobs || topLogprobs) && row < tokens.length; row++) {
    const raw = rowOf(logits, row);
    const offset = logSumExp(raw);
    own.push(raw[tokens[row]!]! - offset);
    for (const token of bestTokens(raw, topLogprobs ?? 0)) {
      top.tokens.push(token);
      top.logprobs.push(raw[token]! - offset);
    }
  }
  return { tokens, ...(logprobs && { logprobs: own }), ...(topLogprobs && { top }) };
}

/** It draws with `Math.random`, so its tokens are as likely as the library's, but not the same. */
export function referenceDraw(batch: Batch): object {
  const tokens = Int32Array.from(batch.requests, (own, row) => drawOne(processed(batch, row), own));
  return logprobsOf(batch, tokens);
}

/** In linear time: fewer than k tokens, and less than p of the mass, are ahead of this one. */
function passesUsualFilters(logits: Logits, token: number, request: RowRequest): boolean {
  const { temperature = 1, topK = 0, topP = 1, minP = 0 } = request;
  const drawn = logits[token] ?? -Infinity;
  let [ahead, massAhead, mass, greatest] = [0, 0, 0, 1];
  for (let i = 0; i < logits.length; i++) {
    if (!(logits[i]! > -Infinity)) continue;
    const weight = logits[i] === drawn ? 1 : Math.exp((logits[i]! - drawn) / (temperature || 1));
    mass += weight;
    if (logits[i]! > drawn || (logits[i] === drawn && i < token)) {
      ahead++;
      massAhead += weight;
      greatest = Math.max(greatest, weight);
    }
  }
  if (token === -1) return mass === 0;
  const most = temperature === 0 ? 1 : topK > 0 ? topK : Infinity;
  const likely = massAhead <= (topP + 1e-5) * mass && !(minP * greatest > 1 + 1e-5);
  return drawn > -Infinity && ahead < most && likely;
}

/** Whether some seed could draw this token. The usual requests are checked with no sort. */
export function passesFilters(logits: Logits, token: number, request: RowRequest): boolean {
  const isUsual = stagesOf(request).every((stage) => USUAL_STAGES.includes(stage));
  if (token === -1 || (isUsual && !request.order && !request.topPMass)) {
    return passesUsualFilters(logits, token, request);
  }
  const coins = [0, 1 - 2 ** -24];
  const choices = [1e-5, -1e-5].flatMap((slack) => coins.map((coin) => ({ slack, coin })));
  return choices.some((own) => distributionOf(logits, request, own).tokens.includes(token));
}

/** What must hold of any draw, whatever its seed. */
export function verifyDraw(answer: Answer, batch: Batch): void {
  const tokens = answer.tokens!.values as Int32Array;
  batch.requests.forEach((request, row) => {
    if (!passesFilters(processed(batch, row), tokens[row]!, request)) {
      throw wrongAnswer(`token ${tokens[row]} should have been filtered out, in row ${row}`);
    }
  });
  requireValues(answer, logprobsOf(batch, tokens), LOGPROB_TOLERANCE);
}
