// From tokens to the text that a client may see.
import type { Tokenizer } from './neighbours.js';

/** Enough for a character of four bytes, and for the space that depends on an earlier token. */
const CONTEXT_TOKENS = 5;

/** One choice's text. It holds back half a character, and what may be the start of a stop string. */
export class TextStream {
  /** Whether a stop string has come. */
  stopped = false;
  /** Of all the text so far, with what is held back. */
  length = 0;
  readonly #tokenizer: Tokenizer;
  readonly #stops: string[];
  #context: number[];
  #holdsHalf = false;
  #held = '';

  constructor(tokenizer: Tokenizer, prompt: number[], stops: string[]) {
    this.#tokenizer = tokenizer;
    this.#context = prompt.slice(-CONTEXT_TOKENS);
    this.#stops = stops;
  }

  /** A token's text, were it next. */
  nameOf(token: number): string {
    return this.#added([token], false, false);
  }

  /** Gives the text that has become certain. After the last tokens, that is all of it. */
  push(tokens: number[], areLast: boolean): string {
    let added = this.#added(tokens, true, this.#holdsHalf);
    this.#context = [...this.#context, ...tokens].slice(-CONTEXT_TOKENS);
    // The first bytes of a character decode as U+FFFD.
    this.#holdsHalf = added.endsWith('\uFFFD') && !areLast;
    if (this.#holdsHalf) added = added.slice(0, -1);
    this.length += added.length;

    const text = this.#held + added;
    const found = this.#stops.map((stop) => text.indexOf(stop)).filter((at) => at >= 0);
    this.stopped = found.length > 0;
    if (this.stopped || areLast) return text.slice(0, Math.min(text.length, ...found));
    let end = 0;
    while (end < text.length && !this.#stops.some((stop) => stop.startsWith(text.slice(end))))
      end++;
    this.#held = text.slice(end);
    return text.slice(0, end);
  }

  /** The tokens' text, from the character before them if they complete it or `withLast` says so. */
  #added(tokens: number[], skipSpecial: boolean, withLast: boolean): string {
    const options = { skip_special_tokens: skipSpecial, clean_up_tokenization_spaces: false };
    const before = this.#tokenizer.decode(this.#context, options);
    const after = this.#tokenizer.decode([...this.#context, ...tokens], options);
    return after.slice(before.length - Number(withLast || !after.startsWith(before)));
  }
}
