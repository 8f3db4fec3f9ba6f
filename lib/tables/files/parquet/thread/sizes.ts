// Finds which rows each page of a column chunk has, and how much memory they take when decoded. A page's
// own size doesn't say: dictionary codes, runs and shared prefixes can stand for any amount.
import { deltaBinaryUnpack } from 'hyparquet/src/delta.js';
import { readRleBitPackedHybrid } from 'hyparquet/src/encoding.js';

import { totalOf } from '../../../../common/totals.js';
import { PHYSICAL, type ColumnChunk, type LeafReader } from '../protocol.js';
import { unpacked } from './decode.js';
import { parsing } from './failure.js';
import type { InputFile } from './file.js';
import {
  DELTA_BYTE_ARRAY,
  EXPANDING_ENCODINGS,
  pagesOf,
  verifyChecksum,
  type Page,
} from './pages.js';
import { PAGE_TYPES } from './thrift.js';

/** Sizes are known to within about this much. */
const SPAN_BYTES = 2 ** 21;
const BIT_PACKED = 4;

/** Rows that are taken to be of one size. */
export interface Span {
  from: number;
  to: number;
  bytes: number;
}

export interface DataPage extends Page {
  /** The rows that start in it. */
  from: number;
  to: number;
  /** Whether it starts within the row before those. */
  continues: boolean;
}

interface ByteCursor {
  view: DataView;
  offset: number;
}

function readerOf({ buffer, byteOffset, length }: Uint8Array): ByteCursor {
  return { view: new DataView(buffer, byteOffset, length), offset: 0 };
}

function encodingOf({ header }: Page): number {
  return (header.data ?? header.dataV2)!.encoding;
}

function levelsOf(
  reader: ByteCursor,
  most: number,
  count: number,
  bytes?: number,
): Uint8Array | undefined {
  if (most === 0) return void (reader.offset += bytes ?? 0);
  const levels = new Uint8Array(count);
  readRleBitPackedHybrid(reader, 32 - Math.clz32(most), levels, bytes);
  return levels;
}

export class ChunkSizes {
  readonly chunk: ColumnChunk;
  readonly dictionary: Page | undefined;
  readonly #file: InputFile;
  readonly #leaf: LeafReader;
  readonly #pages: Page[];
  #entries: { lengths: Int32Array; longest: number } | undefined;

  constructor(file: InputFile, chunk: ColumnChunk, leaf: LeafReader) {
    const pages = pagesOf((start, end) => file.read(start, end), chunk);
    this.chunk = chunk;
    this.dictionary = pages.find(({ header }) => header.type === PAGE_TYPES.dictionary);
    this.#file = file;
    this.#leaf = leaf;
    this.#pages = pages.filter(({ values }) => values > 0);
  }

  get largestPage(): number {
    return this.#pages.reduce((most, { header }) => Math.max(most, header.unpackedBytes), 0);
  }

  /** The size of a dictionary that comes with every slice. */
  get keptBytes(): number {
    return this.#leaf.isDictionary ? (this.dictionary?.header.unpackedBytes ?? 0) : 0;
  }

  /** The most that the decoded chunk takes. */
  get bound(): number {
    const { values, textBytes } = this.chunk;
    const text = totalOf(this.#pages, (page) => this.#textBound(page));
    return values * this.#leaf.width + Math.min(textBytes, text);
  }

  /** Counting the rows of a list unpacks its pages. Without `countsLists`, those count as one page. */
  measure(rows: number, countsLists: boolean): { pages: DataPage[]; spans: Span[] } {
    const isList = this.#leaf.maxRepetition > 0;
    if (isList && !countsLists) {
      const { values } = this.chunk;
      const all = { ...this.#pages[0]!, end: this.#pages.at(-1)!.end, values, from: 0, to: rows };
      return {
        pages: [{ ...all, continues: false }],
        spans: [{ from: 0, to: rows, bytes: this.bound }],
      };
    }
    const spans: Span[] = [];
    let from = 0;
    const pages = this.#pages.map((page): DataPage => {
      const text = this.#textBound(page);
      const isUnsure = text > Math.max(SPAN_BYTES, page.header.unpackedBytes);
      let own = { from, to: from + page.values, continues: false };
      if (isList || isUnsure) own = this.#scan(page, from, spans);
      else spans.push({ ...own, bytes: page.values * this.#leaf.width + text });
      from = own.to;
      return { ...page, ...own };
    });
    if (from !== rows)
      throw new Error(`it is damaged: it has ${from} rows where the footer says ${rows}`);
    return { pages, spans };
  }

  #expands(page: Page): boolean {
    const { type, isDictionary } = this.#leaf;
    return (
      type === PHYSICAL.bytes && !isDictionary && EXPANDING_ENCODINGS.includes(encodingOf(page))
    );
  }

  #textBound(page: Page): number {
    const { values, header } = page;
    const { textBytes } = this.chunk;
    if (!this.#expands(page)) return Math.min(textBytes, header.unpackedBytes);
    if (textBytes <= SPAN_BYTES) return (textBytes * values) / this.chunk.values;
    return (
      values *
      (encodingOf(page) === DELTA_BYTE_ARRAY ? header.unpackedBytes : this.#entrySizes().longest)
    );
  }

  /** Its levels, and its values. */
  #open({ header, bodyStart, end }: Page): [ByteCursor, ByteCursor] {
    const body = this.#file.read(bodyStart, end);
    verifyChecksum(header, body);
    const { definitionBytes = 0, repetitionBytes = 0, isCompressed = true } = header.dataV2 ?? {};
    const plain = definitionBytes + repetitionBytes;
    const rest = body.subarray(plain);
    const values = readerOf(
      isCompressed ? unpacked(rest, header.unpackedBytes - plain, this.chunk.codec) : rest,
    );
    return [header.dataV2 ? readerOf(body) : values, values];
  }

  #entrySizes(): { lengths: Int32Array; longest: number } {
    if (this.#entries) return this.#entries;
    if (!this.dictionary) throw new Error('it is damaged: its dictionary is missing');
    const { header } = this.dictionary;
    const [, { view }] = this.#open(this.dictionary);
    return (this.#entries = parsing('its dictionary', () => {
      const lengths = new Int32Array(header.dictionary!.values);
      let longest = 0;
      for (let i = 0, at = 0; i < lengths.length; at += 4 + lengths[i++]!)
        longest = Math.max(longest, (lengths[i] = view.getUint32(at, true)));
      return { lengths, longest };
    }));
  }

  /** The lengths of the page's byte arrays that aren't null. */
  #lengthsOf(page: Page, values: ByteCursor, count: number): Int32Array {
    const lengths = new Int32Array(count);
    if (count === 0) return lengths;
    if (encodingOf(page) === DELTA_BYTE_ARRAY) {
      const suffixes = new Int32Array(count);
      deltaBinaryUnpack(values, count, lengths);
      deltaBinaryUnpack(values, count, suffixes);
      return lengths.map((prefix, i) => prefix + suffixes[i]!);
    }
    const bits = values.view.getUint8(values.offset++);
    if (bits > 0) readRleBitPackedHybrid(values, bits, lengths, 0);
    const entries = this.#entrySizes().lengths;
    for (let i = 0; i < count; i++) lengths[i] = entries[lengths[i]!]!;
    return lengths;
  }

  /** Adds the page's spans, and gives its rows. */
  #scan(page: Page, from: number, spans: Span[]): Pick<DataPage, 'from' | 'to' | 'continues'> {
    const { maxDefinition, maxRepetition, width } = this.#leaf;
    const { data, dataV2 } = page.header;
    if (
      (maxRepetition && data?.repetitions === BIT_PACKED) ||
      (maxDefinition && data?.definitions === BIT_PACKED)
    )
      throw new Error(
        'its levels have an obsolete encoding; read it with pyarrow, and write it again',
      );
    const [levels, values] = this.#open(page);
    const count = page.values;
    const { repetitions, definitions, lengths } = parsing('a page', () => {
      const repeated = levelsOf(levels, maxRepetition, count, dataV2?.repetitionBytes);
      if (!this.#expands(page)) return { repetitions: repeated };
      const defined = levelsOf(levels, maxDefinition, count, dataV2?.definitionBytes);
      const present = defined?.reduce((sum, level) => sum + Number(level === maxDefinition), 0);
      return {
        repetitions: repeated,
        definitions: defined,
        lengths: this.#lengthsOf(page, values, present ?? count),
      };
    });

    const each = width + (lengths ? 0 : this.#textBound(page) / count);
    const continues = Boolean(repetitions?.[0]);
    let [spanFrom, to, bytes] = [continues ? from - 1 : from, from, 0];
    for (let i = 0, next = 0; i < count; i++) {
      if (!repetitions?.[i]) {
        if (bytes >= SPAN_BYTES) {
          spans.push({ from: spanFrom, to, bytes });
          [spanFrom, bytes] = [to, 0];
        }
        to++;
      }
      bytes += each;
      if (lengths && (!definitions || definitions[i] === maxDefinition)) bytes += lengths[next++]!;
    }
    spans.push({ from: spanFrom, to, bytes });
    return { from, to, continues };
  }
}
