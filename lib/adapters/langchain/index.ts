/**
 * A LangChain vector store whose searches are exact, on any device. It is imported from
 * `hipsort/langchain`.
 *
 * @module langchain
 */
import { setImmediate } from 'node:timers/promises';

import { Document, type DocumentInterface } from '@langchain/core/documents';
import type { EmbeddingsInterface } from '@langchain/core/embeddings';
import { maximalMarginalRelevance } from '@langchain/core/utils/math';
import { VectorStore, type MaxMarginalRelevanceSearchOptions } from '@langchain/core/vectorstores';

import { badArgument, codedError } from '../../common/errors.js';
import { checkedCount, knownOptions } from '../../common/options.js';
import { inBlocks } from '../../common/pace.js';
import { deviceFrom } from '../../runtime/device-option.js';
import type { Device } from '../../runtime/device.js';
import type { DeviceRequest } from '../../runtime/open.js';
import { Collection, type Selector } from './collection.js';
import {
  checkedList,
  checkedString,
  encodeBlocks,
  encodeQuery,
  entriesOf,
  vectorsOf,
  type Entry,
  type StoreDType,
} from './encode.js';
import { readStore, writeStore } from './file.js';
import { parseFilter, type MetadataFilter } from './filter.js';
import { runSearches, type Hits, type Search } from './search.js';

export type { StoreDType } from './encode.js';
export type { FilterOperators, FilterValue, MetadataFilter } from './filter.js';

/** Options of {@link HipsortVectorStore}. */
export interface HipsortVectorStoreOptions {
  /** Where the vectors are kept: a device or its id. The default is `openDevice()`. */
  device?: Device | DeviceRequest | undefined;
  /**
   * How the vectors are stored. The default is `'float32'`, or for `load` the file's. `'float16'`
   * halves the memory, and the bytes that a search reads.
   */
  dtype?: StoreDType | undefined;
}

/** Options of `addDocuments` and `addVectors`. */
export interface AddOptions {
  /** An id for each document, in place of its own `id`. */
  ids?: readonly (string | undefined)[] | undefined;
}

/** More searches than this share no more work, and would only take more memory. */
const MOST_SEARCHES_AT_ONCE = 64;

/** Runs asynchronous work one piece at a time, in the order of the calls. */
class Lock {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }
}

function documentOf({ id, pageContent, metadata }: Entry): Document {
  return new Document({ id, pageContent, metadata: { ...metadata } });
}

function selectorOf(filter: unknown): Selector | undefined {
  if (filter === undefined || filter === null) return undefined;
  if (typeof filter !== 'function') return parseFilter(filter, 'filter');
  return (entry) => {
    const verdict: unknown = filter(documentOf(entry));
    if (!(verdict instanceof Promise)) return Boolean(verdict);
    // A promise is truthy, and would let every document through.
    verdict.catch(() => {});
    throw badArgument('ERR_INVALID_ARG_TYPE', 'filter', 'a function that is not async', filter);
  };
}

/**
 * A replacement for LangChain's `MemoryVectorStore`. The score is the cosine, and a tie goes to the
 * document that was added first. Searches that wait at the same time share one read of the vectors, and
 * each sees every write that was awaited before it.
 */
export class HipsortVectorStore extends VectorStore implements Disposable {
  /** A filter is conditions on the metadata, or a function of the document. */
  declare FilterType: MetadataFilter | ((document: Document) => boolean);
  readonly #collection: Collection;
  /** Orders writes and saves. Searches go on while one prepares its input or writes its file. */
  readonly #writes = new Lock();
  /** Keeps searches apart from the part of a write that changes the rows. */
  readonly #rows = new Lock();
  /** The searches that will run together next. */
  #waiting: Search[] | undefined;
  #callsInFlight = 0;
  #isDisposed = false;

  /** An empty store. The first vector that is added fixes its dimension. */
  constructor(embeddings: EmbeddingsInterface, options?: HipsortVectorStoreOptions) {
    super(embeddings, {});
    const { device = 'auto', dtype = 'float32' } = knownOptions(options, ['device', 'dtype']);
    if (dtype !== 'float32' && dtype !== 'float16') {
      throw badArgument('ERR_INVALID_ARG_VALUE', 'dtype', "'float32' or 'float16'", dtype);
    }
    this.#collection = new Collection(deviceFrom(device, 'device'), dtype);
  }

  /** A store of these documents. */
  static override async fromDocuments(
    documents: DocumentInterface[],
    embeddings: EmbeddingsInterface,
    options?: HipsortVectorStoreOptions,
  ): Promise<HipsortVectorStore> {
    const store = new this(embeddings, options);
    await store.addDocuments(documents);
    return store;
  }

  /** A store of these texts, with one object of metadata for each, or one for all. */
  static override async fromTexts(
    texts: string[],
    metadatas: object[] | object,
    embeddings: EmbeddingsInterface,
    options?: HipsortVectorStoreOptions,
  ): Promise<HipsortVectorStore> {
    const documents = texts.map((pageContent, i) => ({
      pageContent,
      metadata: (Array.isArray(metadatas) ? metadatas[i] : metadatas) as object,
    }));
    return this.fromDocuments(documents, embeddings, options);
  }

  /** Opens a file that `save` wrote. It needs the package `apache-arrow`. */
  static async load(
    path: string,
    embeddings: EmbeddingsInterface,
    options?: HipsortVectorStoreOptions,
  ): Promise<HipsortVectorStore> {
    const { dtype } = knownOptions(options, ['device', 'dtype']);
    let store: HipsortVectorStore | undefined;
    try {
      await readStore(checkedString('path', path), (saved) => {
        store = new this(embeddings, { ...options, dtype: (dtype as StoreDType) ?? saved });
        return store.#collection;
      });
    } catch (error) {
      store?.dispose();
      throw error;
    }
    return store!;
  }

  /** The name that LangChain knows this kind of store by. */
  override _vectorstoreType(): string {
    return 'hipsort';
  }

  /** Embeds the documents, and then does what `addVectors` does. */
  override async addDocuments(
    documents: DocumentInterface[],
    options?: AddOptions,
  ): Promise<string[]> {
    this.#requireOpen();
    const entries = await entriesOf(documents, knownOptions(options, ['ids']).ids);
    if (entries.length === 0) return [];
    const texts = entries.map(({ pageContent }) => pageContent);
    return this.addVectors(await this.embeddings.embedDocuments(texts), entries);
  }

  /**
   * Adds the documents, or replaces those whose ids are known, and gives the ids. A bad batch, or one for
   * which the device has no room, is refused whole. Leave the arguments alone until it settles.
   */
  override async addVectors(
    vectors: readonly ArrayLike<number>[],
    documents: DocumentInterface[],
    options?: AddOptions,
  ): Promise<string[]> {
    const { ids } = knownOptions(options, ['ids']);
    const collection = this.#collection;
    return this.#write(async () => {
      const entries = await entriesOf(documents, ids);
      const blocks = await encodeBlocks(entries, vectors, collection.dtype, collection.dimension);
      await this.#rows.run(() => collection.put(blocks));
      return entries.map(({ id }) => id);
    });
  }

  /** Deletes documents, whose room later ones then use. Unknown ids are ignored. */
  override async delete(params: {
    /** The ids of the documents to delete. */
    ids: readonly string[];
  }): Promise<void> {
    const given = checkedList('ids', knownOptions(params, ['ids'], 'params').ids);
    const ids = Array.from(given, (id) => checkedString('each of ids', id));
    await this.#write(() => this.#rows.run(() => this.#collection.remove(ids)));
  }

  /**
   * Writes one Arrow IPC file, which appears whole or not at all. Later writes wait for it, and searches
   * don't. It needs the package `apache-arrow`.
   */
  async save(path: string): Promise<void> {
    checkedString('path', path);
    await this.#write(() => writeStore(path, this.#collection));
  }

  /** The k documents nearest to a vector, best first, each with its cosine. */
  override async similaritySearchVectorWithScore(
    query: ArrayLike<number>,
    k: number,
    filter?: this['FilterType'],
  ): Promise<[Document, number][]> {
    return this.#search(encodeQuery(query), k, filter, async ({ rows, scores }) => {
      const found: [Document, number][] = [];
      const collect = (start: number, end: number): void => {
        for (let i = start; i < end; i++) {
          found.push([documentOf(this.#collection.entries[rows[i]!]!), scores[i]!]);
        }
      };
      await inBlocks(rows.length, collect, { leastBlock: 256 });
      return found;
    });
  }

  /** Of the `fetchK` nearest documents (default 20), k that also differ from each other. */
  override async maxMarginalRelevanceSearch(
    query: string,
    options: MaxMarginalRelevanceSearchOptions<this['FilterType']>,
  ): Promise<Document[]> {
    const { k, fetchK = 20, lambda, filter } = options;
    const vector = encodeQuery(await this.embeddings.embedQuery(query));
    const block = await this.#search(vector, fetchK, filter, async ({ rows }) =>
      rows.length > 0 ? this.#collection.read([...rows]) : undefined,
    );
    if (!block) return [];
    const candidates = vectorsOf(block.vectors, vector.length).map((candidate) => [...candidate]);
    const chosen = maximalMarginalRelevance([...vector], candidates, lambda, k);
    return chosen.map((i) => documentOf(block.entries[i]!));
  }

  /** Refuses further calls, and frees the memory as soon as the calls in flight have ended. */
  dispose(): void {
    this.#isDisposed = true;
    if (this.#callsInFlight === 0) this.#collection.dispose();
  }

  /** Calls `dispose`, at the end of the block of a `using` declaration. */
  [Symbol.dispose](): void {
    this.dispose();
  }

  #requireOpen(): void {
    if (this.#isDisposed) throw codedError('ERR_DISPOSED', 'the store was used after dispose()');
  }

  /** Keeps the rows alive until the work has ended. */
  async #inFlight<T>(work: () => Promise<T>): Promise<T> {
    this.#requireOpen();
    this.#callsInFlight++;
    try {
      return await work();
    } finally {
      this.#callsInFlight--;
      if (this.#isDisposed) this.dispose();
    }
  }

  #write<T>(work: () => Promise<T>): Promise<T> {
    return this.#inFlight(() => this.#writes.run(work));
  }

  #search<T>(
    query: Float32Array,
    k: number,
    filter: unknown,
    read: (hits: Hits) => Promise<T>,
  ): Promise<T> {
    if (k !== Infinity) checkedCount('k', k);
    const selector = selectorOf(filter);
    return this.#inFlight(
      () =>
        new Promise<T>((resolve, fail) => {
          this.#join({ query, k, selector, finish: (hits) => read(hits).then(resolve), fail });
        }),
    );
  }

  #join(search: Search): void {
    if (this.#waiting && this.#waiting.length < MOST_SEARCHES_AT_ONCE) {
      this.#waiting.push(search);
      return;
    }
    const searches = (this.#waiting = [search]);
    const run = async (): Promise<void> => {
      // Searches that are started in the same turn of the event loop get to join.
      await setImmediate();
      if (this.#waiting === searches) this.#waiting = undefined;
      await runSearches(this.#collection, searches);
    };
    this.#rows.run(run).catch((error: unknown) => searches.forEach(({ fail }) => fail(error)));
  }
}
