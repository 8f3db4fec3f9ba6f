// Arrow IPC, as a file or as a stream.
import { readSync } from 'node:fs';
import { open, type FileHandle } from 'node:fs/promises';

import * as arrow from 'apache-arrow';

import { pace } from '../../common/pace.js';
import { totalOf } from '../../common/totals.js';
import type { Chunk } from '../external/chunk.js';
import { readAt } from '../external/disk.js';
import { Encoder } from '../external/encoder.js';
import { correctLengths, registerCodec, registerCodecs } from './codecs.js';
import { unreadable } from './failure.js';
import { fieldsIn, fieldsOf, mapFields, withoutNotes } from './fields.js';
import type { Columns, Encoding } from './format.js';
import {
  checkedIpcFile,
  checkedIpcStream,
  sizesOfMessage,
  type MessageSizes,
} from './ipc-metadata.js';
import { typeShown } from './join.js';
import type { FileDescription } from './source.js';

/** A message starts with this and the length of its metadata. Before Arrow 0.15, it had only the length. */
const CONTINUATION = -1;

/** Arrow fills a column that is shorter than its batch with nulls, and so would invent rows. */
function checked({ data: chunk }: arrow.RecordBatch): Chunk {
  chunk.children.forEach(({ typeId, length, nullCount, valueOffsets, values }, i) => {
    const held = ((valueOffsets ?? values) as ArrayLike<unknown> | undefined)?.length ?? length;
    if (nullCount < length && held * (typeId === arrow.Type.Bool ? 8 : 1) < length)
      throw new Error(`its column '${chunk.type.children[i]!.name}' has fewer values than rows`);
  });
  return chunk;
}

async function openReader(file: FileHandle, size: number): Promise<arrow.RecordBatchReader> {
  const head = await readAt(file, 0, 8);
  const isStream = head.readInt32LE() === CONTINUATION;
  if (isStream && (head.readUInt32LE(4) === 0 || head.readUInt32LE(4) > size))
    throw new Error('it has no schema');
  const checkedFile = isStream ? checkedIpcStream(file, size) : await checkedIpcFile(file, size);
  await registerCodecs();
  return (await arrow.RecordBatchReader.from(checkedFile)).open();
}

/** Reads a message's metadata, and gives where the next starts. The end of a stream has no sizes. */
function messageAt(
  { fd }: FileHandle,
  size: number,
  position: number,
): { sizes?: MessageSizes; memory: number; end: number } {
  const read = (start: number, length: number): Buffer => {
    if (length < 0 || start + length > size)
      throw new Error('it is damaged: a message ends outside the file');
    const bytes = Buffer.allocUnsafe(length);
    readSync(fd, bytes, 0, length, start);
    return bytes;
  };
  const start = position + (read(position, 4).readInt32LE() === CONTINUATION ? 8 : 4);
  const length = read(start - 4, 4).readInt32LE();
  if (length === 0) return { memory: 0, end: start };
  const sizes = sizesOfMessage(read(start, length));
  const body = start + length;
  read(body + sizes.bodyBytes, 0);
  const unpacked = totalOf(sizes.packedBuffers, (at) =>
    Math.max(0, Number(read(body + at, 8).readBigInt64LE())),
  );
  // apache-arrow copies what a codec gives it.
  return { sizes, memory: sizes.bodyBytes + 2 * unpacked, end: body + sizes.bodyBytes };
}

export async function describeIpc(
  file: FileHandle,
  size: number,
  signal: AbortSignal | undefined,
): Promise<Omit<FileDescription, 'path' | 'bytes'>> {
  const reader = await openReader(file, size);
  const fields = fieldsOf(reader.schema).map((field) => mapFields(field, withoutNotes));
  const wide = fields.find((field) =>
    fieldsIn(field).some(({ type }) => arrow.DataType.isInt(type) && type.bitWidth > 64),
  );
  if (wide) {
    const reason = "it has integers of 128 bits, which aren't Arrow's; have Polars write Parquet";
    throw Object.assign(new Error(reason), { column: wide.name });
  }
  const rows: number[] = [];
  let [first, second] = [0, 0]; // The two largest messages: one is read while the other is still held.
  const note = async (position: number): Promise<number> => {
    await pace();
    signal?.throwIfAborted();
    const { sizes, memory, end } = messageAt(file, size, position);
    if (sizes?.kind === 'batch') rows.push(sizes.rows);
    [first, second] = [Math.max(first, memory), Math.max(second, Math.min(first, memory))];
    return end;
  };
  const footer = reader.isFile() ? reader.footer! : undefined;
  if (footer)
    for (const { offset } of [...footer.dictionaryBatches(), ...footer.recordBatches()])
      await note(offset);
  else for (let position = 0; position < size;) position = await note(position);
  const groupRows = footer ? rows : [totalOf(rows, Number)];
  return { fields, metadata: reader.schema.metadata, groupRows, batchBytes: first + second };
}

/** Streams may follow each other, as `cat` leaves them. */
async function* batchesOfStreams(
  file: FileHandle,
  size: number,
  schema: arrow.Schema,
): AsyncGenerator<Chunk> {
  const shown = (own: arrow.Schema): string =>
    fieldsOf(own)
      .map((field) => `${field.name}: ${typeShown(field)}`)
      .join();
  for await (const stream of arrow.RecordBatchReader.readAll(checkedIpcStream(file, size))) {
    if (shown(stream.schema) !== shown(schema))
      throw new Error('it joins streams with different schemas');
    for await (const batch of stream) if (batch.numRows > 0) yield checked(batch);
  }
}

/** The rows of a file, or of some of its record batches. */
export async function* readChunks(path: string, from = 0, to = Infinity): AsyncGenerator<Chunk> {
  try {
    await using file = await open(path);
    const { size } = await file.stat();
    const reader = await openReader(file, size);
    if (!reader.isFile()) {
      yield* batchesOfStreams(file, size, reader.schema);
      return;
    }
    fieldsOf(reader.schema);
    for (let i = from; i < Math.min(to, reader.numRecordBatches); i++) {
      const batch = await reader.readRecordBatch(i);
      if (!batch) throw new Error(`its record batch ${i} is damaged`);
      yield checked(batch);
    }
  } catch (error) {
    throw unreadable(path, error);
  }
}

export async function readAll(path: string, from?: number, to?: number): Promise<Chunk[]> {
  const chunks = [];
  for await (const chunk of readChunks(path, from, to)) chunks.push(chunk);
  return chunks;
}

/** Gives the file's bytes. The chunks have one type, and share their dictionaries. */
export async function* encodeIpc(
  { type, metadata }: Columns,
  chunks: AsyncIterable<Chunk>,
  { format, compression }: Encoding,
): AsyncGenerator<Uint8Array[]> {
  const compressionType =
    compression === 'lz4' || compression === 'zstd' ? await registerCodec(compression) : null;
  const Writer = format === 'arrow' ? arrow.RecordBatchFileWriter : arrow.RecordBatchStreamWriter;
  const writer = new Writer({ compressionType });
  if (compressionType !== null) correctLengths(writer);
  let encoder: Encoder | undefined;
  for await (const chunk of chunks) {
    // The rows' own type counts, since joined dictionaries may have needed wider codes.
    (encoder ??= new Encoder(arrow, writer, chunk.type, metadata)).write(chunk);
    yield encoder.drain();
  }
  (encoder ??= new Encoder(arrow, writer, type, metadata)).finish();
  yield encoder.drain();
}
