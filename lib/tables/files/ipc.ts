// Arrow IPC, as a file or as a stream.
import type { FileHandle } from 'node:fs/promises';

import * as arrow from 'apache-arrow';

import type { Chunk } from '../external/chunk.js';
import { readAt } from '../external/disk.js';
import { Encoder } from '../external/encoder.js';
import { correctLengths, registerCodec, registerCodecs } from './codecs.js';
import { columnsOf, type Decode, type Encode } from './format.js';
import { checkFooter, checkMessage } from './ipc-metadata.js';

/** A file ends in its footer, the footer's length, and "ARROW1". */
const FILE_TAIL = 10;

/**
 * Arrow closes a handle that it is given, and asks for more bytes at once than Node can read. It reads a
 * message's length and then the message, which is checked on its way.
 */
function lent(file: FileHandle, size: number): FileHandle {
  let message = { position: -1, length: 0 };
  const read = async (
    into: Uint8Array,
    at: number,
    length: number,
    position: number,
  ): Promise<unknown> => {
    const result = await file.read(into, at, Math.min(length, 2 ** 30), position);
    if (result.bytesRead === 0) throw new Error('it has shrunk');
    const bytes = Buffer.from(into.buffer, into.byteOffset + at, result.bytesRead);
    if (position === message.position && length === message.length) checkMessage(bytes);
    if (bytes.length === 4) message = { position: position + 4, length: bytes.readInt32LE() };
    return result;
  };
  return {
    fd: file.fd,
    read,
    stat: async () => ({ size }),
    close: async () => {},
  } as unknown as FileHandle;
}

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
  const end = size - FILE_TAIL;
  const length = (await readAt(file, end, end + 4)).readUInt32LE();
  if (length > end) throw new Error('its footer is damaged');
  checkFooter(await readAt(file, end - length, end));
  await registerCodecs();
  const reader = await (await arrow.RecordBatchReader.from(lent(file, size))).open();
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
  const { schema } = await (await arrow.RecordBatchReader.from(lent(file, size))).open();
  return {
    ...columnsOf(schema),
    groups: 1,
    async *read(): AsyncGenerator<Chunk> {
      // Streams may follow each other, as `cat` leaves them.
      for await (const stream of arrow.RecordBatchReader.readAll(lent(file, size)))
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
