// The thread in which parquet-wasm runs. It reads or writes one file at a time, and batches come and go as IPC.
import { readSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';

import * as parquet from 'parquet-wasm';

import type { Compression } from './format.js';

const BATCH_BYTES = 2 ** 20;
const MOST_BATCH_ROWS = 2 ** 15;
/** The writer holds a row group, encoded. */
const ROW_GROUP_BYTES = 2 ** 25;

const { UNCOMPRESSED, LZ4_RAW, ZSTD, SNAPPY } = parquet.Compression;
const CODECS = { none: UNCOMPRESSED, lz4: LZ4_RAW, zstd: ZSTD, snappy: SNAPPY };

/** A file whose bytes are those of `fd` up to `size`, and then `tail`. */
export interface Source {
  fd: number;
  size: number;
  tail: Uint8Array;
}

/** All that parquet-wasm asks of a Blob. */
function blobOf({ fd, size, tail }: Source): Blob {
  const bytesAt = (start: number, end: number): ArrayBuffer => {
    const bytes = new Uint8Array(end - start);
    const own = Math.max(0, Math.min(end, size) - start);
    if (readSync(fd, bytes, 0, own, start) < own) throw new Error('it has shrunk');
    bytes.set(tail.subarray(Math.max(0, start - size), Math.max(0, end - size)), own);
    return bytes.buffer;
  };
  const slice = (start: number, end: number): unknown => ({
    arrayBuffer: async () => bytesAt(start, end),
  });
  return { size: size + tail.length, slice } as unknown as Blob;
}

async function* batchesOf(
  source: Source,
  from: number,
  to: number,
): AsyncGenerator<Uint8Array, undefined> {
  using file = await parquet.ParquetFile.fromFile(blobOf(source));
  using metadata = file.metadata();
  for (let number = from; number < to; number++) {
    using group = metadata.rowGroup(number);
    const rows = Math.ceil((BATCH_BYTES * group.numRows()) / (group.totalByteSize() + 1));
    const batchSize = Math.max(1, Math.min(MOST_BATCH_ROWS, rows));
    for await (const batch of await file.stream({ rowGroups: [number], batchSize }))
      yield (batch as parquet.RecordBatch).intoIPCStream();
  }
}

function propertiesOf(
  metadata: Map<string, string>,
  compression: Compression,
): parquet.WriterProperties {
  return new parquet.WriterPropertiesBuilder()
    .setCompression(CODECS[compression])
    .setMaxRowGroupBytes(ROW_GROUP_BYTES)
    .setKeyValueMetadata(metadata)
    .build();
}

let reading: AsyncGenerator<Uint8Array, undefined>;
let writing: { input: WritableStreamDefaultWriter; output: Uint8Array[]; ended: Promise<void> };

const calls = {
  /** The Arrow schema that the writer has left in the footer, and the number of row groups. */
  async describe(source: Source): Promise<{ hint: string | undefined; groups: number }> {
    parquet.readSchema(source.tail).free(); // Says what is wrong with a footer, where the next call would panic.
    using file = await parquet.ParquetFile.fromFile(blobOf(source));
    using metadata = file.metadata();
    using own = metadata.fileMetadata();
    return {
      hint: own.keyValueMetadata().get('ARROW:schema') as string | undefined,
      groups: metadata.numRowGroups(),
    };
  },

  /** A stream with no rows. Unlike readSchema, it has the types that the batches will have. */
  schema: ({ tail }: Source): Uint8Array =>
    parquet.readParquet(tail, { rowGroups: [] }).intoIPCStream(),

  startReading(source: Source, from: number, to: number): void {
    reading = batchesOf(source, from, to);
  },

  read: async (): Promise<Uint8Array | undefined> => (await reading.next()).value,

  /** The whole file for a stream with no rows. It throws for a type that Parquet lacks. */
  writeEmpty(
    stream: Uint8Array,
    metadata: Map<string, string>,
    compression: Compression,
  ): Uint8Array {
    return parquet.writeParquet(
      parquet.Table.fromIPCStream(stream),
      propertiesOf(metadata, compression),
    );
  },

  startWriting(metadata: Map<string, string>, compression: Compression): void {
    const { readable, writable } = new TransformStream();
    const output: Uint8Array[] = [];
    const collect = async (): Promise<void> => {
      for await (const bytes of await parquet.transformParquetStream(
        readable,
        propertiesOf(metadata, compression),
      ))
        output.push(bytes as Uint8Array);
    };
    writing = { input: writable.getWriter(), output, ended: collect() };
  },

  /** Takes one batch, and gives the bytes that are ready. */
  async write(stream: Uint8Array): Promise<Uint8Array[]> {
    using table = parquet.Table.fromIPCStream(stream);
    await Promise.race([writing.input.write(table.recordBatch(0)), writing.ended]);
    return writing.output.splice(0);
  },

  async finishWriting(): Promise<Uint8Array[]> {
    await Promise.all([writing.input.close(), writing.ended]);
    return writing.output.splice(0);
  },
};

export type Calls = typeof calls;

parentPort!.on('message', ([name, ...args]: [keyof Calls, ...never[]]) => {
  void (async () => {
    const call: (...given: never[]) => unknown = calls[name];
    const result = await call(...args);
    const moved = [result].flat().filter((item) => item instanceof Uint8Array);
    parentPort!.postMessage(
      result,
      moved.map(({ buffer }) => buffer as ArrayBuffer),
    );
  })().catch((error: unknown) =>
    // Any failure ends the thread, since the library's state is then unknown.
    process.nextTick(() => {
      throw error;
    }),
  );
});
