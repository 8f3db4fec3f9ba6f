// The replies of OpenAI's two endpoints.
import type { Logprob, Piece } from './choice.js';

export interface Format {
  idPrefix: string;
  /** The `object` of a reply, or of a stream's chunks. */
  objectOf(isStream: boolean): string;
  /** One choice: from one piece in a stream, and else from all of its pieces. */
  choiceOf(pieces: Piece[], isStream: boolean): object;
}

function joined(pieces: Piece[]) {
  const { index, finishReason, logprobs } = pieces.at(-1)!;
  return {
    head: { index, finish_reason: finishReason },
    text: pieces.map(({ text }) => text).join(''),
    steps: logprobs ? pieces.map((piece) => piece.logprobs!) : null,
  };
}

/** Of tokens that read the same, the drawn one stands, and then the likeliest. */
function byText(drawn: Logprob, top: Logprob[]): Record<string, number> {
  const best = new Map<string, number>();
  for (const { token, logprob } of top) if (!best.has(token)) best.set(token, logprob);
  return Object.fromEntries(best.set(drawn.token, drawn.logprob));
}

export const COMPLETION: Format = {
  idPrefix: 'cmpl',
  objectOf: () => 'text_completion',
  choiceOf(pieces) {
    const { head, text, steps } = joined(pieces);
    const logprobs = steps && {
      tokens: steps.map(({ token }) => token),
      token_logprobs: steps.map(({ logprob }) => logprob),
      top_logprobs: steps.map((step) => byText(step, step.top)),
      text_offset: steps.map(({ offset }) => offset),
    };
    return { ...head, text, logprobs };
  },
};

/** The text of a part of a character doesn't tell its bytes. */
function withBytes({ token, logprob }: Logprob): object {
  return { token, logprob, bytes: token.includes('\uFFFD') ? null : [...Buffer.from(token)] };
}

export const CHAT: Format = {
  idPrefix: 'chatcmpl',
  objectOf: (isStream) => (isStream ? 'chat.completion.chunk' : 'chat.completion'),
  choiceOf(pieces, isStream) {
    const { head, text, steps } = joined(pieces);
    const logprobs = steps && {
      content: steps.map((step) => ({ ...withBytes(step), top_logprobs: step.top.map(withBytes) })),
      refusal: null,
    };
    const message = {
      ...(pieces[0]!.isFirst && { role: 'assistant', refusal: null }),
      content: text,
    };
    return { ...head, [isStream ? 'delta' : 'message']: message, logprobs };
  },
};
