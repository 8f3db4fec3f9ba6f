// One choice of a request, as a piece of text for each token.
import type { Draw } from 'hipsort';

import type { Engine } from './engine.js';
import type { Grammar } from './grammar.js';
import type { CompletionRequest } from './request.js';
import { TextStream } from './text.js';

export interface Logprob {
  token: string;
  logprob: number;
}

export interface Piece {
  index: number;
  isFirst: boolean;
  text: string;
  /** `offset` is where the token's text starts, and `top` has the likeliest first. */
  logprobs: (Logprob & { offset: number; top: Logprob[] }) | undefined;
  finishReason: 'stop' | 'length' | null;
}

function logprobsOf({ tokens, logprobs, top }: Draw, text: TextStream): Piece['logprobs'] {
  const entry = (id: number, logprob: number): Logprob => ({ token: text.nameOf(id), logprob });
  return {
    ...entry(tokens[0]!, logprobs![0]!),
    offset: text.length,
    // JSON has no -Infinity.
    top: [...top!.tokens].flatMap((id, i) =>
      Number.isFinite(top!.logprobs[i]) ? entry(id, top!.logprobs[i]!) : [],
    ),
  };
}

export async function* piecesOf(
  engine: Engine,
  { choices, maxTokens, stops }: CompletionRequest,
  index: number,
  grammar: Grammar | undefined,
  signal: AbortSignal,
): AsyncGenerator<Piece> {
  const { prompt, options } = choices[index]!;
  const stream = new TextStream(engine.model.tokenizer, prompt, stops);
  let [count, answer] = [0, ''];
  for await (const draw of engine.generate(prompt, options, grammar, signal)) {
    const token = draw.tokens[0]!;
    const logprobs = options.logprobs ? logprobsOf(draw, stream) : undefined;
    const ends = engine.model.endTokens.includes(token);
    const isFull = ++count === maxTokens;
    const text = stream.push(ends ? [] : [token], ends || isFull);
    if (grammar) answer += text;
    if (ends) grammar?.check(answer);
    const finishReason = ends || stream.stopped ? 'stop' : isFull ? 'length' : null;
    yield { index, isFirst: count === 1, text, logprobs, finishReason };
    if (finishReason) return;
  }
}
