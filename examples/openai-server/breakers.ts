// DRY's breakers are strings in a request, and sequences of tokens in a sampler.
import type { Model } from './model.js';
import { TextStream } from './text.js';

/** Gives every way for a breaker to begin: a token that holds it, or one that ends in its start. */
export function breakerEncoder({ tokenizer, vocab }: Model): (breaker: string) => number[][] {
  const encode = (text: string): number[] =>
    tokenizer.encode(text, { add_special_tokens: false }).ids;
  // After a word, since some decoders drop a space at the start.
  const stream = new TextStream(tokenizer, encode('a'), []);
  const texts = Array<string>(vocab).fill('');
  for (const id of tokenizer.get_vocab().values()) if (id < vocab) texts[id] = stream.nameOf(id);

  return (breaker) => {
    const characters = Array.from(breaker);
    const splits = characters.slice(1).map((_, i) => ({
      start: characters.slice(0, i + 1).join(''),
      rest: encode(characters.slice(i + 1).join('')),
    }));
    const sequences: number[][] = [];
    texts.forEach((text, id) => {
      if (text.includes(breaker)) sequences.push([id]);
      else if (text.includes(characters[0]!))
        for (const { start, rest } of splits)
          if (text.endsWith(start)) sequences.push([id, ...rest]);
    });
    // No token has the text of a character that the vocabulary spells in several bytes.
    return sequences.length > 0 ? sequences : [encode(breaker)].filter(({ length }) => length > 0);
  };
}
