// A sample of a row shows between which values its quantiles are likely to lie. One pass keeps
// those keys alone, and a quickselect finishes among them (Floyd and Rivest's method). Short rows
// are sorted instead.
#include "ops/quantile.h"

#include <cmath>
#include <cstring>
#include <span>

#include "cpu/ops/masked.h"
#include "cpu/ops/row_kernel.h"
#include "cpu/ops/segments.h"
#include "cpu/ops/sort/parallel_sort.h"
#include "cpu/ops/sort/row_batches.h"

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
  using PlaceRoom = std::array<uint32_t, 2 * SelectQuantiles::kMostQuantiles>;

  const SelectQuantiles& op;
  size_t width = op.input.longest;
  QuantileKeys<Key> keys = QuantileKeys<Key>::of(op.input.dtype);
  // Elements that don't count become NaN, or the greatest integer.
  MaskedKeys<Key> input{op.input.data, op.valid.words, lastInOrder(op.input.dtype, {})};

  size_t usefulThreads(size_t rows) const { return sortingThreads(rows, width); }
  size_t scratchBytes(size_t /*threads*/) const { return scratchFor<T>(width); }

  // Those of all the quantiles, in ascending order.
  std::span<uint32_t> placesAmong(size_t numbers, PlaceRoom& room) const {
    for (size_t which = 0; which < op.wanted.count; ++which) {
      const QuantilePlace place = op.wanted.placeOf(which, numbers);
      room[2 * which] = place.lower;
      room[2 * which + 1] = place.upper;
    }
    const auto places = std::span(room).first(2 * op.wanted.count);
    if (op.wanted.count > 1)
      ordinalLoops<int32_t>().sort({reinterpret_cast<int32_t*>(room.data()), places.size()});
    return places;
  }

  // They hold every quantile of about 99 rows in 100.
  Bounds<T> likelyBounds(size_t row, T* sample) const {
    // This size balances sorting the sample against selecting among what it lets through.
    const size_t size =
        std::min(width, size_t{1} << (std::max<size_t>(2 * std::bit_width(width) / 3, 6) - 1));
    const Key* data = static_cast<const Key*>(op.input.data);
    std::array<Key, 64> drawn;
    size_t numbers = 0;
    for (size_t i = 0; i < size;) {
      size_t count = 0;
      for (const size_t end = std::min(size, i + drawn.size()); i < end; ++i) {
        const size_t at = row * width + samplePosition(i, width);
        const Key bits = drawn[count] = data[at];
        count += isSet(op.valid.words, at) && !keys.order.isNan(bits) ? 1 : 0;
      }
      keyLoops<Key>().encode({drawn.data(), count, keys.order}, sample + numbers);
      numbers += count;
    }
    ordinalLoops<T>().sort({sample, numbers});
    PlaceRoom room;
    const auto places = placesAmong(numbers, room);
    const auto margin = static_cast<size_t>(1.3F * std::sqrt(static_cast<float>(numbers))) + 1;
    Bounds<T> bounds;
    if (places.front() >= margin) bounds.low = sample[places.front() - margin + 1];
    if (places.back() + margin < numbers) bounds.high = sample[places.back() + margin];
    return bounds;
  }

  Sieved sieve(size_t row, Bounds<T> bounds, T* ordinals, size_t threads) const {
    const auto sieveChunk = [&](Chunk chunk) {
      Sieved counts;
      input.forEachPiece(row * width + chunk.first, row * width + chunk.end(), [&](auto piece) {
        keyLoops<Key>().sieve({piece.data(), piece.size(), keys.order}, bounds,
                              ordinals + chunk.first, counts);
      });
      return counts;
    };
    threads = threadsFor(width * sizeof(T), kStreamedBytesPerThread, threads);
    if (threads == 1) return sieveChunk({0, 0, width});
    std::array<Sieved, kMaxThreadsPerRow> parts;
    forEachChunk(width, threads, [&](Chunk chunk) { parts[chunk.number] = sieveChunk(chunk); });
    Sieved all;
    for (size_t i = 0; i < threads; ++i) {
      const auto [below, kept, nans] = parts[i];
      std::memmove(ordinals + all.kept, ordinals + Chunk::of(width, threads, i).first,
                   kept * sizeof(T));
      all = {all.below + below, all.kept + kept, all.nans + nans};
    }
    return all;
  }

  // False, with nothing stored, if a quantile lies outside the bounds.
  bool selectWithin(size_t row, Bounds<T> bounds, T* ordinals, size_t threads) const {
    const Sieved counts = sieve(row, bounds, ordinals, threads);
    const size_t length = op.lengthOf(row);
    const size_t numbers = std::min(length, width - counts.nans);
    PlaceRoom room;
    const auto places = placesAmong(numbers, room);
    if (places.front() < counts.below || places.back() >= counts.below + counts.kept) return false;
    for (uint32_t& place : places) place -= counts.below;
    sortAround<T>({ordinals, counts.kept, bounds}, places, ordinals, threads,
                  std::bit_width(width));
    store(row, length, numbers, ordinals, counts.below);
    return true;
  }

  [[gnu::always_inline]] static double numberOf(const QuantileKeys<Key>& own, T ordinal) {
    return own.format.toDouble(own.order.decode(static_cast<Key>(ordinal ^ KeyOrder<Key>::kSign)));
  }

  // `ordinals` are in order where it matters, and lack the `skipped` least.
  void store(size_t row, size_t length, size_t numbers, const T* ordinals, size_t skipped) const {
    for (size_t which = 0; which < op.wanted.count; ++which) {
      op.wanted.store(row, which, length, numbers, [&](uint32_t place, bool /*isUpper*/) {
        return numberOf(keys, ordinals[place - skipped]);
      });
    }
  }

  // Without nulls and NaN, every row has its quantiles in the same places.
  void sortFullRows(Chunk rows, T* ordinals) const {
    PlaceRoom room;
    const auto places = placesAmong(width, room);
    sortEachRow(ordinals, rows.count, width, {places.front(), places.back()});
    // No store can change these copies.
    const Quantiles wanted = op.wanted;
    const QuantileKeys<Key> own = keys;
    for (size_t which = 0; which < wanted.count; ++which) {
      const QuantilePlace place = wanted.placeOf(which, width);
      double* to = wanted.values + rows.first * wanted.count + which;
      for (const T* row = ordinals; row < ordinals + rows.count * width;
           row += width, to += wanted.count) {
        const double lower = numberOf(own, row[place.lower]);
        const double upper = numberOf(own, row[place.upper]);
        *to = place.fraction == 0 || lower == upper ? lower
                                                    : interpolate(lower, upper, place.fraction);
      }
    }
  }

  void sortRows(Chunk rows, T* ordinals) const {
    Sieved counts;
    input.forEachPiece(rows.first * width, rows.end() * width, [&](auto piece) {
      keyLoops<Key>().sieve({piece.data(), piece.size(), keys.order}, {}, ordinals, counts);
    });
    if (counts.nans == 0 && op.valid.words == nullptr) return sortFullRows(rows, ordinals);
    sortEachRow(ordinals, rows.count, width);
    const T nan = ordinalOf(keys.order.quietNan, keys.order);
    for (size_t row = rows.first; row < rows.end(); ++row, ordinals += width) {
      const size_t length = op.lengthOf(row);
      const bool hasNan = keys.format.isFloat() && length > 0 && ordinals[length - 1] == nan;
      store(row, length,
            hasNan ? std::lower_bound(ordinals, ordinals + length, nan) - ordinals : length,
            ordinals, 0);
    }
  }

  void run(size_t row, Workspace workspace) const {
    T* ordinals = workspace.take<T>(width);
    if (!selectWithin(row, likelyBounds(row, ordinals), ordinals, workspace.threads))
      selectWithin(row, {}, ordinals, workspace.threads);
  }
};

Task prepare(const SelectQuantiles& op) {
  const size_t width = op.input.longest;
  const size_t widestSorted = bytesOf(op.input.dtype) == 8 ? 256 : 512;
  if (width > widestSorted) return rowTask<SelectQuantilesKernel>(op);
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  const RowBatches batches{op.input.count, width};
  return {batches.schedule.scratchBytes(), [=](std::byte* scratch) {
            withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
              const SelectQuantilesKernel<Key> kernel{op};
              batches.run(scratch, [&](Chunk rows, std::byte* room) {
                kernel.sortRows(rows, reinterpret_cast<Ordinal<Key>*>(room));
              });
            });
          }};
}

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
