#include "ops/quantile.h"

#include <span>

#include "cpu/ops/masked.h"
#include "cpu/ops/row_kernel.h"
#include "cpu/ops/segments.h"
#include "cpu/ops/sort/parallel_sort.h"

namespace hipsort::cpu {
namespace {

// A quicksort that follows only the sides that hold one of the `places`, which ascend and count
// from `origin`. Threads share the first `rounds` partitions. Bad pivots can't slow the rest.
template <class T>
void sortAround(const Subarray<T>& span, std::span<const uint32_t> places, const T* origin,
                size_t threads, int rounds) {
  if (places.empty() || span.bounds.low == span.bounds.high) return;
  threads = threadsFor(span.count * sizeof(T), kStreamedBytesPerThread, threads);
  if (threads == 1 || rounds == 0)
    return ordinalLoops<T>().sortAround(span, places.data(), places.size(), origin);
  const T pivot = balancedPivot(span);
  const size_t lower = partitionTogether(span, pivot, threads);
  const size_t below =
      std::ranges::lower_bound(places, span.data + lower - origin) - places.begin();
  sortAround(span.lowerSide(lower, pivot), places.first(below), origin, threads, rounds - 1);
  sortAround(span.upperSide(lower, pivot), places.subspan(below), origin, threads, rounds - 1);
}

}  // namespace

template <class Key>
struct SelectQuantilesKernel {
  using T = Ordinal<Key>;

  const SelectQuantiles& op;
  QuantileKeys<Key> keys = QuantileKeys<Key>::of(op.input.dtype);

  size_t usefulThreads(size_t rows) const { return sortingThreads(rows, op.input.width); }
  size_t scratchBytes(size_t /*threads*/) const { return scratchFor<T>(op.input.width); }

  // Gives the number of NaNs. Elements that don't count become NaN, or the greatest integer.
  size_t encode(size_t row, T* ordinals, size_t threads) const {
    const MaskedKeys<Key> input(op.input.data, op.valid.words, lastInOrder(op.input.dtype, {}));
    const T nan = ordinalOf(keys.order.quietNan, keys.order);
    std::atomic<size_t> nans = 0;
    streamChunks<T>(op.input.width, threads, [&](Chunk chunk) {
      typename MaskedKeys<Key>::Buffer buffer;
      for (size_t first = chunk.first; first < chunk.end(); first += buffer.size()) {
        const size_t count = std::min(buffer.size(), chunk.end() - first);
        const Key* piece = input.read(row * op.input.width + first, count, buffer);
        keyLoops<Key>().encode({piece, count, keys.order}, ordinals + first);
        if (keys.format.isFloat() && keyLoops<std::make_unsigned_t<T>>()
                                             .extent(ordinalsAsKeys(ordinals + first, count))
                                             .bounds.high == nan) {
          nans += std::count(ordinals + first, ordinals + first + count, nan);
        }
      }
    });
    return nans;
  }

  void run(size_t row, Workspace workspace) const {
    const Quantiles& wanted = op.wanted;
    const size_t width = op.input.width;
    T* ordinals = workspace.take<T>(width);
    const size_t length = op.lengthOf(row);
    const size_t numbers = std::min(length, width - encode(row, ordinals, workspace.threads));
    std::array<uint32_t, 2 * SelectQuantiles::kMostQuantiles> room{};
    const auto places = std::span(room).first(2 * wanted.count);
    for (size_t which = 0; which < wanted.count; ++which) {
      const QuantilePlace place = wanted.placeOf(which, numbers);
      places[2 * which] = place.lower;
      places[2 * which + 1] = place.upper;
    }
    ordinalLoops<int32_t>().sort({reinterpret_cast<int32_t*>(places.data()), places.size()});
    sortAround<T>({ordinals, width}, places, ordinals, workspace.threads, std::bit_width(width));
    for (size_t which = 0; which < wanted.count; ++which) {
      wanted.store(row, which, length, numbers, [&](uint32_t place, bool /*isUpper*/) {
        Key bits = 0;
        keyLoops<Key>().decode(ordinals + place, 1, keys.order, &bits);
        return keys.format.toDouble(bits);
      });
    }
  }
};

Task prepare(const SelectQuantiles& op) { return rowTask<SelectQuantilesKernel>(op); }

Task prepare(const PickQuantiles& op) {
  const size_t threads =
      threadsFor(op.sorted.count * op.wanted.count, kSortedKeysPerThread, threadCount());
  return segmentedTask(op.sorted, 0, [=](const Segments& segments, std::byte* /*scratch*/) {
    withUnsigned(bytesOf(segments.dtype), [&]<class Key>(Key) {
      const auto keys = QuantileKeys<Key>::of(segments.dtype);
      forEachChunk(segments.count, threads, [&](Chunk chunk) {
        for (size_t number = chunk.first; number < chunk.end(); ++number) {
          const Chunk segment = segmentOf(segments, number);
          for (size_t which = 0; which < op.wanted.count; ++which) {
            op.pick(number, which, segment.first, segment.end(), keys);
          }
        }
      });
    });
  });
}

}  // namespace hipsort::cpu
