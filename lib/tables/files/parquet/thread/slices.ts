// Cuts a row group into slices that fit in memory, and that threads can decode independently.
import { totalOf } from '../../../../common/totals.js';
import { decodingCost } from '../costs.js';
import type {
  ColumnReader,
  FileStamp,
  PageRange,
  RowGroup,
  Slice,
  SliceSize,
} from '../protocol.js';
import { at } from './failure.js';
import { InputFile } from './file.js';
import { ChunkSizes, type DataPage, type Span } from './sizes.js';

/** A call of the codec takes about as long as decoding this much. */
const CALL_BYTES = 2 ** 16;

interface MeasuredLeaf {
  sizes: ChunkSizes;
  pages: DataPage[];
  spans: Span[];
}

function bytesBetween({ spans }: MeasuredLeaf, from: number, to: number): number {
  return totalOf(spans, (span) => {
    const shared = Math.min(to, span.to) - Math.max(from, span.from);
    return shared > 0 ? (span.bytes * shared) / (span.to - span.from) : 0;
  });
}

/** What the codec unpacks before it gives a leaf's first value. */
function openingBytes({ dictionary, largestPage }: ChunkSizes): number {
  return 2 * (dictionary?.header.unpackedBytes ?? 0) + largestPage;
}

function pagesBetween({ sizes, pages }: MeasuredLeaf, from: number, to: number): PageRange {
  const own = pages.filter((page) => page.to > from && page.from - Number(page.continues) < to);
  const { start, from: firstRow, continues } = own[0]!;
  return {
    codec: sizes.chunk.codec,
    values: totalOf(own, ({ values }) => values),
    start,
    end: own.at(-1)!.end,
    dictionary: sizes.dictionary && { start: sizes.dictionary.start, end: sizes.dictionary.end },
    rowsBefore: firstRow - Number(continues), // A row that began earlier counts as one.
  };
}

/** Ranges around the wanted rows. A gap is decoded too where that is quicker than starting again. */
function rangesAround(
  wanted: number[],
  bytesOf: (from: number, to: number) => number,
  restartBytes: number,
  most: number,
): [number, number][] {
  const ranges: [number, number][] = [];
  let bytes = 0;
  for (const row of wanted) {
    const last = ranges.at(-1);
    const more = last ? bytesOf(last[1], row + 1) : Infinity;
    if (last && more <= restartBytes / 2 && bytes + more <= most) {
      last[1] = row + 1;
      bytes += more;
    } else {
      ranges.push([row, row + 1]);
      bytes = bytesOf(row, row + 1);
    }
  }
  return ranges;
}

function evenRanges(
  from: number,
  to: number,
  bytesOf: (from: number, to: number) => number,
  most: number,
): [number, number][] {
  const count = Math.min(to - from, Math.ceil(bytesOf(from, to) / most));
  if (count <= 1) return [[from, to]];
  const bound = (i: number): number => from + Math.floor((i * (to - from)) / count);
  return Array.from({ length: count }, (_, i) =>
    evenRanges(bound(i), bound(i + 1), bytesOf, most * 1.1),
  ).flat();
}

/** With `wanted`, an ascending list of rows, the slices cover only those. */
export function sliceGroup(
  file: FileStamp,
  { rows, chunks }: RowGroup,
  readers: ColumnReader[],
  size: SliceSize,
  wanted: number[] | undefined,
): Slice[] {
  using input = at(file, () => InputFile.reopen(file));
  const inColumn = <T>(i: number, work: () => T): T =>
    at({ path: file.path, column: readers[i]!.name }, work);
  const sizes = readers.map(({ leaves }, i) =>
    inColumn(i, () => leaves.map((leaf) => new ChunkSizes(input, chunks[leaf.index]!, leaf))),
  );
  // Measuring unpacks pages too, so a page that is sure to be refused is left alone.
  const least = decodingCost(
    sizes.map((own) => ({ decoded: 0, packed: 0, open: totalOf(own, openingBytes) })),
  );
  if (least > size.limit) return [{ file, from: 0, to: rows, pages: [], cost: least }];
  const bound = totalOf([...sizes.keys()], (i) =>
    inColumn(i, () => totalOf(sizes[i]!, (leaf) => leaf.bound)),
  );
  const columns = sizes.map((own, i) =>
    inColumn(i, () =>
      own.map((leaf): MeasuredLeaf => ({ sizes: leaf, ...leaf.measure(rows, bound > size.usual) })),
    ),
  );
  const leaves = columns.flat();
  const bytesOf = (from: number, to: number): number =>
    totalOf(leaves, (leaf) => bytesBetween(leaf, from, to));
  const restartBytes = totalOf(leaves, (leaf) => CALL_BYTES + openingBytes(leaf.sizes));
  const most = Math.max(size.usual, Math.min(size.most, 2 * restartBytes));
  const ranges = wanted
    ? rangesAround(wanted, bytesOf, restartBytes, most)
    : evenRanges(0, rows, bytesOf, most);

  return ranges.map(([from, to]): Slice => {
    const pages = columns.map((own) => own.map((leaf) => pagesBetween(leaf, from, to)));
    const costs = columns.map((own, i) => ({
      decoded: totalOf(own, (leaf) => bytesBetween(leaf, from, to) + leaf.sizes.keptBytes),
      packed: totalOf(pages[i]!, ({ start, end }) => end - start),
      open: totalOf(own, (leaf) => openingBytes(leaf.sizes)),
    }));
    return { file, from, to, pages: pages.flat(), cost: decodingCost(costs) };
  });
}
