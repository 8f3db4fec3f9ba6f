// Checks the FlatBuffers of Arrow IPC before apache-arrow reads them. It trusts the length of every list,
// so one damaged byte could keep it busy for minutes, or fill the heap. The numbers of the fields are
// those of the format's Message.fbs, Schema.fbs and File.fbs.
import { isUtf8 } from 'node:buffer';
import type { FileHandle } from 'node:fs/promises';

import { readAt } from '../external/disk.js';

/** Throws if the table at that position is damaged. */
type TableCheck = (bytes: Buffer, table: number) => void;

/** Where a table has a field, or 0 if it has the default. */
function fieldAt(bytes: Buffer, table: number, field: number): number {
  const [fields, entry] = [table - bytes.readInt32LE(table), 4 + 2 * field];
  const offset = entry < bytes.readUInt16LE(fields) ? bytes.readUInt16LE(fields + entry) : 0;
  return offset && table + offset;
}

function checkTable(
  bytes: Buffer,
  table: number,
  field: number,
  check: TableCheck | undefined,
): void {
  const pointer = fieldAt(bytes, table, field);
  if (pointer) check?.(bytes, pointer + bytes.readUInt32LE(pointer));
}

/** Each entry takes at least 4 bytes. With `checkEntry`, it points to a table. */
function checkList(bytes: Buffer, table: number, field: number, checkEntry?: TableCheck): void {
  checkTable(bytes, table, field, (_, list) => {
    const end = list + 4 + 4 * bytes.readUInt32LE(list);
    if (end > bytes.length) throw new RangeError('a list in its metadata has no end');
    for (let at = list + 4; at < end; at += 4) checkEntry?.(bytes, at + bytes.readUInt32LE(at));
  });
}

function stringOf(bytes: Buffer, table: number, field: number): Buffer {
  let text = bytes.subarray(0, 0);
  checkTable(
    bytes,
    table,
    field,
    (_, at) => (text = bytes.subarray(at + 4, at + 4 + bytes.readUInt32LE(at))),
  );
  return text;
}

/** By their numbers in the schema. */
const UNREAD_TYPES: Partial<Record<number, string>> = {
  22: 'run-end encoded',
  25: 'a list view',
  26: 'a list view',
};

const checkField: TableCheck = (bytes, field) => {
  checkList(bytes, field, 5, checkField); // children
  checkList(bytes, field, 6, (_, entry) => {
    if (!isUtf8(stringOf(bytes, entry, 1)))
      throw new Error(
        "its metadata isn't text, and apache-arrow would garble it; write it without",
      );
  });
  const type = fieldAt(bytes, field, 2);
  const unread = UNREAD_TYPES[type && bytes.readUInt8(type)];
  if (unread)
    throw new Error(`it is ${unread}, which apache-arrow can't read; write it as a plain column`);
};

const checkColumn: TableCheck = (bytes, field) => {
  try {
    checkField(bytes, field);
  } catch (error) {
    throw Object.assign(error as Error, { column: stringOf(bytes, field, 0).toString() });
  }
};

const checkSchema: TableCheck = (bytes, schema) => {
  // apache-arrow ignores this, and would read other numbers.
  const endianness = fieldAt(bytes, schema, 0);
  if (endianness && bytes.readInt16LE(endianness) !== 0)
    throw new Error('it is big-endian; read it with pyarrow, and write it again');
  checkList(bytes, schema, 1, checkColumn); // fields
  checkList(bytes, schema, 2); // custom_metadata
};

const checkBatch: TableCheck = (bytes, batch) => {
  for (const field of [1, 2, 4]) checkList(bytes, batch, field); // nodes, buffers, variadicBufferCounts
};

const checkDictionary: TableCheck = (bytes, dictionary) =>
  checkTable(bytes, dictionary, 1, checkBatch);

/** By a message's header_type. */
const HEADERS = [undefined, checkSchema, checkDictionary, checkBatch];

export function checkMessage(bytes: Buffer): void {
  const message = bytes.readUInt32LE(0);
  const type = fieldAt(bytes, message, 1);
  checkTable(bytes, message, 2, HEADERS[type && bytes.readUInt8(type)]);
  checkList(bytes, message, 4); // custom_metadata
}

export interface MessageSizes {
  kind: 'schema' | 'dictionary' | 'batch';
  rows: number;
  bodyBytes: number;
  /** For a compressed body, where each buffer is. It starts with its own size when decompressed. */
  packedBuffers: number[];
}

export function sizesOfMessage(bytes: Buffer): MessageSizes {
  checkMessage(bytes);
  const int64 = (at: number): number => at && Number(bytes.readBigInt64LE(at));
  const message = bytes.readUInt32LE(0);
  const kind = ([undefined, 'schema', 'dictionary', 'batch'] as const)[
    bytes.readUInt8(fieldAt(bytes, message, 1))
  ];
  const bodyBytes = int64(fieldAt(bytes, message, 3));
  if (!kind || bodyBytes < 0) throw new Error('a message in it is damaged');
  const sizes: MessageSizes = { kind, rows: 0, bodyBytes, packedBuffers: [] };
  const readBatch: TableCheck = (_, batch) => {
    sizes.rows = int64(fieldAt(bytes, batch, 0));
    if (!fieldAt(bytes, batch, 3)) return; // compression
    checkTable(bytes, batch, 2, (__, list) => {
      for (let i = 0, at = list + 4; i < bytes.readUInt32LE(list); i++, at += 16)
        if (int64(at + 8) > 0) sizes.packedBuffers.push(int64(at));
    });
  };
  if (kind === 'batch') checkTable(bytes, message, 2, readBatch);
  if (kind === 'dictionary')
    checkTable(bytes, message, 2, (_, header) => checkTable(bytes, header, 1, readBatch));
  return sizes;
}

function checkFooter(bytes: Buffer): void {
  const footer = bytes.readUInt32LE(0);
  checkTable(bytes, footer, 1, checkSchema);
  for (const field of [2, 3]) checkList(bytes, footer, field); // dictionaries, recordBatches
}

/** A file ends in its footer, the footer's length, and "ARROW1". */
const FILE_TAIL = 10;

/**
 * Arrow closes a handle that it is given, and asks for more bytes at once than Node can read. It reads a
 * message's length and then the message, which is checked on its way.
 */
export function checkedIpcStream(file: FileHandle, size: number): FileHandle {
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

/** Checks a file's footer, and gives a handle for Arrow's reader that checks each message. */
export async function checkedIpcFile(file: FileHandle, size: number): Promise<FileHandle> {
  const end = size - FILE_TAIL;
  const length = (await readAt(file, end, end + 4)).readUInt32LE();
  if (length > end) throw new Error('its footer is damaged');
  checkFooter(await readAt(file, end - length, end));
  return checkedIpcStream(file, size);
}
