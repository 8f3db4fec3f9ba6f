// The vector store, held against LangChain's own MemoryVectorStore.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';

import { createStuffDocumentsChain } from '@langchain/classic/chains/combine_documents';
import { createRetrievalChain } from '@langchain/classic/chains/retrieval';
import { MemoryVectorStore } from '@langchain/classic/vectorstores/memory';
import { ChatPromptTemplate } from '@langchain/core/prompts';
import { FakeChatModel } from '@langchain/core/utils/testing';
import { tableFromArrays, tableToIPC } from 'apache-arrow';
import fc from 'fast-check';
import { afterAll, describe, expect, test, vi } from 'vitest';

import { HipsortVectorStore } from '../../lib/adapters/langchain/index.js';
import { nearest } from '../../lib/ops/scores.js';
import { root } from '../support/child.js';
import { finiteFloats, range } from '../support/data.js';
import { namedDevices, tooLarge, underSlowTool } from '../support/devices.js';
import { isMissing } from '../support/neighbours.js';

vi.mock('../../lib/ops/scores.js', { spy: true });

const folder = mkdtempSync(join(tmpdir(), 'hipsort-store-'));
afterAll(() => rmSync(folder, { recursive: true }));
let fileCount = 0;
const newPath = () => join(folder, `${fileCount++}.arrow`);

const D = 12;
/** A text is the seed of its vector, so equal texts tie. */
const vectorOf = (text, d = D) => [...finiteFloats(d, Number(text))];
const embeddings = {
  embedQuery: async (text) => vectorOf(text),
  embedDocuments: async (texts) => texts.map((text) => vectorOf(text)),
};
const documentOf = (i, metadata = { i }) => ({ id: `d${i}`, pageContent: `${i}`, metadata });
const documentsOf = (count, first = 0) => range(count, first).map((i) => documentOf(i));
const idsOf = (documents) => documents.map(({ id }) => id);
const everything = (store) => store.similaritySearchWithScore('0', Infinity);
const rejection = (promise) =>
  promise.then(
    () => ({}),
    (error) => error,
  );

function expectRefusal(error, code, pattern) {
  expect({ code: error.code, message: error.message }).toEqual({
    code,
    message: expect.stringMatching(pattern),
  });
}

function expectHits(actual, wanted, tolerance = 1e-5) {
  expect(actual.map(([document]) => document)).toEqual(wanted.map(([document]) => document));
  const errors = actual.map(([, score], i) => Math.abs(score - wanted[i][1]));
  expect(Math.max(0, ...errors)).toBeLessThan(tolerance);
}

const sameType = (holds) => (value, limit) => typeof value === typeof limit && holds(value, limit);
const OPERATORS = {
  $eq: (value, wanted) => value === wanted,
  $ne: (value, wanted) => value !== wanted,
  $in: (value, list) => list.includes(value),
  $nin: (value, list) => !list.includes(value),
  $gt: sameType((a, b) => a > b),
  $gte: sameType((a, b) => a >= b),
  $lt: sameType((a, b) => a < b),
  $lte: sameType((a, b) => a <= b),
};

function meets(metadata, filter) {
  return Object.entries(filter).every(([key, wanted]) => {
    if (key === '$and') return wanted.every((part) => meets(metadata, part));
    if (key === '$or') return wanted.some((part) => meets(metadata, part));
    if (wanted === null || typeof wanted !== 'object') return metadata[key] === wanted;
    return Object.entries(wanted).every(([op, operand]) => OPERATORS[op](metadata[key], operand));
  });
}

const asFunction = (filter) => filter && (({ metadata }) => meets(metadata, filter));

const limit = fc.constantFrom(-Infinity, -1, 0, 0.1, 2, Infinity, '', '2', 'a', 'b');
const value = fc.oneof(limit, fc.constantFrom(true, false, null));
const oddValue = fc.constantFrom(NaN, [2], { $eq: 2 }, new Date(2), 2n);
const key = fc.constantFrom('a', 'b', 'c');
const values = fc.array(value, { maxLength: 4 });
const operators = fc.oneof(
  fc.dictionary(fc.constantFrom('$gt', '$gte', '$lt', '$lte'), limit, { minKeys: 1, maxKeys: 2 }),
  fc.dictionary(fc.constantFrom('$eq', '$ne'), value, { minKeys: 1, maxKeys: 1 }),
  fc.dictionary(fc.constantFrom('$in', '$nin'), values, { minKeys: 1, maxKeys: 1 }),
);
const { filter: anyFilter } = fc.letrec((tie) => ({
  filter: fc.oneof(
    { maxDepth: 2 },
    fc.dictionary(key, fc.oneof(value, operators), { maxKeys: 2 }),
    fc.record({ $or: fc.array(tie('filter'), { maxLength: 3 }) }),
    fc.record({ $and: fc.array(tie('filter'), { maxLength: 2 }), c: operators }),
  ),
}));
const anyId = fc.nat(150).map((i) => `d${i}`);
const anyText = fc.oneof(fc.nat(1), fc.nat(500)).map(String);
const anyDocument = fc.record({
  id: anyId,
  pageContent: anyText,
  metadata: fc.dictionary(key, fc.oneof({ arbitrary: value, weight: 5 }, oddValue)),
});
const anySearch = fc.record({
  query: anyText,
  k: fc.oneof(fc.nat(6), fc.nat(400)),
  filter: fc.option(anyFilter, { nil: undefined }),
  kind: fc.constantFrom('object', 'object', 'function', 'mmr'),
});
const anyStep = fc.record({
  remove: fc.array(anyId, { maxLength: 80, size: 'max' }),
  add: fc.array(anyDocument, { maxLength: 60, size: 'max' }),
  reloads: fc.nat(4).map((n) => n === 0),
  searches: fc.array(anySearch, { minLength: 1, maxLength: 8 }),
});

/** Maximal marginal relevance gives no scores. */
async function searchIn(store, { query, k, kind }, filter) {
  if (kind !== 'mmr') return store.similaritySearchWithScore(query, k, filter);
  const options = { k: 3, fetchK: k % 30, lambda: 0.4, filter };
  return (await store.maxMarginalRelevanceSearch(query, options)).map((found) => [found, 0]);
}

async function expectSameSearch(store, reference, search) {
  const { filter, kind } = search;
  expectHits(
    await searchIn(store, search, kind === 'function' ? asFunction(filter) : filter),
    await searchIn(reference, search, asFunction(filter)),
  );
}

describe.each(namedDevices)('a store on %s', (_, device) => {
  const storeOf = (documents, options) =>
    HipsortVectorStore.fromDocuments(documents, embeddings, { device, ...options });

  test('random writes, saves, loads and searches give what MemoryVectorStore gives', async () => {
    const property = fc.asyncProperty(fc.array(anyStep, { minLength: 3 }), async (steps) => {
      let store = await storeOf([]);
      const surviving = new Map();
      for (const { remove, add, reloads, searches } of steps) {
        await store.delete({ ids: remove });
        for (const id of remove) surviving.delete(id);
        expect(await store.addDocuments(add)).toEqual(idsOf(add));
        for (const document of add) surviving.set(document.id, document);
        if (reloads) {
          const path = newPath();
          await store.save(path);
          store.dispose();
          store = await HipsortVectorStore.load(path, embeddings, { device });
        }
        const reference = await MemoryVectorStore.fromDocuments(
          [...surviving.values()],
          embeddings,
        );
        await Promise.all(searches.map((search) => expectSameSearch(store, reference, search)));
      }
      store.dispose();
    });
    await expect(
      fc.assert(property, { seed: 31, numRuns: underSlowTool ? 2 : 30 }),
    ).resolves.toBeUndefined();
  });

  test('a tie goes to the document that came first, also in rows that were used again', async () => {
    using store = await storeOf(documentsOf(40));
    const twins = range(60, 100).map((i) => ({ ...documentOf(i), pageContent: '999' }));
    await store.addDocuments(twins.slice(0, 20));
    await store.delete({ ids: idsOf(documentsOf(40)) });
    await store.addDocuments(twins.slice(20));
    expect(idsOf(await store.similaritySearch('999', 3))).toEqual(['d100', 'd101', 'd102']);
  });

  test('a retrieval chain runs over it', async () => {
    const chainOver = async (store, filter) =>
      createRetrievalChain({
        retriever: store.asRetriever({ k: 2, filter }),
        combineDocsChain: await createStuffDocumentsChain({
          llm: new FakeChatModel({}),
          prompt: ChatPromptTemplate.fromTemplate('{context}: {input}?'),
        }),
      });
    const filter = { i: { $gte: 5 } };
    using store = await storeOf(documentsOf(50));
    const reference = await MemoryVectorStore.fromDocuments(documentsOf(50), embeddings);
    const inputs = [{ input: '7' }, { input: '3' }];
    const replies = await (await chainOver(store, filter)).batch(inputs);
    expect(replies).toEqual(await (await chainOver(reference, asFunction(filter))).batch(inputs));
    expect(replies[0].answer).toMatch(/^7\s+\d+: 7\?$/);
  });

  test('ids come from the options, then from the document, and else are made up', async () => {
    using store = await HipsortVectorStore.fromTexts(['1'], { a: 1 }, embeddings, { device });
    const documents = [...documentsOf(2, 2), { pageContent: '4', metadata: {} }];
    const ids = await store.addDocuments(documents, { ids: ['given', undefined, undefined] });
    expect(ids).toEqual(['given', 'd3', expect.stringMatching(/^[\da-f-]{36}$/)]);
    await store.delete({ ids: [...ids, 'unknown'] });
    expect(await store.similaritySearch('4')).toMatchObject([
      { pageContent: '1', metadata: { a: 1 } },
    ]);
  });

  test("a change to a caller's metadata doesn't reach the store", async () => {
    const [document] = documentsOf(1);
    using store = await storeOf([document]);
    document.metadata.i = 5;
    (await store.similaritySearch('0'))[0].metadata.i = 6;
    expect(await store.similaritySearch('0', 1, { i: 0 })).toEqual(documentsOf(1));
  });

  test.each([
    ['float32', 1e-5],
    ['float16', 1e-3],
  ])('%s keeps the cosines of vectors of any length, also in a file', async (dtype, tolerance) => {
    const scales = [1, 1e-310, 1e-45, 1e-7, 1e5, 1e39, 1e300];
    const documents = documentsOf(scales.length);
    using store = await storeOf([], { dtype });
    await store.addVectors(
      scales.map((scale, i) => vectorOf(i).map((x) => x * scale)),
      documents,
    );
    const path = newPath();
    await store.save(path);
    using loaded = await HipsortVectorStore.load(path, embeddings, { device });
    const reference = await MemoryVectorStore.fromDocuments(documents, embeddings);
    const query = vectorOf(0).map((x) => x * 1e100);
    const hits = await store.similaritySearchVectorWithScore(query, 9);
    expectHits(hits, await everything(reference), tolerance);
    expect(await loaded.similaritySearchVectorWithScore(query, 9)).toEqual(hits);
    const options = { k: 3, lambda: 0.3 };
    expect(await loaded.maxMarginalRelevanceSearch('9', options)).toEqual(
      await reference.maxMarginalRelevanceSearch('9', options),
    );
  });

  test('a bad batch is refused whole', async () => {
    using store = await storeOf([]);
    const [good, documents] = [vectorOf(77), documentsOf(2, 2)];
    await expect(store.addVectors([[1], [NaN]], documents)).rejects.toThrow(/vectors\[1\]\[0\]/);
    await store.addDocuments(documentsOf(3));
    const before = await everything(store);
    for (const [pattern, ...args] of [
      [/vectors\[1\] has 2 numbers, but .* have 12/, [good, [1, 2]], documents],
      [/vectors\[1\]\[3\] must be a finite number/, [good, good.with(3, Infinity)], documents],
      [/vectors\[1\]\[3\] must be a finite number/, [good, good.with(3, null)], documents],
      [/vectors\[1\] must be an array/, [good, undefined], documents],
      [/vectors has 1 entries, .* 2 documents/, [good], documents],
      [/ids has 1 entries/, [good, good], documents, { ids: ['a'] }],
      [/id of documents\[1\] must be a string/, [good, good], documents, { ids: ['a', 1] }],
      [/documents\[1\].pageContent/, [good, good], [documents[0], {}]],
      [/documents\[1\].metadata/, [good, good], [documents[0], documentOf(9, 'x')]],
      [/unknown name 'id'/, [good, good], documents, { id: [] }],
    ]) {
      await expect(store.addVectors(...args)).rejects.toThrow(pattern);
    }
    await expect(store.delete({ ids: ['d0', 1] })).rejects.toThrow(/ids must be a string/);
    await expect(store.delete({ filter: {} })).rejects.toThrow(/unknown name 'filter'/);
    await expect(store.delete()).rejects.toThrow(/ids must be an array/);
    expect(await everything(store)).toEqual(before);
  });

  test('a bad search is refused by name, and the others of its batch are answered', async () => {
    using store = await storeOf(documentsOf(9));
    const query = vectorOf(4);
    const cases = [
      [/filter.i.\$regex is an unknown operator/, query, 1, { i: { $regex: 'a' } }],
      [/filter.\$or\[0\].\$not is an unknown operator/, query, 1, { $or: [{ $not: {} }] }],
      [/filter.tenant must be .* got undefined/, query, 1, { tenant: undefined }],
      [/filter.i must be .* got {}/, query, 1, { i: {} }],
      [/filter.i must be a string/, query, 1, { i: [1] }],
      [/filter.i.\$in must be an array/, query, 1, { i: { $in: 1 } }],
      [/filter.i.\$gt must be a number or a string/, query, 1, { i: { $gt: null } }],
      [/filter must be a plain object/, query, 1, new Map([['i', 1]])],
      [/not async/, query, 1, async () => false],
      [/JSON/, query, 1, () => JSON.parse('')],
      [/the query has 24 numbers, but .* have 12/, [...query, ...query], 1],
      [/the query\[0\] must be a finite number/, query.with(0, NaN), 1],
      [/k must be an integer/, query, -1],
    ];
    const errors = cases.map(([, ...args]) =>
      rejection(store.similaritySearchVectorWithScore(...args)),
    );
    expect(idsOf(await store.similaritySearch('4', 1))).toEqual(['d4']);
    for (const [i, [pattern]] of cases.entries())
      expect((await errors[i]).message).toMatch(pattern);
  });

  test('searches that wait together share one call of nearest', async () => {
    using store = await storeOf(documentsOf(64));
    nearest.mockClear();
    const found = await Promise.all(
      range(64).map((i) =>
        store.similaritySearch(`${i}`, 1 + i, i % 2 ? { i: { $ne: i - 1 } } : null),
      ),
    );
    expect(found.map((hits) => [hits[0].id, hits.length])).toEqual(
      range(64).map((i) => [`d${i}`, Math.min(1 + i, 63)]),
    );
    expect(nearest).toHaveBeenCalledTimes(1);
  });

  test.skipIf(tooLarge(1e6))(
    'narrow and broad filters that wait together keep their own rows',
    async () => {
      const [documents, d] = [documentsOf(1500), 2048];
      const vectors = range(1500).map((i) => finiteFloats(d, i));
      const reference = new MemoryVectorStore(embeddings);
      using store = await storeOf([]);
      for (const one of [store, reference]) await one.addVectors(vectors, documents);
      const filters = [
        { i: { $lt: 9 } },
        undefined,
        { i: { $in: [5, 999] } },
        { i: { $gt: 700 } },
        { i: -1 },
      ];
      const searchAll = (one, filterOf) =>
        Promise.all(
          filters.map((filter) =>
            one.similaritySearchVectorWithScore(vectors[5], 4, filterOf(filter)),
          ),
        );
      expectHits(
        (await searchAll(store, (filter) => filter)).flat(),
        (await searchAll(reference, asFunction)).flat(),
      );
    },
  );

  test.skipIf(tooLarge(1e6))(
    'a full device refuses a write whole, and deleted room is used again',
    async () => {
      const d = 4096;
      const write = (store, count, first) => {
        const documents = documentsOf(count, first);
        return store.addVectors(
          documents.map(({ pageContent }) => vectorOf(pageContent, d)),
          documents,
        );
      };
      const contentOf = (store) => store.similaritySearchVectorWithScore(vectorOf(0, d), Infinity);
      using store = await storeOf([]);
      await write(store, 100, 0);
      const before = await contentOf(store);
      device.setMemoryLimit(device.memory().liveBytes + 2 ** 20);
      try {
        const overwrites = store.addVectors(
          range(101).map(() => vectorOf(7, d)),
          documentsOf(101),
        );
        await expect(overwrites).rejects.toMatchObject({ code: 'ERR_OUT_OF_MEMORY' });
        expect(await contentOf(store)).toEqual(before);
        await store.delete({ ids: idsOf(documentsOf(50)) });
        await write(store, 100, 50);
        expect(idsOf((await contentOf(store)).map(([document]) => document)).sort()).toEqual(
          idsOf(documentsOf(100, 50)).sort(),
        );
        // There is room for a copy with one more row, but not for one of twice the rows.
        device.setMemoryLimit(device.memory().liveBytes + 2.5 * 2 ** 20);
        expect(await write(store, 1, 150)).toEqual(['d150']);
      } finally {
        device.setMemoryLimit(Infinity);
      }
    },
  );

  test('calls that overlap see whole writes, and end although the store is disposed of', async () => {
    await device.synchronize();
    const { liveBytes } = device.memory();
    const store = await storeOf([]);
    const [count, paths, calls] = [underSlowTool ? 30 : 1100, [], []];
    const generationsOf = (hits) => {
      for (const [{ pageContent }, score] of hits)
        expect(score).toBeCloseTo(cosines[pageContent], 5);
      return [...new Set(hits.map(([{ pageContent }]) => pageContent)), hits.length];
    };
    const cosines = range(6).map((generation) => Math.cos(generation));
    const contentOf = (from) => from.similaritySearchVectorWithScore([1, 0], Infinity);
    const searches = [];
    for (const generation of range(6)) {
      const documents = documentsOf(count).map(({ id }) => ({ id, pageContent: `${generation}` }));
      const vector = [Math.cos(generation), Math.sin(generation)];
      if (generation % 2) calls.push(store.delete({ ids: idsOf(documents) }));
      calls.push(
        store.addVectors(
          documents.map(() => vector),
          documents,
        ),
      );
      paths.push(newPath());
      calls.push(store.save(paths.at(-1)));
      for (let turn = 0; turn < 3; turn++, await setImmediate()) searches.push(contentOf(store));
    }
    store.dispose();
    for (const refused of [contentOf(store), store.save(newPath()), store.addDocuments([])]) {
      await expect(refused).rejects.toMatchObject({ code: 'ERR_DISPOSED' });
    }
    await Promise.all(calls);
    for (const hits of await Promise.all(searches)) {
      expect([[0], ...range(6).map((one) => [`${one}`, count])]).toContainEqual(
        generationsOf(hits),
      );
    }
    for (const [generation, path] of paths.entries()) {
      using loaded = await HipsortVectorStore.load(path, embeddings, { device });
      expect(generationsOf(await contentOf(loaded))).toEqual([`${generation}`, count]);
    }
    expect(device.memory().liveBytes).toBeLessThanOrEqual(liveBytes);
  });
});

describe('a saved store', () => {
  const [[, device]] = namedDevices;
  const load = (path, options) => HipsortVectorStore.load(path, embeddings, { device, ...options });
  const KEPT_FILE = join(root, 'test/release/store-1.arrow');
  const DOCUMENTS = [
    { id: 'a', pageContent: '\uFEFFhé 😀', metadata: { page: 1, loc: { lines: [1, null] } } },
    { id: '\uD83D', pageContent: 'cut \uD83D', metadata: {} },
    { id: 'c', pageContent: '', metadata: { at: new Date(0), big: 2n ** 64n, far: -Infinity } },
  ];
  const VECTORS = [
    [3, 0, 4],
    [0, 2, 0],
    [-0.5, 0, 0],
  ];
  const HITS = [0.6, 0, -1].map((score, i) => [DOCUMENTS[i], score]);
  const hitsOf = (store) => store.similaritySearchVectorWithScore([1, 0, 0], 9);

  async function saved(documents = DOCUMENTS, dtype = 'float32', path = newPath()) {
    using store = new HipsortVectorStore(embeddings, { device, dtype });
    await store.addVectors(VECTORS.slice(0, documents.length), documents);
    await store.save(path);
    return path;
  }

  test('of format version 1 still loads, as does one of today, in either dtype', async () => {
    for (const path of [KEPT_FILE, await saved(), await saved(DOCUMENTS, 'float16')]) {
      for (const dtype of [undefined, 'float16', 'float32']) {
        using store = await load(path, { dtype });
        expectHits(await hitsOf(store), HITS);
      }
    }
  });

  const python = process.env.HIPSORT_PYTHON;
  test.skipIf(isMissing(Boolean(python), 'set HIPSORT_PYTHON to a Python with pyarrow'))(
    'is read by pyarrow',
    async () => {
      const paths = [KEPT_FILE, await saved(), await saved(DOCUMENTS, 'float16'), await saved([])];
      const script = `
import json, sys, pyarrow.ipc
tables = [pyarrow.ipc.open_file(path).read_all() for path in sys.argv[1:]]
for table in tables: table.validate(full=True)
print(json.dumps([[str(t['vector'].type.value_type), t.to_pylist()] for t in tables], default=float))`;
      const tables = JSON.parse(execFileSync(python, ['-c', script, ...paths]));
      const rows = [
        ['a', '\uFEFFhé 😀', '{"page":1,"loc":{"lines":[1,null]}}', ''],
        ['\uFFFD', 'cut \uFFFD', '{}', '["\\ud83d","cut \\ud83d"]'],
        [
          'c',
          '',
          '{"at":{"$date":"1970-01-01T00:00:00.000Z"},"big":{"$bigint":"18446744073709551616"},"far":{"$number":"-Infinity"}}',
          '',
        ],
      ].map(([id, pageContent, metadata, escaped], i) => ({
        id,
        pageContent,
        metadata,
        escaped,
        vector: VECTORS[i],
      }));
      expect(tables).toEqual([
        ['float', rows],
        ['float', rows],
        ['halffloat', rows],
        ['float', []],
      ]);
    },
  );

  test('keeps its dimension when it is empty, and has none before its first vector', async () => {
    using store = await load(await saved([]));
    await store.delete({ ids: await store.addDocuments(documentsOf(2)) });
    const path = newPath();
    await store.save(path);
    using loaded = await load(path);
    await expect(loaded.addVectors([[1]], documentsOf(1))).rejects.toThrow(/have 12/);
    await loaded.addDocuments(documentsOf(2));
    expect(idsOf(await loaded.similaritySearch('1'))).toEqual(['d1', 'd0']);
  });

  test.each([[new Map()], [() => {}], [[undefined]], [{ $date: 'x' }]])(
    'is not written with metadata of %o, and the old file stays',
    async (odd) => {
      const path = await saved();
      const [bytes, names] = [readFileSync(path), readdirSync(folder)];
      const error = await rejection(saved([documentOf(1, { odd })], 'float32', path));
      expectRefusal(error, 'ERR_INVALID_ARG_VALUE', /metadata of the document 'd1'/);
      expect([readFileSync(path), readdirSync(folder)]).toEqual([bytes, names]);
    },
  );

  test('is refused by name if it is truncated, of a later version, or something else', async () => {
    const bytes = readFileSync(KEPT_FILE);
    const edited = (from, to) =>
      Buffer.from(bytes.toString('latin1').replaceAll(from, to), 'latin1');
    const text = (digit) => `\x01\0\0\0${digit}\0\0\0\x15\0\0\0hipsort.store.version`;
    const notANumber = Buffer.from(bytes);
    notANumber.writeFloatLE(NaN, bytes.indexOf(new Uint8Array(Float32Array.of(3, 0, 4).buffer)));
    const { liveBytes } = device.memory();
    for (const [content, pattern] of [
      ...[0, 5, 400, bytes.length - 1].map((length) => [bytes.subarray(0, length), 'truncated']),
      [edited(text(1), text(2)), 'format version 2, .* upgrade'],
      [edited('pageContent', 'pageCONTENT'), 'other columns'],
      [notANumber, 'finite'],
      [Buffer.from(bytes).fill(0, 8, 9), 'RecordBatch'],
      [tableToIPC(tableFromArrays({ x: [1] }), 'file'), "wasn't written by"],
    ]) {
      const path = newPath();
      writeFileSync(path, content);
      expectRefusal(
        await rejection(load(path)),
        'ERR_BAD_FILE',
        new RegExp(`\\d+\\.arrow: .*${pattern}`),
      );
    }
    expect(device.memory().liveBytes).toBeLessThanOrEqual(liveBytes);
  });
});
