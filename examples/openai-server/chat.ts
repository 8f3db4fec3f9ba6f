// From a chat's messages to a prompt, by the model's own template.
import { randomUUID } from 'node:crypto';

import { refuse } from './errors.js';
import { jinja, type Tokenizer } from './neighbours.js';

export interface ChatConfig {
  chat_template?: string | { name: string; template: string }[];
}

export type ChatEncoder = (messages: Record<string, string>[]) => number[];

/** Marks where the prompt's text is cut, to be encoded in parts. */
const CUT = randomUUID();

export function chatEncoder(tokenizer: Tokenizer, config: ChatConfig, file?: string): ChatEncoder {
  const listed = file ?? config.chat_template;
  const source = Array.isArray(listed)
    ? listed.find(({ name }) => name === 'default')?.template
    : listed;
  if (!source) return () => refuse('messages', 'the model has no chat template');

  // A template may name bos_token and the like, which a config gives as a string or an object.
  const tokenNames = Object.entries(config)
    .filter(([key]) => key.endsWith('_token'))
    .map(([key, token]) => [key, (token as { content?: string } | null)?.content ?? token]);
  const specials = [...tokenizer.get_added_tokens_decoder().values()].filter((one) => one.special);

  /** A special token's name in a message is cut in two, so that it stays text and ends no turn. */
  const asText = ([key, text]: [string, string]): [string, string] => {
    for (const { content } of specials) {
      text = text.replaceAll(content, (name) => name[0] + CUT + name.slice(1));
    }
    return [key, text];
  };

  return (messages) => {
    try {
      const text = new jinja.Template(source).render({
        ...Object.fromEntries(tokenNames),
        messages: messages.map((message) =>
          Object.fromEntries(Object.entries(message).map(asText)),
        ),
        add_generation_prompt: true,
      });
      return text
        .split(CUT)
        .flatMap((part) => tokenizer.encode(part, { add_special_tokens: false }).ids);
    } catch (error) {
      return refuse('messages', `the model's template refuses them (${String(error)})`);
    }
  };
}
