// Arrow IPC, as a file or as a stream.
import * as arrow from 'apache-arrow';

import type { Chunk } from '../external/chunk.js';
import { readAt } from '../external/disk.js';
import { Encoder } from '../external/encoder.js';
import { correctLengths, registerCodec, registerCodecs } from './codecs.js';
import { columnsOf, type Decode, type Encode } from './format.js';
import { checkedIpcFile, checkedIpcStream } from './ipc-metadata.js';

/** Arrow fills a column that is shorter than its batch with nulls, and so would invent rows. */
function checked({ data: chunk }: arrow.RecordBatch): Chunk {
  chunk.children.forEach(({ typeId, length, nullCount, valueOffsets, values }, i) => {
    const held = ((valueOffsets ?? values) as ArrayLike<unknown> | undefined)?.length ?? length;
    if (nullCount < length && held * (typeId === arrow.Type.Bool ? 8 : 1) < length)
      throw new Error(`its column '${chunk.type.children[i]!.name}' has fewer values than rows`);
  });
  return chunk;
}

export const decodeFile: Decode = async (file, size) => {
  const checkedFile = await checkedIpcFile(file, size);
  await registerCodecs();
  const reader = await (await arrow.RecordBatchReader.from(checkedFile)).open();
  return {
    ...columnsOf(reader.schema),
    groups: reader.numRecordBatches,
    async *read(from, to): AsyncGenerator<Chunk> {
      for (let i = from; i < to; i++) {
        const batch = await reader.readRecordBatch(i);
        if (!batch) throw new Error(`its record batch ${i} is damaged`);
        yield checked(batch);
      }
    },
  };
};

export const decodeStream: Decode = async (file, size) => {
  const length = (await readAt(file, 4, 8)).readUInt32LE();
  if (length === 0 || length > size) throw new Error('it has no schema');
  await registerCodecs();
  const { schema } = await (
    await arrow.RecordBatchReader.from(checkedIpcStream(file, size))
  ).open();
  return {
    ...columnsOf(schema),
    groups: 1,
    async *read(): AsyncGenerator<Chunk> {
      // Streams may follow each other, as `cat` leaves them.
      for await (const stream of arrow.RecordBatchReader.readAll(checkedIpcStream(file, size)))
        for await (const batch of stream) if (batch.numRows > 0) yield checked(batch);
    },
  };
};

export const encodeIpc: Encode = async function* (
  { type, metadata },
  chunks,
  { format, compression },
) {
  const compressionType =
    compression === 'lz4' || compression === 'zstd' ? await registerCodec(compression) : null;
  const Writer = format === 'arrow' ? arrow.RecordBatchFileWriter : arrow.RecordBatchStreamWriter;
  const writer = new Writer({ compressionType });
  if (compressionType !== null) correctLengths(writer);
  const encoder = new Encoder(arrow, writer, type, metadata);
  for await (const chunk of chunks) {
    encoder.write(chunk);
    yield encoder.drain();
  }
  encoder.finish();
  yield encoder.drain();
};
