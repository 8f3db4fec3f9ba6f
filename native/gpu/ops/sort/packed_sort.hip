#include "gpu/ops/sort/packed_sort.h"

#include <bit>

#include "gpu/block/elementwise.h"
#include "gpu/vendor/radix_sort.h"

namespace hipsort::gpu {
namespace {

// Where one field goes.
struct FieldPacking {
  size_t length;
  void* words;
  bool wide;
  int shift;
  int32_t* order;
  bool startsOrder;  // No word has been sorted yet.

  // Puts fieldAt(position) into the word of each element, in the order so far.
  template <class FieldAt>
  HIPSORT_DEVICE void pack(Launch launch, const FieldAt& fieldAt) const {
    auto* const narrowWords = static_cast<uint32_t*>(words);
    auto* const wideWords = static_cast<uint64_t*>(words);
    const auto load = [&](size_t i) {
      const uint64_t others = shift == 0 ? 0 : wide ? wideWords[i] : narrowWords[i];
      return others | uint64_t{fieldAt(startsOrder ? i : order[i])} << shift;
    };
    forEachElement(launch, length, load, [&](size_t i, uint64_t word) {
      if (wide) wideWords[i] = word;
      if (!wide) narrowWords[i] = static_cast<uint32_t>(word);
      if (startsOrder && shift == 0) order[i] = static_cast<int32_t>(i);
    });
  }
};

template <class Key>
__global__ void __launch_bounds__(kElementwiseThreads)
    packColumnKernel(Launch launch, FieldPacking packing, const Key* column, KeyOrder<Key> order) {
  packing.pack(launch, [&](size_t position) { return order.encode(column[position]); });
}

__global__ void __launch_bounds__(kElementwiseThreads)
    packRowKernel(Launch launch, FieldPacking packing, uint32_t width) {
  packing.pack(launch, [&](size_t position) { return static_cast<uint32_t>(position) / width; });
}

struct Buffers {
  DoubleBuffer<std::byte> words;
  DoubleBuffer<int32_t> order;
};

template <class Word>
vendor::Status sortWords(Buffers& buffers, size_t count, int bits, Temporary& temporary,
                         vendor::Stream stream) {
  auto* const words = reinterpret_cast<Word*>(buffers.words.current);
  RadixSort<Word> sort{{words, reinterpret_cast<Word*>(buffers.words.spare)},
                       buffers.order,
                       true,
                       static_cast<int>(count),
                       0,
                       nullptr,
                       bits};
  const vendor::Status status = sort.run(temporary, stream);
  if (sort.keys.current != words) std::swap(buffers.words.current, buffers.words.spare);
  buffers.order = sort.payload;
  return status;
}

bool isWide(int bits) { return bits > 32; }

auto* sorterOf(int bits) { return isWide(bits) ? sortWords<uint64_t> : sortWords<uint32_t>; }

}  // namespace

PackedSort::PackedSort(size_t rows, size_t width, std::span<const SortColumn> columns,
                       Context& context)
    : length_(rows * width), width_(static_cast<uint32_t>(width)) {
  for (size_t i = columns.size(); i-- > 0;) {
    addField(columns[i], static_cast<int>(8 * bytesOf(columns[i].dtype)));
  }
  if (rows > 1) addField({}, static_cast<int>(std::bit_width(rows - 1)));
  size_t wordBytes = sizeof(uint32_t);
  for (const Pass& pass : passes_) {
    if (isWide(pass.bits)) wordBytes = sizeof(uint64_t);
    Buffers none{};
    Temporary query{};
    context.call("sizing a radix sort",
                 [&] { return sorterOf(pass.bits)(none, length_, pass.bits, query, nullptr); });
    temporaryBytes_ = std::max(temporaryBytes_, query.bytes);
  }
  temporary_ = layout_.add<std::byte>(temporaryBytes_);
  for (auto& words : words_) words = layout_.add<std::byte>(length_ * wordBytes);
  for (auto& order : orders_) order = layout_.add<int32_t>(length_);
}

void PackedSort::addField(const SortColumn& column, int bits) {
  if (passes_.empty() || passes_.back().bits + bits > 64) passes_.emplace_back();
  passes_.back().fields.push_back({column, passes_.back().bits});
  passes_.back().bits += bits;
}

const int32_t* PackedSort::enqueue(Queue& queue, size_t first, std::byte* scratch) const {
  const Grid grid = elementwiseGrid(length_);
  Buffers buffers{{words_[0].in(scratch), words_[1].in(scratch)},
                  {orders_[0].in(scratch), orders_[1].in(scratch)}};
  for (const Pass& pass : passes_) {
    for (const Field& field : pass.fields) {
      const SortColumn& column = field.column;
      const FieldPacking packing{length_,     buffers.words.current, isWide(pass.bits),
                                 field.shift, buffers.order.current, &pass == passes_.data()};
      if (column.data == nullptr) {
        queue.launch(packRowKernel, grid, packing, width_);
        continue;
      }
      withUnsigned(bytesOf(column.dtype), [&](auto key) {
        using Key = decltype(key);
        queue.launch(packColumnKernel<Key>, grid, packing,
                     static_cast<const Key*>(column.data) + first,
                     KeyOrder<Key>::of(column.dtype, column.order, Zeros::Equal));
      });
    }
    Temporary temporary{temporary_.in(scratch), temporaryBytes_};
    queue.onStream("a radix sort", [&](vendor::Stream stream) {
      return sorterOf(pass.bits)(buffers, length_, pass.bits, temporary, stream);
    });
  }
  return buffers.order.current;
}

}  // namespace hipsort::gpu
