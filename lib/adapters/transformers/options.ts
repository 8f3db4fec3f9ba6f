// The options of `sampling`, and the request that they make for each row.
import { badArgument, codedError } from '../../common/errors.js';
import { checkedCount, checkedListener, knownOptions } from '../../common/options.js';
import type { Draw } from '../../sampling/draw.js';
import { createSampler, SET_SLOT, type SlotOptions } from '../../sampling/sampler.js';

/** What decides one row's draws. */
export type RowOptions = Omit<SlotOptions, 'prompt' | 'output'>;

/** A tensor of transformers.js. Logits are float32 or float16, in the shape `[batch, vocab]`. */
export interface LogitsTensor {
  /** The elements, in a typed array. */
  readonly data: unknown;
  /** The size of each axis. */
  readonly dims: readonly number[];
}

/** Options of {@link sampling}. Row r of a batch has seed + r, unless `rows` gives it its own. */
export interface SamplingOptions extends RowOptions {
  /** Options for each row of the batch, which override the shared ones. */
  rows?: readonly (RowOptions | null | undefined)[] | undefined;
  /**
   * `model.generation_config`. Its `temperature`, `top_k`, `top_p`, `min_p`, `typical_p`,
   * `repetition_penalty` and `pad_token_id` become the defaults.
   */
  generationConfig?: object | null | undefined;
  /** This token is padding at the start of a prompt, where no penalty counts it. */
  padTokenId?: number | null | undefined;
  /** The tokenizer's `attention_mask`, whose zeros are padding. It is used in place of `padTokenId`. */
  attentionMask?: LogitsTensor | undefined;
  /** Gives the tokens allowed at this step, as `sample` takes them, or `undefined` for all. */
  mask?:
    ((inputIds: bigint[][], vocab: number) => Int32Array | Uint32Array | undefined) | undefined;
  /** Gets each step's tokens, and any logprobs, before the tokens join `inputIds`. */
  onDraw?: ((draw: Draw, inputIds: bigint[][]) => void) | undefined;
}

// The addon knows these names, and importing this file must not load it.
const rowNames = (): string[] =>
  SET_SLOT.options.filter((name) => name !== 'prompt' && name !== 'output');
const BATCH_NAMES = ['rows', 'generationConfig', 'padTokenId', 'attentionMask', 'mask', 'onDraw'];
const CONFIG_NAMES = {
  temperature: 'temperature',
  topK: 'top_k',
  topP: 'top_p',
  minP: 'min_p',
  typicalP: 'typical_p',
  repetitionPenalty: 'repetition_penalty',
  padTokenId: 'pad_token_id',
};

/** Without the options that are left to a default, so that spreading them hides none. */
function given<T extends object>(options: T): T {
  const entries = Object.entries(options);
  return Object.fromEntries(entries.filter(([, v]) => v !== undefined && v !== null)) as T;
}

function defaultsOf(config: unknown): SamplingOptions {
  if (config === undefined) return {};
  if (typeof config !== 'object') {
    throw badArgument('ERR_INVALID_ARG_TYPE', 'generationConfig', 'an object', config);
  }
  const read = (key: string): unknown => (config as Record<string, unknown>)[key];
  return given(Object.fromEntries(Object.entries(CONFIG_NAMES).map(([k, v]) => [k, read(v)])));
}

/** The options, checked before the model runs, and with their defaults. */
export class GenerationSettings {
  readonly mask: SamplingOptions['mask'];
  readonly onDraw: SamplingOptions['onDraw'];
  /** Whether any row has a repetition penalty. */
  readonly penalizesRepetition: boolean;
  readonly #shared: RowOptions;
  readonly #rows: RowOptions[] | undefined;
  readonly #padTokenId: bigint | undefined;
  readonly #attentionMask: LogitsTensor | undefined;

  constructor(options: unknown) {
    const own = given(knownOptions(options, [...rowNames(), ...BATCH_NAMES])) as SamplingOptions;
    const { generationConfig, rows, attentionMask, mask, onDraw, ...rest } = own;
    const { padTokenId: pad, ...shared } = { ...defaultsOf(generationConfig), ...rest };
    checkedListener('mask', mask);
    checkedListener('onDraw', onDraw);
    if (rows !== undefined && !Array.isArray(rows)) {
      throw badArgument('ERR_INVALID_ARG_TYPE', 'rows', 'an array of options', rows);
    }
    if (attentionMask !== undefined && attentionMask.dims?.length !== 2) {
      const wanted = 'a tensor in the shape [batch, tokens]';
      throw badArgument('ERR_INVALID_ARG_TYPE', 'attentionMask', wanted, attentionMask);
    }
    this.mask = mask;
    this.onDraw = onDraw;
    this.#shared = shared;
    this.#rows =
      rows &&
      Array.from(rows, (row, r) => given(knownOptions(row ?? {}, rowNames(), `rows[${r}]`)));
    // Some configs say that they have none with -1.
    this.#padTokenId =
      pad === undefined || pad === -1 ? undefined : BigInt(checkedCount('padTokenId', pad));
    this.#attentionMask = attentionMask;

    const requests = [shared, ...(this.#rows ?? [])];
    this.penalizesRepetition = requests.some((row) => row.repetitionPenalty !== undefined);
    if (!onDraw && requests.some((row) => row.logprobs || row.topLogprobs)) {
      throw codedError('ERR_INVALID_ARG_VALUE', 'logprobs go to onDraw, which is not given');
    }
    // What depends on the vocabulary waits for the first logits.
    using trial = createSampler({ device: 'cpu', vocab: 1, slots: 1, logprobs: true });
    for (const row of requests) {
      checkedCount('topLogprobs', row.topLogprobs ?? 0);
      const { dry } = row;
      trial.set(0, {
        ...shared,
        ...row,
        bias: undefined,
        topLogprobs: undefined,
        dry: dry?.breakers ? { ...dry, breakers: undefined } : dry,
      });
    }
  }

  /** Each row's options for `sampler.set`. */
  requestsFor(prompts: bigint[][], vocab: number): SlotOptions[] {
    if (this.#rows && this.#rows.length !== prompts.length) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `rows has ${this.#rows.length} entries, but the batch has ${prompts.length} rows`,
      );
    }
    const { seed } = this.#shared;
    return this.#withoutPadding(prompts).map((prompt, row) => ({
      logprobs: false,
      topLogprobs: 0,
      ...this.#shared,
      seed: seed === undefined || seed === null ? undefined : BigInt(seed) + BigInt(row),
      ...this.#rows?.[row],
      // A prompt may hold placeholders, such as an image's, that have no logit.
      prompt: prompt.map((token) => (token >= 0 && token < vocab ? token : -1n)),
    }));
  }

  #withoutPadding(prompts: bigint[][]): bigint[][] {
    if (!this.#attentionMask) {
      return prompts.map((prompt) => {
        const start = prompt.findIndex((token) => token !== this.#padTokenId);
        return start < 0 ? [] : prompt.slice(start);
      });
    }
    const { data, dims } = this.#attentionMask;
    const width = prompts[0]!.length;
    if (dims[0] !== prompts.length || dims[1] !== width) {
      throw codedError(
        'ERR_INVALID_ARG_VALUE',
        `attentionMask is [${dims.join(', ')}], but the prompts are [${prompts.length}, ${width}]`,
      );
    }
    const attended = data as ArrayLike<number | bigint>;
    return prompts.map((prompt, row) => prompt.filter((_, i) => attended[row * width + i]));
  }
}
