// LangChain is large, so only Node runs this one, and no bundler.
import assert from 'node:assert/strict';

import { HipsortVectorStore } from 'hipsort/langchain';

const embed = (text: string): number[] => [text.length, 1];
const embeddings = {
  embedQuery: (text: string) => Promise.resolve(embed(text)),
  embedDocuments: (texts: string[]) => Promise.resolve(texts.map(embed)),
};
using store = await HipsortVectorStore.fromTexts(['a', 'long'], {}, embeddings, { device: 'cpu' });
const [best] = await store.similaritySearch('b', 1);
assert.equal(best?.pageContent, 'a');
