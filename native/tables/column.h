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

// Arrow's builders leave out what lies under trailing nulls, so a buffer may end before its chunk.
struct Chunk {
  Buffer values;
  Buffer offsets;
  size_t firstBit = 0;  // Slicing a chunk shifts its values, but not its bitmaps.
  // What the chunk points into: a list's elements, a string's bytes, a dictionary's entries, or
  // the buffers of string views. The last two are shared, and start at `firstTarget` of the
  // column's.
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

  // A view's inline bytes lie in no buffer, so its extent is empty.
  Extent extentAt(size_t number, size_t row) const {
    const Chunk& chunk = chunks[number];
    if (layout == Layout::Views) {
      const std::byte* at = rowAt(number, row);
      const auto view = at == nullptr ? StringView{} : load<StringView>(at);
      if (view.size <= StringView::kMostInline) return {};
      const size_t source = chunk.firstTarget + view.buffer;
      if (view.buffer >= chunk.targets || size_t{view.start} + view.size > buffers[source].bytes) {
        failCorrupt("a string view points outside its buffers");
      }
      return {source, view.start, view.size};
    }
    if (row + 1 >= chunk.offsets.length) return {};
    const uint64_t start = chunk.offsets.indexAt(row);
    const uint64_t end = chunk.offsets.indexAt(row + 1);
    if (start > end || end > chunk.targets) failCorrupt("its offsets fall, or pass their values");
    return {number, start, end - start};
  }

  std::string_view stringAt(size_t chunk, size_t row) const {
    const auto text = [](const std::byte* data, size_t size) {
      return std::string_view(reinterpret_cast<const char*>(data), size);
    };
    if (layout != Layout::Offsets) {
      const std::byte* at = rowAt(chunk, row);
      if (at == nullptr) return {};
      if (layout == Layout::Fixed) return text(at, width);
      const auto size = load<uint32_t>(at);
      if (size <= StringView::kMostInline) return text(at + offsetof(StringView, prefix), size);
    }
    const auto [source, start, size] = extentAt(chunk, row);
    if (size == 0) return {};
    return text((layout == Layout::Views ? buffers[source] : chunks[source].values).data + start,
                size);
  }

  // The first thing that reading a row touches.
  void prefetch(size_t number, size_t row) const {
    const Chunk& chunk = chunks[number];
    const bool fixed = layout != Layout::Offsets;
    const Buffer& buffer = fixed ? chunk.values : chunk.offsets;
    const size_t at = row * (fixed ? width : bytesOf(buffer.dtype));
    if (at < buffer.bytes) __builtin_prefetch(buffer.data + at);
  }
};

}  // namespace hipsort::tables
