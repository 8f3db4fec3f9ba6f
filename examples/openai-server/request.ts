// The body of a request, checked and in hipsort's terms.
import type { SlotOptions } from 'hipsort';
import type { z } from 'zod';

import { breakerEncoder } from './breakers.js';
import { HttpError, refuse } from './errors.js';
import { chatFields, completionFields, STAGES, type SharedFields } from './fields.js';
import type { Model } from './model.js';

export interface CompletionRequest {
  /** `n` for each prompt. */
  choices: { prompt: number[]; options: SlotOptions }[];
  promptTokens: number;
  maxTokens: number;
  stops: string[];
  /** The JSON schema that each answer must follow. */
  schema: object | undefined;
  stream: boolean;
  streamsUsage: boolean;
}

function parse<T>(fields: z.ZodType<T>, body: unknown): T {
  if (typeof body !== 'object' || !body) throw new HttpError(400, 'The body must be a JSON object');
  // A client may send null for a default.
  const result = fields.safeParse(
    Object.fromEntries(Object.entries(body).filter(([, value]) => value !== null)),
  );
  if (result.success) return result.data;
  const issue = result.error.issues[0]!;
  if (issue.path.length > 0) refuse(String(issue.path[0]), issue.message);
  return refuse((issue as z.core.$ZodIssueUnrecognizedKeys).keys[0]!, 'this server lacks it');
}

/** As in llama-server, a stage that `samplers` leaves out is off. */
function inOrderOf(samplers: string[], options: SlotOptions): SlotOptions {
  const first = ['penalties', 'dry'].filter((name) => samplers.includes(name));
  if (new Set(samplers).size < samplers.length || first.some((name, i) => samplers[i] !== name)) {
    refuse('samplers', 'name each stage once, and penalties and then dry before the others');
  }
  const left = (name: string): boolean => !samplers.includes(name);
  const unused = [
    ...Object.entries(STAGES).flatMap(([name, stage]) => (left(name) ? stage : [])),
    ...(left('dry') ? ['dry'] : []),
    ...(left('penalties') ? ['repetitionPenalty', 'frequencyPenalty', 'presencePenalty'] : []),
  ];
  return {
    ...options,
    ...Object.fromEntries(unused.map((option) => [option, null])),
    order: samplers.slice(first.length).map((name) => STAGES[name as keyof typeof STAGES]),
  };
}

export class RequestParser {
  readonly #model: Model;
  readonly #mostChoices: number;
  readonly #encodeBreaker: (breaker: string) => number[][];

  constructor(model: Model, mostChoices: number) {
    this.#model = model;
    this.#mostChoices = mostChoices;
    this.#encodeBreaker = breakerEncoder(model);
  }

  completion(body: unknown): CompletionRequest {
    const fields = parse(completionFields, body);
    const { prompt, n = 1, best_of = n, max_tokens = 16, logprobs } = fields;
    if (best_of !== n) refuse('best_of', 'it must equal n');
    const isList = Array.isArray(prompt) && prompt.length > 0 && typeof prompt[0] !== 'number';
    const prompts = ((isList ? prompt : [prompt]) as (string | number[])[]).map((one) =>
      typeof one === 'string' ? this.#model.tokenizer.encode(one).ids : one,
    );
    return this.#request(fields, 'prompt', prompts, max_tokens, logprobs);
  }

  chat(body: unknown): CompletionRequest {
    const fields = parse(chatFields, body);
    const { messages, logprobs, top_logprobs = 0 } = fields;
    if (top_logprobs > 0 && !logprobs) refuse('top_logprobs', 'it needs logprobs: true');
    const prompt = this.#model.encodeChat(
      messages.map(({ role, content, name }) => ({ role, content, ...(name && { name }) })),
    );
    const room = Math.max(this.#model.contextLength - prompt.length, 1);
    const maxTokens = fields.max_completion_tokens ?? fields.max_tokens ?? room;
    return this.#request(
      fields,
      'messages',
      [prompt],
      maxTokens,
      logprobs ? top_logprobs : undefined,
    );
  }

  #request(
    fields: SharedFields,
    promptField: string,
    prompts: number[][],
    maxTokens: number,
    topLogprobs: number | undefined,
  ): CompletionRequest {
    const { vocab, contextLength } = this.#model;
    const { n = 1, seed, response_format: format } = fields;
    if (prompts.length * n > this.#mostChoices) {
      refuse(n > 1 ? 'n' : promptField, `a request may have at most ${this.#mostChoices} choices`);
    }
    if (prompts.some((prompt) => prompt.length === 0 || prompt.some((id) => id >= vocab))) {
      refuse(promptField, `it must have at least one token, and only ids below ${vocab}`);
    }
    if (prompts.some((prompt) => prompt.length + maxTokens > contextLength)) {
      refuse(promptField, `together with max_tokens it may have at most ${contextLength} tokens`);
    }
    if (Object.keys(fields.logit_bias).some((id) => Number(id) >= vocab)) {
      refuse('logit_bias', `its keys must be token ids below ${vocab}`);
    }
    const options = {
      ...this.#sampling(fields),
      logprobs: topLogprobs !== undefined,
      topLogprobs: Math.min(topLogprobs ?? 0, vocab),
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
      stops: [fields.stop].flat(),
      schema:
        format.type === 'text'
          ? undefined
          : format.type === 'json_object'
            ? format.schema
            : format.json_schema.schema,
      stream: fields.stream,
      streamsUsage: fields.stream_options?.include_usage === true,
    };
  }

  #sampling(fields: SharedFields): SlotOptions {
    const { repeat_penalty, repeat_last_n, repetition_penalty = repeat_penalty } = fields;
    if ((repeat_penalty ?? repetition_penalty) !== repetition_penalty) {
      refuse('repeat_penalty', 'it must equal repetition_penalty, if both are given');
    }
    const options: SlotOptions = {
      temperature: fields.temperature,
      topK: fields.top_k,
      topP: fields.top_p,
      minP: fields.min_p,
      typicalP: fields.typical_p,
      topNSigma: fields.top_n_sigma,
      xtc: { probability: fields.xtc_probability, threshold: fields.xtc_threshold },
      bias: fields.logit_bias,
      repetitionPenalty: repetition_penalty,
      frequencyPenalty: fields.frequency_penalty,
      presencePenalty: fields.presence_penalty,
      // Under llama-server's names, the penalties work as they do there.
      ...((repeat_penalty ?? repeat_last_n) !== undefined && {
        penaltyWindow: repeat_last_n ?? 64,
        penalizePrompt: true,
      }),
      dry: {
        multiplier: fields.dry_multiplier,
        base: fields.dry_base,
        allowedLength: fields.dry_allowed_length,
        window: fields.dry_penalty_last_n,
        breakers: fields.dry_multiplier
          ? fields.dry_sequence_breakers.flatMap(this.#encodeBreaker)
          : [],
      },
    };
    return fields.samplers ? inOrderOf(fields.samplers, options) : options;
  }
}
