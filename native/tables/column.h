// An Arrow column in host memory. Its buffers come from files, and their owner can write to them
// meanwhile, so every position that is read from one is checked where it is used.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/dtype.h"
#include "common/error.h"

namespace hipsort::tables {

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Rows that lie all over memory are fetched this many ahead, and into the second cache, which has
// room for more misses at once than the first.
inline constexpr size_t kPrefetchDistance = 64;
[[gnu::always_inline]] inline void prefetch(const void* at) { __builtin_prefetch(at, 0, 2); }

// A typed array.
struct Buffer {
  std::byte* data = nullptr;
  size_t bytes = 0;
  size_t length = 0;
  DType dtype = DType::Uint8;

  template <class T>
  std::span<T> as() const {
    return {reinterpret_cast<T*>(data), bytes / sizeof(T)};
  }

  // For integers of any type. A negative one becomes huge, so one comparison checks both bounds.
  uint64_t indexAt(size_t i) const {
    if (dtype == DType::Int32) return load<int32_t>(data + 4 * i);
    return withUnsigned(bytesOf(dtype), [&]<class T>(T) -> uint64_t {
      const T bits = load<T>(data + sizeof(T) * i);
      const bool negative = infoOf(dtype).kind == NumberKind::Signed && bits >> (8 * sizeof(T) - 1);
      return negative ? ~uint64_t{0} : bits;
    });
  }

  // For a bitmap. An empty one has all bits set, as Arrow's validity has.
  bool bitAt(size_t i) const {
    return i / 8 < bytes ? (load<uint8_t>(data + i / 8) >> (i % 8) & 1) != 0 : bytes == 0;
  }
};

// The offsets of a chunk of strings, lists or a dense union, from some row on.
struct Offsets {
  const std::byte* data = nullptr;
  size_t most = 0;  // The bytes or elements that they point into.
  uint32_t length = 0;
  bool wide = false;

  // A negative one becomes huge, so one comparison checks both bounds.
  uint64_t operator[](size_t i) const {
    return wide ? load<int64_t>(data + 8 * i) : load<int32_t>(data + 4 * i);
  }

  Offsets from(size_t row) const {
    if (row >= length) return {};
    return {data + row * (wide ? 8 : 4), most, static_cast<uint32_t>(length - row), wide};
  }
};

// Arrow's builders leave out what lies under trailing nulls, so a buffer may end before its chunk.
struct Chunk {
  Buffer values;
  Offsets offsets;
  size_t firstBit = 0;  // Slicing a chunk shifts its values, but not its bitmaps.
  // The chunk's share of the column's dictionary entries, or of its views' `buffers`.
  size_t firstTarget = 0;
  size_t targets = 0;
};

// Where a list's elements or a string's bytes are.
struct Extent {
  size_t source;  // A chunk, or for views one of the column's `buffers`.
  size_t start;
  size_t size;
};

enum class Layout : uint8_t { Fixed, Offsets, Views };

// The "German string" of Utf8View and BinaryView. A short one lies where `prefix` starts.
struct StringView {
  static constexpr size_t kMostInline = 12;

  uint32_t size;
  uint32_t prefix;
  uint32_t buffer;
  uint32_t start;
};

struct Column {
  std::string name;
  Layout layout = Layout::Fixed;
  size_t width = 0;  // The bytes of a row, unless it has offsets.
  std::vector<Chunk> chunks;
  std::vector<Buffer> buffers;

  [[noreturn, gnu::cold]] void failCorrupt(const char* problem) const {
    fail(ErrorCode::InvalidArgValue, "column '", name, "' is corrupt: ", problem,
         "; a big-endian file, which apache-arrow reads unswapped, has this effect too");
  }

  // Null where the buffer has ended.
  const std::byte* rowAt(size_t chunk, size_t row) const {
    const Buffer& values = chunks[chunk].values;
    return (row + 1) * width <= values.bytes ? values.data + row * width : nullptr;
  }

  // Inline bytes lie in no buffer, so their extent is empty.
  Extent extentOf(size_t number, StringView view) const {
    if (view.size <= StringView::kMostInline) return {};
    const size_t source = chunks[number].firstTarget + view.buffer;
    if (view.buffer >= chunks[number].targets ||
        size_t{view.start} + view.size > buffers[source].bytes) {
      failCorrupt("a string view points outside its buffers");
    }
    return {source, view.start, view.size};
  }

  // That of the first row of `offsets`.
  Extent extentOf(size_t number, Offsets offsets) const {
    if (offsets.length < 2) return {number, 0, 0};
    const uint64_t start = offsets[0];
    const uint64_t end = offsets[1];
    if (start > end || end > offsets.most) failCorrupt("its offsets fall, or pass their values");
    return {number, start, end - start};
  }

  Extent extentAt(size_t chunk, size_t row) const {
    return extentOf(chunk, chunks[chunk].offsets.from(row));
  }

  std::string_view stringAt(size_t chunk, size_t row) const {
    const auto text = [](const std::byte* data, size_t size) {
      return std::string_view(reinterpret_cast<const char*>(data), size);
    };
    if (layout == Layout::Offsets) {
      const Extent extent = extentAt(chunk, row);
      return text(chunks[chunk].values.data + extent.start, extent.size);
    }
    const std::byte* at = rowAt(chunk, row);
    if (at == nullptr) return {};
    if (layout == Layout::Fixed) return text(at, width);
    const auto view = load<StringView>(at);
    if (view.size <= StringView::kMostInline)
      return text(at + offsetof(StringView, prefix), view.size);
    return text(buffers[extentOf(chunk, view).source].data + view.start, view.size);
  }

  // The first thing that reading a row touches.
  [[gnu::always_inline]] void prefetchRow(size_t number, size_t row) const {
    prefetch(layout == Layout::Offsets ? chunks[number].offsets.from(row).data
                                       : rowAt(number, row));
  }
};

}  // namespace hipsort::tables
