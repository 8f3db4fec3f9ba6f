#include "tables/take.h"

#include <array>
#include <bit>
#include <cmath>
#include <iomanip>
#include <numeric>
#include <type_traits>
#include <utility>

#include "common/portable.h"

namespace hipsort::tables {
namespace {

// Narrows the search for a row's chunk with a table, mostly to one.
class ChunkFinder {
 public:
  explicit ChunkFinder(std::span<const int32_t> firstRows)
      : firstRows_(firstRows),
        shift_(static_cast<int>(std::bit_width(firstRows.back() / (8 * firstRows.size())))) {
    const size_t rows = firstRows.back();
    for (size_t row = 0, chunk = 0; row < rows; row += size_t{1} << shift_) {
      while (std::cmp_less_equal(firstRows[chunk + 1], row)) ++chunk;
      hints_.push_back(static_cast<uint32_t>(chunk));
    }
    hints_.push_back(static_cast<uint32_t>(firstRows.size() - 2));
  }

  Position operator()(int32_t row) const {
    size_t chunk = hints_[row >> shift_];
    if (row >= firstRows_[chunk + 1]) {
      const auto last = firstRows_.begin() + hints_[(row >> shift_) + 1] + 1;
      chunk = std::upper_bound(firstRows_.begin() + chunk + 1, last, row) - firstRows_.begin() - 1;
    }
    return Position::of(chunk, row - firstRows_[chunk]);
  }

 private:
  std::span<const int32_t> firstRows_;
  int shift_;
  std::vector<uint32_t> hints_;
};

template <class T>
[[noreturn, gnu::cold]] void failIndex(size_t at, T index, int32_t rows) {
  fail(ErrorCode::OutOfRange, "indices[", at, "] is ", std::setprecision(17), index,
       ", which is not a row of a table of ", rows);
}

template <class T>
void locateEach(const Tasks& tasks, std::span<const T> indices, std::span<const int32_t> firstRows,
                std::span<Position> positions) {
  const ChunkFinder find(firstRows);
  const int32_t rows = firstRows.back();
  const auto isRow = [rows](T index) {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<uint64_t>(index) < static_cast<uint64_t>(rows);
    } else {
      return index >= 0 && index < rows && index == static_cast<int32_t>(index);
    }
  };
  const auto locate = [&](const auto& positionOf) {
    tasks.inBlocks(indices.size(), [&](Block block) {
      const T* from = indices.data();
      Position* to = positions.data();
      for (size_t i = block.first; i < block.end; ++i) {
        const T index = from[i];
        if (!isRow(index)) [[unlikely]]
          failIndex(i, index, rows);
        to[i] = positionOf(static_cast<int32_t>(index));
      }
    });
  };
  if (firstRows.size() > 2) return locate(find);
  locate([](int32_t row) { return Position::of(0, row); });
}

// Calls use(i, find(i)) for each i from `first` to `end - 1`, some steps after fetch(find(i)). A
// batch is found before any of it is fetched, as looking up chunks would queue behind the cache
// misses.
template <class Find, class Fetch, class Use>
[[gnu::flatten]] void pipelined(size_t first, size_t end, Find find, Fetch fetch, Use use) {
  std::array<decltype(find(first)), 1024> found;
  for (; first < end; first += found.size()) {
    const size_t count = std::min(found.size(), end - first);
    for (size_t i = 0; i < count; ++i) found[i] = find(first + i);
    for (size_t i = 0; i < count + kPrefetchDistance; ++i) {
      if (i < count) fetch(found[i]);
      if (i >= kPrefetchDistance) use(first + i - kPrefetchDistance, found[i - kPrefetchDistance]);
    }
  }
}

// Each row looks up its chunk. With thousands of those, only a dense table stays in the cache.
template <class Part>
auto ofEachChunk(const Column& column, const Part& part) {
  std::vector<decltype(part(Chunk{}))> parts(column.chunks.size());
  std::ranges::transform(column.chunks, parts.begin(), part);
  return parts;
}

using Bytes = std::span<const std::byte>;

// What is read at once may lie across two cache lines.
template <size_t kBytes>
[[gnu::always_inline]] inline void prefetchBytes(const void* at) {
  prefetch(at);
  if (kBytes > 8)
    prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(at) + kBytes - 1));
}

template <size_t kWidth>
void takeNarrowRows(const Rows& rows, const Bytes* chunks, Block block, std::byte* values) {
  static constexpr std::array<std::byte, kWidth> kZeros{};
  const auto find = [chunks, starts = rows.selection.starts](size_t to) {
    const Bytes from = chunks[starts[to].chunk()];
    const size_t at = starts[to].row() * kWidth;
    return at + kWidth <= from.size() ? &from[at] : kZeros.data();
  };
  const auto fetch = [](const std::byte* from)
                         __attribute__((always_inline)) { prefetchBytes<kWidth>(from); };
  pipelined(block.first, block.end, find, fetch, [values](size_t to, const std::byte* from) {
    std::memcpy(values + to * kWidth, from, kWidth);
  });
}

void takeRanges(const Rows& rows, const Bytes* chunks, Block block, std::byte* values) {
  // Most strings are short, and one copy of a fixed size is quicker than a call.
  constexpr size_t kShort = 16;
  const RowSelection selection = rows.selection;
  const size_t width = rows.column.width;
  // All that the chunk has from the range's start on.
  const auto find = [=](size_t range) {
    const size_t skipped =
        std::max(selection.offsetOf(range), block.first) - selection.offsetOf(range);
    const Bytes from = chunks[selection.starts[range].chunk()];
    return from.subspan(
        std::min((selection.starts[range].row() * selection.scale + skipped) * width, from.size()));
  };
  const auto fetch = [](Bytes from)
                         __attribute__((always_inline)) { prefetchBytes<kShort>(from.data()); };
  const std::byte* end = values + block.end * width;
  const auto copy = [=, to = values + block.first * width](size_t range, Bytes from) mutable {
    std::byte* next = values + std::min(selection.offsetOf(range + 1), block.end) * width;
    const size_t bytes = next - to;
    if (bytes <= kShort && from.size() >= kShort && end - to >= ptrdiff_t{kShort}) {
      std::memcpy(to, from.data(), kShort);
    } else {
      std::fill(std::copy_n(from.data(), std::min(bytes, from.size()), to), next, std::byte{});
    }
    to = next;
  };
  pipelined(selection.rangeAt(block.first), selection.rangeAt(block.end - 1) + 1, find, fetch,
            copy);
}

void takeBlock(const Rows& rows, const Bytes* chunks, Block block, std::byte* values) {
  switch (rows.selection.areSingleRows() ? rows.column.width : 0) {
    case 1:
      return takeNarrowRows<1>(rows, chunks, block, values);
    case 2:
      return takeNarrowRows<2>(rows, chunks, block, values);
    case 4:
      return takeNarrowRows<4>(rows, chunks, block, values);
    case 8:
      return takeNarrowRows<8>(rows, chunks, block, values);
    case 16:
      return takeNarrowRows<16>(rows, chunks, block, values);
    default:
      return takeRanges(rows, chunks, block, values);
  }
}

// Calls visit(to, extent) for rows that have offsets.
template <class Visit>
void forEachExtent(const Rows& rows, const Offsets* chunks, Block block, const Visit& visit) {
  const Buffer mask = rows.mask;
  const Column& column = rows.column;
  if (!rows.selection.areSingleRows()) {
    return rows.forEach(block, [&](size_t chunk, size_t row, size_t to) {
      visit(to, mask.bitAt(to) ? column.extentAt(chunk, row) : Extent{});
    });
  }
  const Position* starts = rows.selection.starts.data();
  const auto find = [=](size_t to) { return chunks[starts[to].chunk()].from(starts[to].row()); };
  const auto fetch = [](Offsets offsets) __attribute__((always_inline)) {
    prefetchBytes<2 * sizeof(int64_t)>(offsets.data);
  };
  pipelined(block.first, block.end, find, fetch, [&, mask, starts](size_t to, Offsets offsets) {
    visit(to, mask.bitAt(to) ? column.extentOf(starts[to].chunk(), offsets) : Extent{});
  });
}

// Fills a block of a bitmap from its first bit on.
class BitWriter {
 public:
  explicit BitWriter(std::span<uint64_t> words) : words_(words) {}

  void write(size_t at, bool bit) {
    word_ = (at % 64 == 0 ? 0 : word_) | uint64_t{bit} << at % 64;
    words_[at / 64] = word_;
  }

 private:
  std::span<uint64_t> words_;
  uint64_t word_ = 0;
};

}  // namespace

void locateRows(const Tasks& tasks, const Buffer& indices, std::span<const int32_t> firstRows,
                std::span<Position> positions) {
  const auto locate = [&]<class T>(T) {
    locateEach<T>(tasks, indices.as<const T>(), firstRows, positions);
  };
  switch (indices.dtype) {
    case DType::Int32:
      return locate(int32_t{});
    case DType::Uint32:
      return locate(uint32_t{});
    case DType::Int64:
      return locate(int64_t{});
    case DType::Uint64:
      return locate(uint64_t{});
    case DType::Float64:
      return locate(double{});
    default:
      fail(ErrorCode::InvalidArgType, "indices must be 32- or 64-bit integers or float64, but are ",
           infoOf(indices.dtype).name);
  }
}

void takeValues(const Tasks& tasks, const Rows& rows, std::byte* values) {
  const size_t width = rows.column.width;
  if (width == 0) return;
  const auto chunks = ofEachChunk(
      rows.column, [](const Chunk& chunk) -> Bytes { return chunk.values.as<std::byte>(); });
  const auto take = [&](Block block) {
    takeBlock(rows, chunks.data(), block, values);
    for (size_t to = block.first; rows.mask.bytes > 0 && to < block.end; ++to) {
      if (!rows.mask.bitAt(to)) std::memset(values + to * width, 0, width);
    }
  };
  // Threads that fault on one huge page each clear a copy of it, so long columns get long blocks.
  const size_t blockBytes =
      std::clamp(rows.length() * width / (4 * tasks.threads()), size_t{256} << 10, size_t{4} << 20);
  tasks.inBlocks(rows.length(), take, ceilDiv(blockBytes, width));
}

size_t takeBits(const Tasks& tasks, const Rows& rows, std::span<uint64_t> words) {
  std::vector<size_t> counts(blocksOf(rows.length()));
  tasks.inBlocks(rows.length(), [&](Block block) {
    BitWriter writer(words);
    size_t count = 0;
    rows.forEach(block, [&](size_t number, size_t row, size_t to) {
      const Chunk& chunk = rows.column.chunks[number];
      const bool bit = chunk.values.bitAt(chunk.firstBit + row) && rows.mask.bitAt(to);
      writer.write(to, bit);
      count += bit;
    });
    counts[block.number] = count;
  });
  return std::reduce(counts.begin(), counts.end());
}

size_t takeExtents(const Tasks& tasks, const Rows& rows, std::span<const StringView> views,
                   std::span<Position> starts, std::span<int32_t> offsets,
                   std::span<int64_t> wideOffsets) {
  const auto chunks = ofEachChunk(rows.column, [](const Chunk& chunk) { return chunk.offsets; });
  std::vector<size_t> sums(blocksOf(rows.length()) + 1);
  tasks.inBlocks(rows.length(), [&](Block block) {
    size_t sum = 0;
    const auto add = [&sum, starts, offsets](size_t to, Extent extent) {
      starts[to] = Position::of(extent.source, extent.start);
      sum += extent.size;
      offsets[to + 1] = static_cast<int32_t>(sum);
    };
    if (views.empty()) {
      forEachExtent(rows, chunks.data(), block, add);
    } else {
      rows.forEach(block, [&](size_t chunk, size_t /*row*/, size_t to) {
        add(to, rows.column.extentOf(chunk, views[to]));
      });
    }
    sums[block.number + 1] = sum;
  });
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  if (sums.back() > INT32_MAX) return sums.back();

  offsets[0] = 0;
  if (!wideOffsets.empty()) wideOffsets[0] = 0;
  tasks.inBlocks(rows.length(), [&](Block block) {
    const auto own = offsets.subspan(block.first + 1, block.end - block.first);
    const auto before = static_cast<int32_t>(sums[block.number]);
    for (int32_t& offset : own) offset += before;
    if (!wideOffsets.empty()) std::ranges::copy(own, &wideOffsets[block.first + 1]);
  });
  return sums.back();
}

void repointViews(const Tasks& tasks, std::span<StringView> views, std::span<const Position> starts,
                  std::span<const int32_t> offsets) {
  tasks.inBlocks(views.size(), [&](Block block) {
    for (size_t i = block.first; i < block.end; ++i) {
      if (views[i].size <= StringView::kMostInline) continue;
      const Position position = offsets.empty() ? starts[i] : Position::of(0, offsets[i]);
      views[i].buffer = static_cast<uint32_t>(position.chunk());
      views[i].start = static_cast<uint32_t>(position.row());
    }
  });
}

void takeCodes(const Tasks& tasks, const Rows& rows, std::span<const int32_t> table,
               int32_t nullCode, const Buffer& codes, std::span<uint64_t> valid) {
  const auto codeAt = [&](const Chunk& chunk, size_t row) {
    // Under a null struct, Arrow's builders leave a code 0 even where there is no entry.
    if (row >= chunk.values.length || chunk.targets == 0) return nullCode;
    const uint64_t code = chunk.values.indexAt(row);
    if (code >= chunk.targets) rows.column.failCorrupt("a code lies outside its dictionary");
    const size_t entry = chunk.firstTarget + code;
    return table.empty() ? static_cast<int32_t>(entry) : table[entry];
  };
  tasks.inBlocks(rows.length(), [&](Block block) {
    std::array<int32_t, kBlockRows> taken;
    rows.forEach(block, [&](size_t chunk, size_t row, size_t to) {
      taken[to - block.first] =
          rows.mask.bitAt(to) ? codeAt(rows.column.chunks[chunk], row) : nullCode;
    });
    withUnsigned(bytesOf(codes.dtype), [&]<class T>(T) {
      std::copy_n(taken.begin(), block.end - block.first, &codes.as<T>()[block.first]);
    });
    BitWriter writer(valid);
    for (size_t to = block.first; !valid.empty() && to < block.end; ++to) {
      writer.write(to, taken[to - block.first] != nullCode);
    }
  });
}

void takeUnionOffsets(const Tasks& tasks, const Rows& rows, std::span<const int8_t> typeIds,
                      std::span<const int32_t> childTypeIds, std::span<int32_t> offsets,
                      std::span<Position> starts, std::span<int32_t> counts) {
  // For each block and type id: how many rows it has, and then how many came before.
  using Histogram = std::array<int32_t, 256>;
  const auto idAt = [&](size_t i) { return static_cast<uint8_t>(typeIds[i]); };
  std::vector<Histogram> histograms(blocksOf(rows.length()));
  tasks.inBlocks(rows.length(), [&](Block block) {
    for (size_t i = block.first; i < block.end; ++i) ++histograms[block.number][idAt(i)];
  });
  Histogram totals{};
  Histogram firsts{};
  size_t placed = 0;
  for (size_t child = 0; child < counts.size(); ++child) {
    const auto id = static_cast<uint8_t>(childTypeIds[child]);
    if (totals[id] > 0) rows.column.failCorrupt("two children of a union have one type id");
    for (Histogram& histogram : histograms) totals[id] += std::exchange(histogram[id], totals[id]);
    firsts[id] = static_cast<int32_t>(placed);
    placed += counts[child] = totals[id];
  }
  if (placed != rows.length()) rows.column.failCorrupt("a type id names no child of its union");

  tasks.inBlocks(rows.length(), [&](Block block) {
    rows.forEach(block, [&](size_t chunk, size_t row, size_t to) {
      const Offsets& from = rows.column.chunks[chunk].offsets;
      const uint64_t offset = row < from.length ? from[row] : 0;
      if (offset >= from.most) {
        rows.column.failCorrupt("an offset of a union passes its children");
      }
      offsets[to] = histograms[block.number][idAt(to)]++;
      starts[firsts[idAt(to)] + offsets[to]] = Position::of(chunk, offset);
    });
  });
}

}  // namespace hipsort::tables
