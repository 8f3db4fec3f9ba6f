// Sampling in plain JavaScript and float64, with the filters in their default order.
import { requireValues, wrongAnswer } from '../answers.js';
import type { Answer, Tensor } from '../inputs.js';
import { byValue, firstInOrder, isSet, positions } from './order.js';

/** What decides one row's draw. */
export interface Request {
  temperature?: number;
  topK?: number;
  topP?: number;
  minP?: number;
  bias?: Map<number, number>;
  prompt?: readonly number[];
  output?: readonly number[];
  repetitionPenalty?: number;
  frequencyPenalty?: number;
  presencePenalty?: number;
  [other: string]: unknown;
}

export interface Batch {
  logits: Tensor;
  /** One a row. */
  requests: readonly Request[];
  mask?: Tensor | undefined;
  logprobs?: boolean | undefined;
  topLogprobs?: number | undefined;
}

export const LOGPROB_TOLERANCE = 1e-5;

export function rowOf({ values, width }: Tensor, row: number): Float32Array<ArrayBuffer> {
  return (values as Float32Array<ArrayBuffer>).subarray(row * width, (row + 1) * width);
}

/** A row after its mask, bias and penalties. */
export function processed(
  { logits, requests, mask }: Batch,
  row: number,
): Float32Array<ArrayBuffer> {
  const { bias, prompt = [], output = [], ...penalties } = requests[row]!;
  const { repetitionPenalty = 1, frequencyPenalty = 0, presencePenalty = 0 } = penalties;
  if (!mask && !bias && prompt.length + output.length === 0) return rowOf(logits, row);
  const own = rowOf(logits, row).slice();
  for (let token = 0; mask && token < own.length; token++) {
    if (!isSet(mask, own.length, row, token)) own[token] = -Infinity;
  }
  for (const [token, added] of bias ?? []) own[token]! += added;
  for (const token of new Set([...prompt, ...output])) {
    own[token]! *= own[token]! > 0 ? 1 / repetitionPenalty : repetitionPenalty;
  }
  for (const token of output) own[token]! -= frequencyPenalty;
  for (const token of new Set(output)) own[token]! -= presencePenalty;
  return own;
}

/** The log of the sum of the exponentials: a logit less this is its logprob. */
export function logSumExp(logits: Float32Array): number {
  let [peak, sum] = [-Infinity, 0];
  for (let i = 0; i < logits.length; i++) if (logits[i]! > peak) peak = logits[i]!;
  for (let i = 0; i < logits.length; i++) sum += Math.exp(logits[i]! - peak) || 0;
  return peak + Math.log(sum);
}

function best(logits: Float32Array<ArrayBuffer>, k: number): number[] {
  return firstInOrder(logits, { start: 0, end: logits.length }, k, {
    descending: true,
    nan: 'last',
  });
}

export function drawOne(logits: Float32Array<ArrayBuffer>, request: Request): number {
  const { temperature = 1, topK = 0, topP = 1, minP = 0 } = request;
  const [first] = topK > 0 && temperature > 0 ? [] : best(logits, 1);
  if (temperature === 0) return first!;
  const all = topK > 0 ? Int32Array.from(best(logits, topK)) : positions(logits.length);
  if (topK <= 0 && topP < 1) all.sort(byValue(logits, { descending: true, nan: 'last' }));
  const peak = logits[first ?? all[0]!]!;
  const weights = new Float64Array(all.length).map(
    (_, i) => Math.exp((logits[all[i]!]! - peak) / temperature) || 0,
  );
  const wanted = topP * weights.reduce((a, b) => a + b);
  let [reached, kept] = [0, 0];
  const sums = weights.map((weight) => {
    if (reached < wanted && weight >= minP) kept += weight;
    reached += weight;
    return kept;
  });
  const point = Math.random() * kept;
  return all[sums.findIndex((sum) => sum > point)] ?? -1;
}

function logprobsOf({ logits, logprobs, topLogprobs }: Batch, tokens: Int32Array): object {
  const own: number[] = [];
  const top = { tokens: [] as number[], logprobs: [] as number[] };
  for (let row = 0; (logprobs || topLogprobs) && row < tokens.length; row++) {
    const raw = rowOf(logits, row);
    const offset = logSumExp(raw);
    own.push(raw[tokens[row]!]! - offset);
    for (const token of best(raw, topLogprobs ?? 0)) {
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
export function passesFilters(logits: Float32Array, token: number, request: Request): boolean {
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
