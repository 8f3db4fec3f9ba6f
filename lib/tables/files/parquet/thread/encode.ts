// Encodes a row group with parquet-wasm. Each leaf is written as a file of its own, and its pages are cut out.
import * as parquet from 'parquet-wasm';

import { totalOf } from '../../../../common/totals.js';
import type { CODECS, Element, EncodedChunk, LeafRows } from '../protocol.js';
import { at } from './failure.js';
import { footerIn, MAGIC } from './footer.js';
import { free } from './free.js';
import { pagesOf } from './pages.js';
import { COLUMN_INDEX, OFFSET_INDEX, type ChunkEntry } from './thrift.js';

type CodecName = keyof typeof CODECS;

const { UNCOMPRESSED, SNAPPY, GZIP, BROTLI, ZSTD, LZ4_RAW } = parquet.Compression;
const COMPRESSIONS = {
  none: UNCOMPRESSED,
  snappy: SNAPPY,
  gzip: GZIP,
  brotli: BROTLI,
  zstd: ZSTD,
  lz4: LZ4_RAW,
};

const UNLIMITED = 2 ** 31 - 1;
/** A column whose distinct values outgrow this gains little from a dictionary, and is quicker without. */
const DICTIONARY_BYTES = 2 ** 18;
const PAGE_VALUES = 20_000;

function fileOf({ stream, entries }: LeafRows, codec: CodecName): Uint8Array {
  let properties = new parquet.WriterPropertiesBuilder()
    .setCompression(COMPRESSIONS[codec])
    .setMaxRowGroupSize(UNLIMITED)
    .setDictionaryPageSizeLimit(entries === undefined ? DICTIONARY_BYTES : UNLIMITED);
  // This ends a page after each batch, so that the entries share none with the rows.
  if (entries) properties = properties.setDataPageSizeLimit(1).setWriteBatchSize(PAGE_VALUES);
  const table = parquet.Table.fromIPCStream(stream);
  free(stream);
  return parquet.writeParquet(table, properties.build());
}

interface Encoded extends EncodedChunk {
  pages: Uint8Array[];
}

function chunkIn(file: Uint8Array, chunk: ChunkEntry): Encoded {
  const metadata = chunk.metadata!;
  const { columnIndexStart: start, columnIndexBytes: bytes = 0, offsetIndexStart } = chunk;
  const [{ locations }] = OFFSET_INDEX.read(file.subarray(offsetIndexStart));
  return {
    pages: [file.subarray(MAGIC.length, MAGIC.length + metadata.bytes)],
    metadata: { ...metadata, dataStart: metadata.dataStart - MAGIC.length },
    columnIndex: start === undefined ? undefined : file.slice(start, start + bytes),
    locations: locations.map((page) => ({ ...page, start: page.start - MAGIC.length })),
  };
}

/**
 * pandas and pyarrow take a column's categories, and their order, from its dictionary page. The codec
 * fills that as values come, so it was first given the entries as rows. This drops their data pages.
 */
function withoutEntries(
  { pages: [bytes], metadata, columnIndex, locations }: Encoded,
  entries: number,
): Encoded {
  const first = locations!.findIndex(({ firstRow }) => firstRow === entries);
  if (first < 0) throw new Error("this version of parquet-wasm can't keep a dictionary's order");
  const { start } = locations![first]!;
  const dropped = pagesOf((from, to) => bytes!.subarray(from, to), {
    start: 0,
    end: bytes!.length,
    values: metadata.values,
  }).filter((page) => page.values > 0 && page.start < start);
  const [index] = COLUMN_INDEX.read(columnIndex!);
  const sorted = (bounds: Uint8Array[]): Uint8Array[] =>
    bounds.filter((_, i) => i >= first && !index.isNull[i]).sort((a, b) => Buffer.compare(a, b));
  const [min, max] = [sorted(index.min)[0], sorted(index.max).at(-1)];
  return {
    pages: [bytes!.subarray(0, metadata.dataStart), bytes!.subarray(start)],
    metadata: {
      ...metadata,
      values: metadata.values - totalOf(dropped, ({ values }) => values),
      bytes: metadata.bytes - (start - metadata.dataStart),
      unpackedBytes:
        metadata.unpackedBytes -
        totalOf(dropped, (page) => page.bodyStart - page.start + page.header.unpackedBytes),
      statistics: { min, max, nulls: totalOf(index.nulls.slice(first), Number) },
      pageCounts: undefined,
      sizes: undefined,
    },
  };
}

function encodeLeaf(leaf: LeafRows, codec: CodecName): Encoded {
  const file = fileOf(leaf, codec);
  const chunk = chunkIn(file, footerIn(file).groups![0]!.chunks[0]!);
  if (leaf.entries) return withoutEntries(chunk, leaf.entries);
  if (leaf.hasBounds) return chunk;
  const statistics = { nulls: chunk.metadata.statistics?.nulls };
  return { ...chunk, metadata: { ...chunk.metadata, statistics }, columnIndex: undefined };
}

export function encodeGroup(
  leaves: LeafRows[],
  codec: CodecName,
): { pages: Uint8Array[]; chunks: EncodedChunk[] } {
  const encoded = leaves.map((leaf) => at({ column: leaf.column }, () => encodeLeaf(leaf, codec)));
  return {
    pages: encoded.flatMap(({ pages }) => pages),
    chunks: encoded.map(({ metadata, columnIndex, locations }) => ({
      metadata,
      columnIndex,
      locations,
    })),
  };
}

/** The codec's name, and how it stores each leaf. It fails on a type that Parquet lacks. */
export function storedLeaves(leaves: LeafRows[]): {
  createdBy: string | undefined;
  stored: Element[];
} {
  const footers = leaves.map((leaf) =>
    at({ column: leaf.column }, () => footerIn(fileOf(leaf, 'none'))),
  );
  return {
    createdBy: footers[0]!.createdBy,
    stored: footers.map(({ elements }) => elements.at(-1)!),
  };
}
