// Decodes pages with parquet-wasm. It never sees an input's footer: each call gives it a small file in
// memory, with some pages of one column and a footer of our own.
import * as parquet from 'parquet-wasm';

import { totalOf } from '../../../../common/totals.js';
import {
  CODECS,
  PHYSICAL,
  REPETITION,
  type ColumnReader,
  type Element,
  type PageRange,
  type Slice,
} from '../protocol.js';
import { at } from './failure.js';
import { InputFile } from './file.js';
import { MAGIC, tailOf } from './footer.js';
import { pagesOf, verifyChecksum } from './pages.js';
import { PAGE_HEADER, PAGE_TYPES, type ChunkEntry, type Group } from './thrift.js';

const RLE = 3;
/** The codec decodes a short run of unwanted rows rather than skip it, so each run is this much longer. */
const SKIP_PADDING = 1024;
/** Where Arrow's C data interface has an array's buffers and children, in 32-bit WebAssembly. */
const ARRAY_STRUCT = { buffers: 40, children: 44 };

/** Kept between calls, as V8 is slow to collect large buffers. */
let scratch = Buffer.allocUnsafeSlow(2 ** 16);

class FileInMemory {
  length = 0;

  constructor() {
    this.append(MAGIC);
  }

  /** Gives the new bytes, for the caller to fill. */
  extend(bytes: number): Buffer<ArrayBuffer> {
    if (this.length + bytes > scratch.length) {
      const old = scratch;
      scratch = Buffer.allocUnsafeSlow(Math.ceil(1.5 * (this.length + bytes)));
      old.copy(scratch, 0, 0, this.length);
    }
    return scratch.subarray(this.length, (this.length += bytes));
  }

  append(bytes: Uint8Array): void {
    this.extend(bytes.length).set(bytes);
  }

  /** Describes the bytes since `start`. */
  chunkFrom(start: number, type: number, codec: number, values: number): ChunkEntry {
    const bytes = this.length - start;
    const sizes = { values, bytes, unpackedBytes: bytes };
    return {
      offset: 0,
      metadata: { type, encodings: [0], path: [''], codec, ...sizes, dataStart: start },
    };
  }

  read(
    columns: Element[],
    groups: Group[],
    options: parquet.ReaderOptions,
    hint?: string,
  ): parquet.Table {
    const tail = tailOf({
      version: 1,
      elements: [{ name: 'schema', children: 1 }, ...columns],
      rows: totalOf(groups, ({ rows }) => rows),
      groups,
      metadata: hint ? [{ key: Buffer.from('ARROW:schema'), value: Buffer.from(hint) }] : undefined,
    });
    for (const bytes of tail) this.append(bytes);
    return parquet.readParquet(scratch.subarray(0, this.length), options);
  }
}

/** Decompresses any bytes, by reading them as a page with one value. */
export function unpacked(packed: Uint8Array, unpackedBytes: number, codec: number): Uint8Array {
  if (codec === CODECS.none || unpackedBytes === 0) return packed;
  const file = new FileInMemory();
  const data = { values: 1, encoding: 0, definitions: RLE, repetitions: RLE };
  file.append(
    PAGE_HEADER.write({ type: PAGE_TYPES.data, unpackedBytes, bytes: packed.length, data }),
  );
  file.append(packed);
  const type = PHYSICAL.fixedBytes;
  using table = file.read(
    [{ name: '', type, length: unpackedBytes, repetition: REPETITION.required }],
    [{ rows: 1, unpackedBytes, chunks: [file.chunkFrom(MAGIC.length, type, codec, 1)] }],
    { batchSize: 1 },
  );
  using arrays = table.toFFI();
  const memory = Buffer.from(parquet.wasmMemory().buffer);
  const column = memory.readUInt32LE(
    memory.readUInt32LE(arrays.arrayAddr(0) + ARRAY_STRUCT.children),
  );
  const start = memory.readUInt32LE(memory.readUInt32LE(column + ARRAY_STRUCT.buffers) + 4);
  return new Uint8Array(memory.subarray(start, start + unpackedBytes));
}

/** The header of a page that the codec skips unread, in place of the pages before a slice. */
function skippedPage(rows: number): Uint8Array {
  const dataV2 = {
    values: rows,
    nulls: 0,
    rows,
    encoding: 0,
    definitionBytes: 0,
    repetitionBytes: 0,
  };
  return PAGE_HEADER.write({ type: PAGE_TYPES.dataV2, unpackedBytes: 0, bytes: 0, dataV2 });
}

function copyPages(input: InputFile, range: PageRange, file: FileInMemory): void {
  const { dictionary, rowsBefore, start, end, values } = range;
  if (dictionary) {
    const page = input.read(
      dictionary.start,
      dictionary.end,
      file.extend(dictionary.end - dictionary.start),
    );
    const [header, headerBytes] = PAGE_HEADER.read(page);
    verifyChecksum(header, page.subarray(headerBytes));
  }
  if (rowsBefore !== undefined) file.append(skippedPage(SKIP_PADDING + rowsBefore));
  const bytes = input.read(start, end, file.extend(end - start));
  const pages = pagesOf((from, to) => bytes.subarray(from, to), {
    start: 0,
    end: bytes.length,
    values,
  });
  for (const page of pages) verifyChecksum(page.header, bytes.subarray(page.bodyStart, page.end));
  file.length -= bytes.length - (pages.at(-1)?.end ?? 0);
}

/** Gives an Arrow stream of one batch. Several slices must each be a whole row group. */
function decodeColumn(
  column: ColumnReader,
  firstLeaf: number,
  slices: Slice[],
  inputs: Map<string, InputFile>,
): Uint8Array {
  const file = new FileInMemory();
  const isPart = slices[0]!.pages[firstLeaf]!.rowsBefore !== undefined;
  const groups = slices.map(({ file: { path }, to, pages }): Group => {
    const chunks = column.leaves.map(({ type }, i) => {
      const [start, range] = [file.length, pages[firstLeaf + i]!];
      copyPages(inputs.get(path)!, range, file);
      return file.chunkFrom(start, type, range.codec, range.values);
    });
    return { chunks, unpackedBytes: 0, rows: to + (isPart ? SKIP_PADDING : 0) };
  });
  const rows = totalOf(slices, ({ from, to }) => to - from);
  const part = isPart ? { offset: SKIP_PADDING + slices[0]!.from, limit: rows } : {};
  return file
    .read(column.elements, groups, { batchSize: rows, ...part }, column.hint)
    .intoIPCStream();
}

/** Gives Arrow streams for each column. */
export function decodeSlices(columns: ColumnReader[], slices: Slice[]): Uint8Array[][] {
  const inputs = new Map<string, InputFile>();
  try {
    for (const { file } of slices)
      if (!inputs.has(file.path))
        inputs.set(
          file.path,
          at(file, () => InputFile.reopen(file)),
        );
    let leaves = 0;
    return columns.map((column) => {
      const firstLeaf = (leaves += column.leaves.length) - column.leaves.length;
      // Across row groups, the codec would build a dictionary anew, from the entries that are used.
      const hasDictionary = column.leaves.some(({ isDictionary }) => isDictionary);
      return (hasDictionary ? slices.map((slice) => [slice]) : [slices]).map((together) =>
        at({ column: column.name }, () => decodeColumn(column, firstLeaf, together, inputs)),
      );
    });
  } finally {
    for (const input of inputs.values()) input[Symbol.dispose]();
  }
}
