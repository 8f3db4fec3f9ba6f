// The body of a POST to /v1/completions, checked and in hipsort's terms.
import type { SlotOptions } from 'hipsort';

import type { Model } from './model.js';

export const MOST_LOGPROBS = 20;

export class HttpError extends Error {
  readonly status: number;
  readonly param: string | null;

  constructor(status: number, message: string, param: string | null = null) {
    super(message);
    this.status = status;
    this.param = param;
  }
}

export interface CompletionRequest {
  /** `n` for each prompt. */
  choices: { prompt: number[]; options: SlotOptions }[];
  promptTokens: number;
  maxTokens: number;
  stops: string[];
  stream: boolean;
  streamsUsage: boolean;
}

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function refuse(param: string, wanted: string): never {
  throw new HttpError(400, `${param} must be ${wanted}`, param);
}

function promptsOf(prompt: unknown, { tokenizer, vocab }: Model): number[][] {
  const isToken = (id: unknown): boolean =>
    typeof id === 'number' && Number.isInteger(id) && id >= 0 && id < vocab;
  const isBatch = Array.isArray(prompt) && prompt.length > 0 && typeof prompt[0] !== 'number';
  return (isBatch ? prompt : [prompt]).map((one: unknown) => {
    const ids = typeof one === 'string' ? tokenizer.encode(one).ids : one;
    if (Array.isArray(ids) && ids.length > 0 && ids.every(isToken)) return ids as number[];
    return refuse('prompt', `text or token ids below ${vocab}, not empty, or a list of those`);
  });
}

function biasOf(bias: unknown, vocab: number): Record<string, number> {
  const isPair = ([id, added]: [string, unknown]): boolean =>
    /^(0|[1-9]\d*)$/.test(id) && +id < vocab && typeof added === 'number' && Math.abs(added) <= 100;
  if (isObject(bias) && Object.entries(bias).every(isPair)) return bias as Record<string, number>;
  return refuse(
    'logit_bias',
    `an object from token ids below ${vocab} to numbers from -100 to 100`,
  );
}

function stopsOf(stop: unknown): string[] {
  const stops = [stop].flat();
  const isText = (one: unknown): one is string => typeof one === 'string' && one !== '';
  return stops.length <= 4 && stops.every(isText)
    ? stops
    : refuse('stop', 'up to 4 strings, none empty');
}

export function parseRequest(body: unknown, model: Model, slots: number): CompletionRequest {
  if (!isObject(body)) throw new HttpError(400, 'The body must be a JSON object');
  const number = (name: string, least: number, most: number, whole = false): number | undefined => {
    const value = body[name] ?? undefined;
    if (value === undefined) return undefined;
    const fits = typeof value === 'number' && value >= least && value <= most;
    if (fits && (!whole || Number.isInteger(value))) return value;
    return refuse(name, `${whole ? 'an integer' : 'a number'} from ${least} to ${most}`);
  };

  const n = number('n', 1, slots, true) ?? 1;
  for (const name of ['echo', 'suffix'])
    if (body[name]) refuse(name, 'left out: this server lacks it');
  if ((body.best_of ?? n) !== n) refuse('best_of', 'equal to n, or left out');
  if (typeof (body.stream ?? false) !== 'boolean') refuse('stream', 'true or false');
  const prompts = promptsOf(body.prompt, model);
  if (prompts.length * n > slots) refuse('prompt', `a list of at most ${Math.floor(slots / n)}`);
  const maxTokens = number('max_tokens', 1, model.contextLength, true) ?? 16;
  if (prompts.some((prompt) => prompt.length + maxTokens > model.contextLength)) {
    refuse('prompt', `at most ${model.contextLength} tokens long, together with max_tokens`);
  }

  const seed = number('seed', -(2 ** 63), 2 ** 63, true);
  const topLogprobs = number('logprobs', 0, Math.min(MOST_LOGPROBS, model.vocab), true);
  const options: SlotOptions = {
    temperature: number('temperature', 0, 2),
    topP: number('top_p', 0, 1),
    frequencyPenalty: number('frequency_penalty', -2, 2),
    presencePenalty: number('presence_penalty', -2, 2),
    bias: biasOf(body.logit_bias ?? {}, model.vocab),
    logprobs: topLogprobs !== undefined,
    topLogprobs: topLogprobs ?? 0,
    // OpenAI lacks these three, and vLLM has them.
    topK: number('top_k', -1, 2 ** 31 - 1, true),
    minP: number('min_p', 0, 1),
    repetitionPenalty: number('repetition_penalty', 0.01, 100),
  };
  return {
    choices: prompts.flatMap((prompt) =>
      Array.from({ length: n }, (_, i) => ({
        prompt,
        options: { ...options, seed: seed === undefined ? null : BigInt(seed) + BigInt(i) },
      })),
    ),
    promptTokens: prompts.flat().length,
    maxTokens,
    stops: stopsOf(body.stop ?? []),
    stream: body.stream === true,
    streamsUsage: isObject(body.stream_options) && body.stream_options.include_usage === true,
  };
}
