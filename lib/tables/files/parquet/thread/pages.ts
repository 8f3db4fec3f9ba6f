// Walks the pages of a column chunk.
import { crc32 } from 'node:zlib';

import type { PageRange } from '../protocol.js';
import { PAGE_HEADER, PAGE_TYPES, type PageHeader } from './thrift.js';

export const DELTA_BYTE_ARRAY = 7;
/** With PLAIN_DICTIONARY and RLE_DICTIONARY, these let few bytes stand for any amount of text. */
export const EXPANDING_ENCODINGS = [2, DELTA_BYTE_ARRAY, 8];

export interface Page {
  header: PageHeader;
  start: number;
  bodyStart: number;
  end: number;
  /** With the nulls. A page that isn't data has none. */
  values: number;
}

type Read = (start: number, end: number) => Uint8Array;

/** A header doesn't give its own size, and may hold statistics of any length. */
function headerAt(read: Read, start: number, end: number): [PageHeader, number] | undefined {
  for (let size = 256; ; size *= 16) {
    const bytes = read(start, Math.min(end, start + size));
    try {
      return PAGE_HEADER.read(bytes);
    } catch {
      if (start + size >= end) return undefined;
    }
  }
}

export function pagesOf(
  read: Read,
  { start, end, values }: Pick<PageRange, 'start' | 'end' | 'values'>,
): Page[] {
  const pages: Page[] = [];
  while (values > 0) {
    const [header, headerBytes = 0] = headerAt(read, start, end) ?? [];
    const bodyStart = start + headerBytes;
    const own = (header?.type === PAGE_TYPES.data ? header.data : header?.dataV2)?.values ?? 0;
    if (
      !header ||
      !(
        header.bytes >= 0 &&
        header.unpackedBytes >= 0 &&
        bodyStart + header.bytes <= end &&
        own >= 0 &&
        own <= values
      )
    )
      throw new Error('the header of a page is damaged');
    pages.push({ header, start, bodyStart, end: (start = bodyStart + header.bytes), values: own });
    values -= own;
  }
  return pages;
}

export function verifyChecksum({ checksum }: PageHeader, body: Uint8Array): void {
  if (checksum !== undefined && checksum >>> 0 !== crc32(body))
    throw new Error('a page is damaged: its checksum is wrong');
}
