// Reads the footers of inputs, and makes those of outputs.
import { isUtf8 } from 'node:buffer';

import { totalOf } from '../../../../common/totals.js';
import {
  PHYSICAL,
  type ColumnChunk,
  type Element,
  type Footer,
  type RowGroup,
  type Written,
} from '../protocol.js';
import { at, parsing } from './failure.js';
import { InputFile } from './file.js';
import { DELTA_BYTE_ARRAY, EXPANDING_ENCODINGS } from './pages.js';
import {
  FOOTER,
  INPUT_FOOTER,
  LOGICAL_TYPE,
  OFFSET_INDEX,
  type ChunkEntry,
  type FileMetadata,
  type Group,
} from './thrift.js';

export const MAGIC = Buffer.from('PAR1');
/** A file ends in its footer, the footer's length, and the magic. */
const END_BYTES = 8;
/** Early versions of parquet-mr left the dictionary page's header out of a chunk's size. */
const UNCOUNTED_BYTES = 100;
const LIST_OF_NO_STRUCTS = 0x0c;

/** The elements that hold values, each with the names that lead to it. */
function leavesOf([root, ...elements]: Element[]): (Element & { path: string[] })[] {
  const leaves: (Element & { path: string[] })[] = [];
  let next = 0;
  const visit = (parent: Element, path: string[]): void => {
    for (let i = 0; i < (parent.children ?? 0); i++) {
      const child = elements[next++]!;
      if (child.children) visit(child, [...path, child.name]);
      else if (child.type !== undefined) leaves.push({ ...child, path: [...path, child.name] });
    }
  };
  visit(root!, []);
  return leaves;
}

function chunkOf(
  { metadata, otherFile, encryption }: ChunkEntry,
  leaf: Element,
  end: number,
): ColumnChunk {
  if (encryption) throw new Error('it is encrypted');
  if ((otherFile as Uint8Array | undefined)?.length)
    throw new Error('it is stored in another file');
  if (!metadata?.encodings || !(metadata.values >= 0 && metadata.unpackedBytes >= 0))
    throw new Error('its place in the footer is damaged');
  const { codec, values, bytes, unpackedBytes, dataStart, dictionaryStart, encodings } = metadata;
  const start = Math.min(dataStart || end, dictionaryStart || end);
  if (values > 0 && !(start >= MAGIC.length && bytes > 0 && start + bytes <= end))
    throw new Error('it is damaged: its pages lie outside the file');
  const expands = encodings.some((encoding) => EXPANDING_ENCODINGS.includes(encoding));
  // pyarrow doesn't count the prefixes that values share.
  const stated = encodings.includes(DELTA_BYTE_ARRAY) ? undefined : metadata.sizes?.textBytes;
  const textBytes = stated ?? unpackedBytes * (expands ? values : 1);
  return {
    codec,
    values,
    start,
    end: Math.min(end, start + bytes + UNCOUNTED_BYTES),
    textBytes: leaf.type === PHYSICAL.bytes ? textBytes : 0,
  };
}

/** A logical type that we couldn't write back as it is gets a field that tells so. */
function marked(element: Element, footer: Buffer): Element {
  if (!element.logical || footer.includes(Buffer.from(LOGICAL_TYPE.write(element).subarray(1, -1))))
    return element;
  return { ...element, logical: { ...element.logical, field_0: true } };
}

function footerOf(file: InputFile): Footer | undefined {
  const { bytes } = file.stamp;
  if (bytes < MAGIC.length + END_BYTES || !file.read(0, MAGIC.length).equals(MAGIC))
    return undefined;
  const tail = file.read(bytes - END_BYTES, bytes);
  if (!tail.subarray(4).equals(MAGIC)) return undefined;
  const start = bytes - END_BYTES - tail.readUInt32LE();
  if (start < MAGIC.length) throw new Error('its footer is damaged');
  const raw = file.read(start, bytes - END_BYTES);
  const [{ elements, groups, metadata = [] }] = parsing('its footer', () => INPUT_FOOTER.read(raw));
  const leaves = parsing('its schema', () => leavesOf(elements));
  if (!groups?.every(({ rows, chunks }) => rows >= 0 && chunks?.length === leaves.length))
    throw new Error('its footer is damaged');
  const texts = metadata
    .map(({ key, value = new Uint8Array() }) => [key, value])
    .filter((pair) => pair.every((text) => isUtf8(text)))
    .map((pair) => pair.map((text) => Buffer.from(text).toString()) as [string, string]);
  return {
    file: file.stamp,
    schema: JSON.stringify(elements.map((element) => marked(element, raw))),
    metadata: new Map(texts),
    // Readers go by the row groups, whatever total the footer gives.
    groups: groups
      .filter(({ rows }) => rows > 0)
      .map(({ rows, chunks }): RowGroup => ({
        rows,
        chunks: leaves.map((leaf, i) =>
          at({ column: leaf.path[0] }, () => chunkOf(chunks[i]!, leaf, start)),
        ),
      })),
  };
}

/** Gives undefined for a file that doesn't start and end as Parquet. */
export function readFooters(paths: string[]): (Footer | undefined)[] {
  return paths.map((path) =>
    at({ path }, () => {
      using file = new InputFile(path);
      return footerOf(file);
    }),
  );
}

/** The footer of a whole file in memory. */
export function footerIn(file: Uint8Array): FileMetadata {
  const end = file.length - END_BYTES;
  const length = new DataView(file.buffer, file.byteOffset).getUint32(end, true);
  return FOOTER.read(file.subarray(end - length, end))[0];
}

/** The footer, and the eight bytes after it. */
export function tailOf(metadata: FileMetadata): Uint8Array[] {
  const footer = FOOTER.write(metadata);
  if (metadata.groups?.length === 0) {
    // hyparquet-writer gives an empty list no type of item, which some readers refuse.
    const { version, elements, rows } = metadata;
    footer[FOOTER.write({ version, elements, rows }).length] = LIST_OF_NO_STRUCTS;
  }
  const length = Buffer.alloc(4);
  length.writeUInt32LE(footer.length);
  return [footer, length, MAGIC];
}

/** All that follows the row groups: the indexes of their pages, and the footer. */
export function finishFile({
  elements,
  createdBy,
  metadata,
  groups,
}: Written): Uint8Array<ArrayBuffer> {
  const leaves = leavesOf(elements);
  const sizeOf = ({ chunks }: Written['groups'][number]): number =>
    totalOf(chunks, (chunk) => chunk.metadata.bytes);
  const indexes: Uint8Array[] = [];
  let [position, indexesEnd] = [MAGIC.length, MAGIC.length + totalOf(groups, sizeOf)];
  const place = (index: Uint8Array | undefined): (number | undefined)[] => {
    if (!index) return [];
    indexes.push(index);
    return [(indexesEnd += index.length) - index.length, index.length];
  };

  const placed = groups.map((group): Group => {
    const groupStart = position;
    const chunks = group.chunks.map(({ metadata: own, columnIndex, locations }, i): ChunkEntry => {
      const start = position;
      position += own.bytes;
      const moved = locations?.map((page) => ({ ...page, start: start + page.start }));
      const [columnIndexStart, columnIndexBytes] = place(columnIndex);
      const [offsetIndexStart, offsetIndexBytes] = place(
        moved && OFFSET_INDEX.write({ locations: moved }),
      );
      return {
        offset: 0,
        metadata: {
          ...own,
          type: leaves[i]!.type!,
          path: leaves[i]!.path,
          dataStart: start + own.dataStart,
          dictionaryStart: own.dictionaryStart === undefined ? undefined : start,
        },
        columnIndexStart,
        columnIndexBytes,
        offsetIndexStart,
        offsetIndexBytes,
      };
    });
    return {
      chunks,
      rows: group.rows,
      unpackedBytes: totalOf(group.chunks, (chunk) => chunk.metadata.unpackedBytes),
      sorting: group.sorting.length > 0 ? group.sorting : undefined,
      start: groupStart,
      bytes: sizeOf(group),
    };
  });
  const pairs = [...metadata].map(([key, value]) => ({
    key: Buffer.from(key),
    value: Buffer.from(value),
  }));
  const tail = tailOf({
    version: 1,
    elements,
    rows: totalOf(groups, ({ rows }) => rows),
    groups: placed,
    metadata: pairs.length > 0 ? pairs : undefined,
    createdBy,
    columnOrders: leaves.map(() => ({ field_1: {} })), // The order that each type defines.
  });
  return new Uint8Array(Buffer.concat([...indexes, ...tail]));
}
