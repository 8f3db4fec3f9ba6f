// A store as one Arrow IPC file. This is a stored format: every version that was released must load.
import { open } from 'node:fs/promises';

import type * as Arrow from 'apache-arrow';

import { codedError, HipsortError, messageOf } from '../../common/errors.js';
import { requirePeer } from '../../runtime/peer.js';
import { append, readAt } from '../../tables/external/disk.js';
import { checkedIpcFile } from '../../tables/files/ipc-metadata.js';
import { writeWhole } from '../../tables/files/whole-file.js';
import type { Collection } from './collection.js';
import {
  encodeBlocks,
  entriesOf,
  vectorsOf,
  type DocumentBlock,
  type Entry,
  type StoreDType,
} from './encode.js';
import { metadataFromJson, metadataToJson } from './metadata-json.js';

const VERSION = 1;
const VERSION_KEY = 'hipsort.store.version';
const COUNT_KEY = 'hipsort.store.documents';
const MAGIC = 'ARROW1';

/** UTF-8 can't hold half of a surrogate pair, which text splitters do leave. */
const LONE_SURROGATE = /\p{Surrogate}/u;

const loadArrow = (): typeof Arrow =>
  requirePeer('apache-arrow', 'Saving or loading a store') as typeof Arrow;

function fieldsOf(arrow: typeof Arrow, dtype: StoreDType, dimension: number): Arrow.Field[] {
  const { Field, FixedSizeList, Float16, Float32, Utf8 } = arrow;
  const element = new Field('item', dtype === 'float16' ? new Float16() : new Float32(), true);
  return [
    ...['id', 'pageContent', 'metadata'].map((name) => new Field(name, new Utf8(), false)),
    new Field('escaped', new Utf8(), false),
    new Field('vector', new FixedSizeList(dimension, element), false),
  ];
}

/** Empty, unless the columns `id` and `pageContent` can't hold these two exactly. */
function escaped({ id, pageContent }: Entry): string {
  const isExact = !LONE_SURROGATE.test(id) && !LONE_SURROGATE.test(pageContent);
  return isExact ? '' : JSON.stringify([id, pageContent]);
}

function batchOf(
  arrow: typeof Arrow,
  schema: Arrow.Schema,
  block: DocumentBlock,
): Arrow.RecordBatch {
  const { entries, vectors } = block;
  const { length } = entries;
  const texts = (textOf: (entry: Entry) => string): Arrow.Data =>
    arrow.vectorFromArray(entries.map(textOf), new arrow.Utf8()).data[0]!;
  const list = schema.fields.at(-1)!.type as Arrow.FixedSizeList<Arrow.Float>;
  const child = arrow.makeData({ type: list.valueType, length: vectors.length, data: vectors });
  const children = [
    texts(({ id }) => id),
    texts(({ pageContent }) => pageContent),
    texts(metadataToJson),
    texts(escaped),
    arrow.makeData({ type: list, length, child }),
  ];
  const type = new arrow.Struct(schema.fields);
  return new arrow.RecordBatch(schema, arrow.makeData({ type, length, children }));
}

export async function writeStore(path: string, collection: Collection): Promise<void> {
  const arrow = loadArrow();
  const schema = new arrow.Schema(
    fieldsOf(arrow, collection.dtype, collection.dimension ?? 0),
    new Map([
      [VERSION_KEY, `${VERSION}`],
      [COUNT_KEY, `${collection.size}`],
    ]),
  );
  await writeWhole(path, async (file) => {
    // Left to itself, the writer would queue the whole file in memory.
    const pieces: Uint8Array[] = [];
    const sink = new arrow.AsyncByteQueue();
    sink.write = (bytes: Uint8Array): void => void pieces.push(bytes);
    const writer = new arrow.RecordBatchFileWriter().reset(sink, schema);
    for await (const block of collection.blocks()) {
      writer.write(batchOf(arrow, schema, block));
      await append(file, pieces.splice(0));
    }
    writer.finish();
    await append(file, pieces);
  });
}

/** Arrow's own decoder would drop a byte order mark at the start of a text. */
function textsOf(column: Arrow.Data): string[] {
  const [values, valueOffsets] = [column.values as Uint8Array, column.valueOffsets as Int32Array];
  const bytes = Buffer.from(values.buffer, values.byteOffset, values.length);
  return Array.from({ length: column.length }, (_, i) =>
    bytes.toString('utf8', valueOffsets[i], valueOffsets[i + 1]),
  );
}

/** The batch's documents and vectors, which are not checked yet. */
function contentOf(batch: Arrow.RecordBatch, dimension: number): [unknown[], Float32Array[]] {
  const { children, length } = batch.data;
  const [ids, texts, metadata, escapes] = children.slice(0, 4).map(textsOf);
  const documents = Array.from({ length }, (_, i) => {
    const [id, pageContent] = escapes![i]
      ? (JSON.parse(escapes![i]) as unknown[])
      : [ids![i], texts![i]];
    return { id, pageContent, metadata: metadataFromJson(metadata![i]!) };
  });
  const vectors = children[4]!.children[0]!.values as DocumentBlock['vectors'];
  return [documents, vectorsOf(vectors.subarray(0, length * dimension), dimension)];
}

function layoutOf(arrow: typeof Arrow, { fields, metadata }: Arrow.Schema, size: number) {
  const version = metadata.get(VERSION_KEY);
  if (version === undefined) throw new Error("it wasn't written by a store's save()");
  if (version !== `${VERSION}`) {
    throw new Error(
      `it has format version ${version}, but this hipsort reads only version ${VERSION}; upgrade hipsort`,
    );
  }
  const list = fields.at(-1)?.type as Partial<Arrow.FixedSizeList<Arrow.Float>> | undefined;
  const dtype = list?.valueType?.precision === arrow.Precision.HALF ? 'float16' : 'float32';
  const [dimension, count] = [list?.listSize ?? 0, Number(metadata.get(COUNT_KEY))];
  if (fields.join() !== fieldsOf(arrow, dtype, dimension).join()) {
    throw new Error(`it has other columns than a store: ${fields.join(', ')}`);
  }
  if (!(count >= 0 && count * dimension <= size)) throw new Error('its header is damaged');
  return { dtype, dimension, count } as const;
}

/** Fills the collection that `collectionFor` makes, which is told the file's dtype. */
export async function readStore(
  path: string,
  collectionFor: (dtype: StoreDType) => Collection,
): Promise<void> {
  const arrow = loadArrow();
  await using file = await open(path);
  const asBadFile = (error: unknown): never => {
    if (error instanceof HipsortError) throw error;
    const message = `can't load the store ${path}: ${messageOf(error)}`;
    throw Object.assign(codedError('ERR_BAD_FILE', message), { cause: error });
  };
  const openReader = async () => {
    const { size } = await file.stat();
    const tail = await readAt(file, Math.max(size - MAGIC.length, 0), size);
    if (tail.toString() !== MAGIC) throw new Error('it is truncated, or no Arrow IPC file');
    const reader = await (
      await arrow.RecordBatchReader.from(await checkedIpcFile(file, size))
    ).open();
    return { reader, ...layoutOf(arrow, reader.schema, size) };
  };
  const { reader, dtype, dimension, count } = await openReader().catch(asBadFile);
  const collection = collectionFor(dtype);
  const fill = async (): Promise<void> => {
    if (dimension > 0) collection.reserve(count, dimension);
    // Arrow's own iterator never ends if a batch's header is damaged.
    for (let i = 0; i < reader.numRecordBatches; i++) {
      const batch = await reader.readRecordBatch(i);
      if (!batch || batch.numRows > count) throw new Error(`its record batch ${i} is damaged`);
      const [documents, vectors] = contentOf(batch, dimension);
      const entries = await entriesOf(documents, undefined);
      await collection.put(await encodeBlocks(entries, vectors, collection.dtype, dimension));
    }
    if (collection.size !== count) {
      throw new Error(`it holds ${collection.size} documents, but its header says ${count}`);
    }
  };
  await fill().catch(asBadFile);
}
