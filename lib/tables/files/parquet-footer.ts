// Reads a Parquet file's footer, and mends the Arrow schema in it.
import type { FileHandle } from 'node:fs/promises';

import * as arrow from 'apache-arrow';

import { readAt } from '../external/disk.js';
import { Encoder } from '../external/encoder.js';
import { mapDictionaries } from '../external/schema.js';
import { columnsOf, type Columns } from './format.js';

/** A file ends in its footer, the footer's length, and "PAR1". */
const END_BYTES = 8;

export async function readTail(file: FileHandle, size: number): Promise<Buffer> {
  const length = (await readAt(file, size - END_BYTES, size)).readUInt32LE() + END_BYTES;
  if (length > size) throw new Error('its footer is damaged');
  return readAt(file, size - length, size);
}

/** An IPC stream of one batch, or of none. */
export function streamOf({ type, metadata }: Columns, chunk?: arrow.Data<arrow.Struct>): Buffer {
  const encoder = new Encoder(arrow, new arrow.RecordBatchStreamWriter(), type, metadata);
  if (chunk) encoder.write(chunk);
  encoder.finish();
  return Buffer.concat(encoder.drain());
}

export function columnsInStream(stream: Uint8Array): Columns {
  return columnsOf(arrow.RecordBatchReader.from(stream).open().schema);
}

/** Thrift's string: its length, seven bits a byte, and then itself. */
function thriftString(text: string): Buffer {
  const length: number[] = [];
  let rest = text.length;
  for (; rest > 127; rest >>= 7) length.push(128 | (rest & 127));
  return Buffer.concat([Buffer.from([...length, rest]), Buffer.from(text)]);
}

/**
 * Polars notes a Categorical or Enum as a dictionary of string views, which parquet-wasm can't build.
 * The file's data are the same for plain strings, so this gives a tail that asks for those.
 */
export function withPlainDictionaries(tail: Buffer, hint: string): Buffer {
  const { type, metadata } = columnsInStream(new Uint8Array(Buffer.from(hint, 'base64')));
  let isMended = false;
  const plain = mapDictionaries(type, (own) => {
    if (String(own.dictionary) !== 'Utf8View') return own;
    isMended = true;
    return new arrow.Dictionary(new arrow.Utf8(), own.indices, own.id, own.isOrdered);
  });
  if (!isMended) return tail;
  const old = thriftString(hint);
  const at = tail.lastIndexOf(old);
  const anew = thriftString(streamOf({ type: plain, metadata }).toString('base64'));
  const mended = Buffer.concat([tail.subarray(0, at), anew, tail.subarray(at + old.length)]);
  mended.writeUInt32LE(mended.length - END_BYTES, mended.length - END_BYTES);
  return mended;
}
