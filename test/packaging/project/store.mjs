// In JavaScript, since LangChain's own declarations fail this project's strict settings.
import assert from 'node:assert/strict';

import { HipsortVectorStore } from 'hipsort/langchain';

const embed = (text) => [text.length, 1];
const embeddings = {
  embedQuery: (text) => Promise.resolve(embed(text)),
  embedDocuments: (texts) => Promise.resolve(texts.map(embed)),
};
const store = await HipsortVectorStore.fromTexts(['a', 'long'], {}, embeddings, { device: 'cpu' });
const [best] = await store.similaritySearch('b', 1);
assert.equal(best?.pageContent, 'a');
