// The fields that a request may have. Any other is refused, since it might be meant to change the answer.
import { z } from 'zod';

export const MOST_LOGPROBS = 20;

const between = (least: number, most: number) => z.number().min(least).max(most).optional();
const count = (least: number, most = 2 ** 31 - 1) => z.int().min(least).max(most).optional();
const ignored = z.unknown().optional();
/** What this server lacks may still be sent with the value that turns it off. */
const off = (value: string | number | boolean) =>
  z.literal(value, `this server supports only ${JSON.stringify(value)}`).optional();

/** llama-server's name for each stage that can change its place, and hipsort's. */
export const STAGES = {
  top_n_sigma: 'topNSigma',
  top_k: 'topK',
  typ_p: 'typicalP',
  top_p: 'topP',
  min_p: 'minP',
  xtc: 'xtc',
  temperature: 'temperature',
} as const;

const stop = z.string().min(1);
const schema = z.record(z.string(), z.unknown());

const shared = z.strictObject({
  n: count(1),
  max_tokens: count(1),
  seed: z.number().refine(Number.isInteger, 'expected an integer').optional(),
  stop: z.union([stop, z.array(stop).max(4)]).default([]),
  stream: z.boolean().default(false),
  stream_options: z.object({ include_usage: z.boolean().nullish() }).optional(),
  temperature: between(0, 2),
  top_p: between(0, 1),
  frequency_penalty: between(-2, 2),
  presence_penalty: between(-2, 2),
  logit_bias: z
    .record(z.string().regex(/^(0|[1-9]\d*)$/), z.number().min(-100).max(100))
    .default({}),
  response_format: z
    .discriminatedUnion('type', [
      z.strictObject({ type: z.literal('text') }),
      z.strictObject({
        type: z.literal('json_object'),
        schema: schema.default({ type: 'object' }),
      }),
      z.strictObject({ type: z.literal('json_schema'), json_schema: z.object({ schema }) }),
    ])
    .default({ type: 'text' }),

  // vLLM's and llama-server's.
  top_k: count(-1),
  min_p: between(0, 1),
  repetition_penalty: between(0.01, 100),
  repeat_penalty: between(0.01, 100),
  repeat_last_n: count(-1),
  typical_p: between(0, 1),
  top_n_sigma: between(-100, 100),
  xtc_probability: between(0, 1),
  xtc_threshold: between(0, 1),
  dry_multiplier: between(0, 100),
  dry_base: between(1, 100),
  dry_allowed_length: count(0),
  dry_penalty_last_n: count(-1),
  dry_sequence_breakers: z.array(z.string().min(1).max(40)).max(64).default(['\n', ':', '"', '*']),
  samplers: z.array(z.enum(['penalties', 'dry', ...Object.keys(STAGES)])).optional(),
  mirostat: off(0),
  dynatemp_range: off(0),
  ignore_eos: off(false),

  model: ignored,
  user: ignored,
  metadata: ignored,
  store: ignored,
  service_tier: ignored,
  safety_identifier: ignored,
  prompt_cache_key: ignored,
  cache_prompt: ignored,
});

export type SharedFields = z.infer<typeof shared>;

const tokens = z.array(z.int().min(0));

export const completionFields = shared.extend({
  prompt: z.union([z.string(), tokens, z.array(z.union([z.string(), tokens]))]),
  logprobs: count(0, MOST_LOGPROBS),
  best_of: count(1),
  echo: off(false),
  suffix: off(''),
});

const textParts = z
  .array(z.object({ type: z.literal('text'), text: z.string() }))
  .transform((parts) => parts.map(({ text }) => text).join(''));

// A reply that is sent back as it came has more fields, none of which is part of the prompt.
const message = z.object({
  role: z
    .enum(['system', 'developer', 'user', 'assistant'])
    .transform((role) => (role === 'developer' ? 'system' : role)),
  content: z.union([z.string(), textParts], 'expected text'),
  name: z.string().optional(),
  tool_calls: z.array(z.never('this server lacks tools')).nullish(),
});

export const chatFields = shared.extend({
  messages: z.array(message).min(1),
  max_completion_tokens: count(1),
  logprobs: z.boolean().default(false),
  top_logprobs: count(0, MOST_LOGPROBS),
  tools: z.array(z.never('this server lacks tools')).optional(),
  tool_choice: z.enum(['none', 'auto']).optional(),
  parallel_tool_calls: ignored,
});
