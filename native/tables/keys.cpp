#include "tables/keys.h"

#include <array>
#include <bit>

#include "common/key_order.h"

namespace hipsort::tables {
namespace {

// Few enough to stay in the first cache between the steps.
constexpr size_t kCachedRows = 1024;
using Ordinals = std::array<uint64_t, kCachedRows>;

template <class Key>
void readNumbers(const Field& field, Block block, uint64_t* ordinals) {
  auto order = KeyOrder<Key>::of(field.dtype, {field.descending, true}, Zeros::Equal);
  if (field.nanFirst) order.nanKey = 0;
  const Column& column = field.rows.column;
  const size_t width = column.width;
  const auto read = [&, order, width](size_t chunk, size_t row, size_t to, size_t count) {
    const Buffer& from = column.chunks[chunk].values;
    uint64_t* own = ordinals + (to - block.first);
    if ((row + count) * width > from.bytes) {
      std::fill_n(own, count, order.encode(0));
      count = std::max(from.bytes / width, row) - row;
      if (count == 0) return;
    }
    const std::byte* first = from.data + row * width + field.at;
    if (order.floatMask != 0) {
      for (size_t i = 0; i < count; ++i) own[i] = order.encode(load<Key>(first + i * width));
    } else if (const Key flip = order.flip; width == sizeof(Key)) {
      for (size_t i = 0; i < count; ++i) own[i] = load<Key>(first + i * sizeof(Key)) ^ flip;
    } else {
      for (size_t i = 0; i < count; ++i) own[i] = load<Key>(first + i * width) ^ flip;
    }
  };
  field.rows.selection.forEachRange(column, block, read);
}

// A day and its milliseconds take 8 bytes; a month, a day and its nanoseconds 16.
int64_t readInterval(const std::byte* row, size_t width, Reading part) {
  constexpr int64_t kDay = 86'400'000'000'000;
  if (row == nullptr) return 0;
  const int64_t first = load<int32_t>(row);
  const int64_t second = load<int32_t>(row + 4);
  const int64_t days = width == 8 ? first : 30 * first + second;
  const int64_t nanoseconds = width == 8 ? second * 1'000'000 : load<int64_t>(row + 8);
  const bool borrows = nanoseconds % kDay < 0;
  if (part == Reading::IntervalDays) return days + nanoseconds / kDay - borrows;
  return nanoseconds % kDay + borrows * kDay;
}

// What a null gets is arbitrary.
void readOrdinals(const Field& field, Block block, Ordinals& ordinals) {
  if (field.reading == Reading::Number) {
    return withUnsigned(bytesOf(field.dtype),
                        [&]<class Key>(Key) { readNumbers<Key>(field, block, ordinals.data()); });
  }
  const auto order = KeyOrder<uint64_t>::of(DType::Int64, {field.descending}, Zeros::Equal);
  const Column& column = field.rows.column;
  field.rows.forEach(block, [&](size_t number, size_t row, size_t to) {
    const Chunk& chunk = column.chunks[number];
    const int64_t value = field.reading == Reading::Bit ? chunk.values.bitAt(chunk.firstBit + row)
                                                        : readInterval(column.rowAt(number, row),
                                                                       column.width, field.reading);
    ordinals[to - block.first] = value ^ order.flip;
  });
}

template <class Visit>
void inCachedParts(Block block, const Visit& visit) {
  for (size_t first = block.first; first < block.end; first += kCachedRows) {
    const size_t end = std::min(block.end, first + kCachedRows);
    visit(Block{block.number, first, end}, end - first);
  }
}

struct Bounds {
  uint64_t low = ~uint64_t{0};
  uint64_t high = 0;
  uint64_t inAny = 0;
  uint64_t inAll = ~uint64_t{0};

  void add(const Bounds& other) {
    *this = {std::min(low, other.low), std::max(high, other.high), inAny | other.inAny,
             inAll & other.inAll};
  }
};

}  // namespace

PackedRange measureField(const Tasks& tasks, const Field& field) {
  const Buffer& mask = field.rows.mask;
  std::vector<Bounds> ofBlocks(blocksOf(field.rows.length()));
  tasks.inBlocks(field.rows.length(), [&](Block block) {
    Bounds bounds;
    inCachedParts(block, [&](Block part, size_t count) {
      Ordinals ordinals;
      readOrdinals(field, part, ordinals);
      size_t valid = mask.bytes == 0 ? count : 0;
      for (size_t i = valid; i < count; ++i) {
        ordinals[valid] = ordinals[i];
        valid += mask.bitAt(part.first + i);
      }
      for (const uint64_t value : std::span(ordinals).first(valid))
        bounds.add({value, value, value, value});
    });
    ofBlocks[block.number] = bounds;
  });
  Bounds all;
  for (const Bounds& bounds : ofBlocks) all.add(bounds);
  if (all.low >= all.high) return {};
  return PackedRange::of(all.low, all.high, std::countr_zero(all.inAny ^ all.inAll));
}

void packFields(const Tasks& tasks, std::span<const PackedField> fields, const Buffer& words,
                size_t stride) {
  tasks.inBlocks(fields[0].field.rows.length(), [&](Block block) {
    inCachedParts(block, [&](Block part, size_t count) {
      Ordinals packed{};
      for (const auto& [field, range] : fields) {
        Ordinals ordinals;
        readOrdinals(field, part, ordinals);
        const PackedRange own = range;  // The stores below could otherwise alias it.
        for (size_t i = 0; field.rows.mask.bytes > 0 && i < count; ++i) {
          ordinals[i] = field.rows.mask.bitAt(part.first + i) ? ordinals[i] : own.least;
        }
        for (size_t i = 0; i < count; ++i) packed[i] = own.appendTo(packed[i], ordinals[i]);
      }
      if (stride > 0) {
        uint64_t* to = &words.as<uint64_t>()[part.first * stride];
        for (size_t i = 0; i < count; ++i) to[i * stride] = __builtin_bswap64(packed[i]);
      } else if (words.dtype == DType::Uint32) {
        std::copy_n(packed.begin(), count, &words.as<uint32_t>()[part.first]);
      } else {
        std::copy_n(packed.begin(), count, &words.as<uint64_t>()[part.first]);
      }
    });
  });
}

}  // namespace hipsort::tables
