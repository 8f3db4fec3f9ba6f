// `response_format`: xgrammar turns a JSON schema into a mask of the allowed tokens for each step.
import { Ajv2020 } from 'ajv/dist/2020.js';

import { refuse } from './errors.js';
import type { Model } from './model.js';
import { loadXgrammar, type Compiler, type Matcher, type Xgrammar } from './neighbours.js';

export interface Grammar extends Disposable {
  start(): Promise<Matcher>;
  /** xgrammar passes over some keywords, such as `uniqueItems`. This throws if an answer breaks one. */
  check(answer: string): void;
}

async function openCompiler(model: Model): Promise<[Xgrammar, Compiler]> {
  const { tokenizer, isByteLevel, vocab, endTokens } = model;
  // A token with an empty name is never allowed, unless it ends the text.
  const names = Array<string>(vocab).fill('');
  const added = tokenizer.get_added_tokens_decoder();
  for (const [name, id] of tokenizer.get_vocab()) {
    if (id < vocab && !added.get(id)?.special) names[id] = name;
  }
  const xgrammar = loadXgrammar();
  const kind = isByteLevel ? 'byte_level' : 'byte_fallback';
  const info = await xgrammar.TokenizerInfo.createTokenizerInfo(
    names,
    kind,
    false,
    vocab,
    endTokens,
  );
  return [xgrammar, await xgrammar.GrammarCompiler.createGrammarCompiler(info, false)];
}

function checkerOf(schema: object): Grammar['check'] {
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  // Clients name older drafts in `$schema`, which differ in nothing that xgrammar supports.
  const validate = ajv.compile({ ...schema, $schema: '', $async: false });
  return (answer) => {
    try {
      if (!validate(JSON.parse(answer))) throw new Error(ajv.errorsText(validate.errors));
    } catch (error) {
      refuse('response_format', `the answer breaks a rule that xgrammar lacks (${String(error)})`);
    }
  };
}

export function grammarCompiler(model: Model): (schema: object) => Promise<Grammar> {
  let opened: ReturnType<typeof openCompiler> | undefined;
  return async (schema) => {
    if (model.endTokens.length === 0) refuse('response_format', 'the model has no end token');
    try {
      const check = checkerOf(schema);
      const [{ GrammarMatcher }, compiler] = await (opened ??= openCompiler(model));
      // One line with fixed spaces, since a model that may add any would never have to stop.
      const compiled = await compiler.compileJSONSchema(JSON.stringify(schema), false, -1);
      return {
        start: () => GrammarMatcher.createGrammarMatcher(compiled),
        check,
        [Symbol.dispose]: () => compiled.dispose(),
      };
    } catch (error) {
      // xgrammar aborts on a schema that it can't compile, so later requests get a new instance.
      if ((error as Error).name === 'RuntimeError') opened = undefined;
      return refuse('response_format', `the schema can't be compiled (${String(error)})`);
    }
  };
}
