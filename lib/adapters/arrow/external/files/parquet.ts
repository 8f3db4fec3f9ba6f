// Parquet, through parquet-wasm. Batches pass in and out of its memory as IPC.
import * as arrow from 'apache-arrow';
import type * as Parquet from 'parquet-wasm';

import { importPeer } from '../../../../common/peer.js';
import type { Chunk } from '../chunk.js';
import { readAt } from '../disk.js';
import { Encoder } from '../encoder.js';
import { mapDictionaries } from '../types.js';
import { columnsOf, type Columns, type Decode, type Encode } from './format.js';

const BATCH_BYTES = 2 ** 20;
const MOST_BATCH_ROWS = 2 ** 15;
/** The writer holds a row group, encoded. */
const ROW_GROUP_BYTES = 2 ** 25;

function load(): Promise<typeof Parquet> {
  return importPeer('Parquet', 'parquet-wasm', () => import('parquet-wasm'));
}

export const decodeParquet: Decode = async (file, size) => {
  const parquet = await load();
  // All that it asks of a Blob. Node's own fs.openAsBlob gets sizes over 4 GiB wrong.
  const slice = (start: number, end: number): unknown => ({
    arrayBuffer: async () => (await readAt(file, start, Math.min(end, size))).buffer,
  });
  const source = await parquet.ParquetFile.fromFile({ size, slice } as unknown as Blob);
  const metadata = source.metadata();
  // Its schema() names string views where its batches have plain strings.
  const noRows = (await source.read({ rowGroups: [] })).intoIPCStream();
  return {
    ...columnsOf(arrow.RecordBatchReader.from(noRows).open().schema),
    groups: metadata.numRowGroups(),
    async *read(from, to): AsyncGenerator<Chunk> {
      for (let number = from; number < to; number++) {
        using group = metadata.rowGroup(number);
        const rows = Math.ceil((BATCH_BYTES * group.numRows()) / (group.totalByteSize() + 1));
        const batchSize = Math.max(1, Math.min(MOST_BATCH_ROWS, rows));
        const batches = await source.stream({ rowGroups: [number], batchSize });
        for await (const batch of batches as AsyncIterable<Parquet.RecordBatch>)
          for (const { data } of arrow.RecordBatchReader.from(batch.intoIPCStream())) yield data;
      }
    },
    [Symbol.dispose](): void {
      metadata.free();
      source.free();
    },
  };
};

function tableIn(
  parquet: typeof Parquet,
  { type, metadata }: Columns,
  chunk?: Chunk,
): Parquet.Table {
  const encoder = new Encoder(arrow, new arrow.RecordBatchStreamWriter(), type, metadata);
  if (chunk) encoder.write(chunk);
  encoder.finish();
  return parquet.Table.fromIPCStream(Buffer.concat(encoder.drain()));
}

/** parquet-wasm numbers a dictionary's values anew as they come, so readers would get a wrong order. */
function withoutOrders(columns: arrow.Struct): arrow.Struct {
  return mapDictionaries(columns, (type, name) => {
    if (!type.isOrdered) return type;
    process.emitWarning(
      `the dictionary of '${name}' is written as unordered; Arrow output would keep its order`,
      { code: 'HIPSORT_ORDER_DROPPED' },
    );
    return new arrow.Dictionary(type.dictionary, type.indices, type.id, false);
  });
}

export const encodeParquet: Encode = async function* (given, chunks, { compression }) {
  const parquet = await load();
  const columns = { ...given, type: withoutOrders(given.type) };
  const { UNCOMPRESSED, LZ4_RAW, ZSTD, SNAPPY } = parquet.Compression;
  const properties = new parquet.WriterPropertiesBuilder()
    .setCompression({ none: UNCOMPRESSED, lz4: LZ4_RAW, zstd: ZSTD, snappy: SNAPPY }[compression])
    .setMaxRowGroupBytes(ROW_GROUP_BYTES)
    .setKeyValueMetadata(columns.metadata)
    .build();
  const source = chunks[Symbol.asyncIterator]();
  let next = await source.next();
  // A stream takes its schema from its first batch.
  if (next.done) return yield [parquet.writeParquet(tableIn(parquet, columns), properties)];

  // parquet-wasm replaces a stream's error by one that says nothing, so ours goes around it.
  const failures: unknown[] = [];
  const pull = async (batches: ReadableStreamDefaultController): Promise<void> => {
    try {
      if (next.done) return batches.close();
      using table = tableIn(parquet, columns, next.value);
      batches.enqueue(table.recordBatch(0));
      next = await source.next();
    } catch (error) {
      failures.push(error);
      throw error;
    }
  };
  try {
    const batches = new ReadableStream({ pull }, { highWaterMark: 0 });
    for await (const bytes of await parquet.transformParquetStream(batches, properties))
      yield [bytes as Uint8Array];
  } catch (error) {
    failures.push(error);
  }
  if (failures.length > 0) throw failures[0];
};
