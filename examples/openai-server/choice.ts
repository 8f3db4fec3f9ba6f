// One choice of a completion, in OpenAI's format.
import type { Draw } from 'hipsort';

import type { Engine } from './engine.js';
import type { CompletionRequest } from './request.js';
import { TextStream } from './text.js';

interface Logprobs {
  tokens: string[];
  token_logprobs: number[];
  top_logprobs: Record<string, number>[];
  text_offset: number[];
}

export interface Choice {
  index: number;
  text: string;
  logprobs: Logprobs | null;
  finish_reason: 'stop' | 'length' | null;
}

function logprobsOf({ tokens, logprobs, top }: Draw, text: TextStream): Logprobs {
  const [drawn, logprob] = [text.nameOf(tokens[0]!), logprobs![0]!];
  const best = new Map<string, number>();
  top!.tokens.forEach((token, i) => {
    // JSON has no -Infinity. Of tokens that read the same, the likeliest stands.
    if (token < 0 || top!.logprobs[i] === -Infinity) return;
    const name = text.nameOf(token);
    if (!best.has(name)) best.set(name, top!.logprobs[i]!);
  });
  return {
    tokens: [drawn],
    token_logprobs: [logprob],
    top_logprobs: [Object.fromEntries(best.set(drawn, logprob))],
    text_offset: [text.length],
  };
}

/** A piece for each token, as a stream sends them. */
export async function* piecesOf(
  engine: Engine,
  { choices, maxTokens, stops }: CompletionRequest,
  index: number,
): AsyncGenerator<Choice> {
  const { prompt, options } = choices[index]!;
  const stream = new TextStream(engine.model.tokenizer, prompt, stops);
  let count = 0;
  for await (const draw of engine.generate(prompt, options)) {
    const token = draw.tokens[0]!;
    const logprobs = options.logprobs ? logprobsOf(draw, stream) : null;
    const ends = engine.model.endTokens.includes(token);
    const isFull = ++count === maxTokens;
    const text = stream.push(ends ? [] : [token], ends || isFull);
    const reason = ends || stream.stopped ? 'stop' : isFull ? 'length' : null;
    yield { index, text, logprobs, finish_reason: reason };
    if (reason) return;
  }
}

export function joined(pieces: Choice[]): Choice {
  const last = pieces.at(-1)!;
  return {
    ...last,
    text: pieces.map(({ text }) => text).join(''),
    logprobs: last.logprobs && {
      tokens: pieces.flatMap(({ logprobs }) => logprobs!.tokens),
      token_logprobs: pieces.flatMap(({ logprobs }) => logprobs!.token_logprobs),
      top_logprobs: pieces.flatMap(({ logprobs }) => logprobs!.top_logprobs),
      text_offset: pieces.flatMap(({ logprobs }) => logprobs!.text_offset),
    },
  };
}
