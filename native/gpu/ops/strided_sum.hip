// Neighbouring threads sum neighbouring columns, so loads are contiguous. If that leaves the GPU
// idle, the rows are cut into bands, and a second launch adds up the bands' sums in the same way.
#include "gpu/block/elementwise.h"
#include "gpu/ops/reducers.h"
#include "gpu/runtime/task.h"
#include "ops/strided_sum.h"
#include "ops/sums.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kColumnThreads = 256;
// In flight in each thread.
template <class Element>
constexpr unsigned kColumnLoads = sizeof(Element) <= 8 ? 16 : 8;

// A block has `across` columns of one band, and `down` threads for each of them.
struct ColumnTiling {
  size_t results;
  size_t columns;
  uint32_t rows;
  uint32_t across;
  uint32_t down;
  uint32_t bandRows;
  uint32_t bands;
  uint32_t acrossReciprocal = ceilDiv(1U << 16, across);  // Divides a thread's number exactly.
  size_t tiles = ceilDiv<size_t>(results, across);
  bool hasShortColumns = false;

  template <class Element>
  static ColumnTiling of(size_t results, size_t columns, size_t rows, const Hardware& hardware) {
    constexpr size_t kLoads = kColumnLoads<Element>;
    constexpr size_t kSectorBytes = 32;
    constexpr size_t kLineBytes = 128;
    // A thread's elements, when the GPU is full.
    const size_t share = results * rows / (hardware.computeUnits * vendor::kResidentThreads);
    const size_t each = std::clamp<size_t>(share, kLoads, 4 * kLoads);
    // A large array is read in whole lines. A small one gains more from many threads to a column.
    const size_t leastAcross = std::min(
        columns, share < 2 ? std::clamp<size_t>(columns * sizeof(Element) / kSectorBytes, 1, 8)
                           : kLineBytes / sizeof(Element));
    const size_t down = std::clamp<size_t>(ceilDiv(rows, each), 1, kColumnThreads / leastAcross);
    // A second launch costs about as much as three rounds of loads.
    const size_t bands = rows <= 3 * kLoads * down ? 1 : ceilDiv(rows, each * down);
    return inBands(results, columns, rows, down, bands);
  }

  static ColumnTiling inBands(size_t results, size_t columns, size_t rows, size_t down,
                              size_t bands) {
    const size_t bandRows = ceilDiv(rows, bands);
    return {results,
            columns,
            static_cast<uint32_t>(rows),
            static_cast<uint32_t>(kColumnThreads / down),
            static_cast<uint32_t>(down),
            static_cast<uint32_t>(bandRows),
            static_cast<uint32_t>(ceilDiv(rows, bandRows))};
  }

  // The tiling that adds up the bands' sums.
  ColumnTiling ofBands() const {
    return inBands(results, results, bands, std::min(ceilDiv(bands, 8U), kColumnThreads), 1);
  }

  Grid grid() const {
    return hasShortColumns ? elementwiseGrid(results) : Grid{tiles * bands, kColumnThreads};
  }
};

template <class Terms>
struct ColumnElements {
  using Element = typename Terms::Bits;
  using Partial = CountedSum<typename Terms::Sum>;
  const Element* data;
  const uint32_t* valid;
  Terms terms;

  HIPSORT_DEVICE Partial of(Element bits, bool counts = true) const {
    return {termOf(terms, bits), counts ? 1U : 0U};
  }
};

template <class Sum>
struct BandSums {
  using Element = CountedSum<Sum>;
  using Partial = Element;
  static constexpr const uint32_t* valid = nullptr;
  const Element* data;

  HIPSORT_DEVICE Partial of(Element partial, bool /*counts*/) const { return partial; }
};

// Adds up `count` elements that lie `step` apart.
template <class Source>
HIPSORT_DEVICE auto sumStrided(const Source& source, size_t at, size_t step, uint32_t count) {
  constexpr unsigned kLoads = kColumnLoads<typename Source::Element>;
  typename Source::Partial own{};
  const auto* from = source.data + at;
  // What isn't loaded is zero, and is added too, which is quicker than a branch.
  const auto addRound = [&]<unsigned Loads>(const auto& counts) {
    typename Source::Element loaded[Loads] = {};
#pragma unroll
    for (unsigned i = 0; i < Loads; ++i, from += step) {
      if (counts(i)) loaded[i] = *from;
    }
#pragma unroll
    for (unsigned i = 0; i < Loads; ++i) own.add(source.of(loaded[i], counts(i)));
  };
  if (source.valid != nullptr) {
#pragma unroll 1
    for (uint32_t done = 0; done < count; done += kLoads) {
      uint32_t allowed = 0;
#pragma unroll
      for (unsigned i = 0; i < kLoads; ++i) {
        allowed |= (source.valid[at / kMaskBits] >> at % kMaskBits & 1) << i;
        if (done + i + 1 < count) at += step;
      }
      allowed &= lowBits(count - done);
      addRound.template operator()<kLoads>([&](unsigned i) { return (allowed >> i & 1) != 0; });
    }
    return own;
  }
  // Whole rounds need no test for each load, and a short rest only a few.
#pragma unroll 1
  for (; count >= kLoads; count -= kLoads) {
    addRound.template operator()<kLoads>([](unsigned /*i*/) { return true; });
  }
  const auto isLeft = [&](unsigned i) { return i < count; };
  if (count > kLoads / 2) {
    addRound.template operator()<kLoads - 1>(isLeft);
  } else if (count > 0) {
    addRound.template operator()<kLoads / 2>(isLeft);
  }
  return own;
}

// Where there are very many short columns, one alone has too few loads to keep memory busy.
constexpr unsigned kShortColumnRows = 64;

template <class Source>
HIPSORT_DEVICE void sumShortColumns(Launch launch, const ColumnTiling& tiling, const Source& source,
                                    const SumWriter& writer) {
  constexpr unsigned kRows = 4;  // In flight.
  const size_t first = launch.block() * kColumnThreads * kElementsPerThread + threadIdx.x;
  const auto resultOf = [&](unsigned i) {
    return lesser(first + i * kColumnThreads, tiling.results - 1);
  };
  const typename Source::Element* from[kElementsPerThread];
#pragma unroll
  for (unsigned i = 0; i < kElementsPerThread; ++i) {
    const size_t batch = resultOf(i) < tiling.columns ? 0 : resultOf(i) / tiling.columns;
    from[i] = source.data + resultOf(i) + batch * (tiling.rows - 1) * tiling.columns;
  }
  typename Source::Partial sums[kElementsPerThread] = {};
#pragma unroll 1
  for (uint32_t row = 0; row < tiling.rows; row += kRows) {
    typename Source::Element loaded[kRows][kElementsPerThread] = {};
#pragma unroll
    for (unsigned r = 0; r < kRows; ++r) {
      if (row + r >= tiling.rows) break;
#pragma unroll
      for (unsigned i = 0; i < kElementsPerThread; ++i)
        loaded[r][i] = from[i][(row + r) * tiling.columns];
    }
#pragma unroll
    for (unsigned r = 0; r < kRows; ++r) {
      if (row + r >= tiling.rows) break;
#pragma unroll
      for (unsigned i = 0; i < kElementsPerThread; ++i) sums[i].add(source.of(loaded[r][i]));
    }
  }
#pragma unroll
  for (unsigned i = 0; i < kElementsPerThread; ++i) {
    if (first + i * kColumnThreads < tiling.results)
      writer.write(resultOf(i), sums[i].sum, tiling.rows);
  }
}

// With several bands it writes `partials`, a row for each band.
template <class Source>
__global__ void HIPSORT_LAUNCH_BOUNDS(kColumnThreads, 4)
    stridedSumKernel(Launch launch, ColumnTiling tiling, Source source,
                     typename Source::Partial* partials, SumWriter writer) {
  using Partial = typename Source::Partial;
  __shared__ Partial ofThreads[kColumnThreads];
  if constexpr (sizeof(typename Source::Element) <= 4) {
    if (tiling.hasShortColumns) {
      vendor::awaitPreviousKernel();
      return sumShortColumns(launch, tiling, source, writer);
    }
  }
  const auto band = static_cast<uint32_t>(tiling.bands > 1 ? launch.block() / tiling.tiles : 0);
  const size_t tile = launch.block() - band * tiling.tiles;
  const uint32_t lane = threadIdx.x * tiling.acrossReciprocal >> 16;
  const size_t result = tile * tiling.across + (threadIdx.x - lane * tiling.across);
  const size_t batch = result < tiling.columns ? 0 : result / tiling.columns;
  const uint32_t row = band * tiling.bandRows + lane;
  const uint32_t end = lesser((band + 1) * tiling.bandRows, tiling.rows);
  const bool isLive = lane < tiling.down && result < tiling.results && row < end;
  const uint32_t count = !isLive            ? 0
                         : tiling.down == 1 ? end - row
                                            : ceilDiv(end - row, tiling.down);

  vendor::awaitPreviousKernel();
  if (tiling.bands > 1) vendor::letNextKernelStart();
  Partial own = sumStrided(source, result + (batch * (tiling.rows - 1) + row) * tiling.columns,
                           tiling.down * tiling.columns, count);
  // In each round the upper half of a column's threads hands its sums to the lower.
  for (uint32_t left = tiling.down; left > 1;) {
    const uint32_t kept = (left + 1) / 2;
    if (lane >= kept && lane < left) ofThreads[threadIdx.x] = own;
    __syncthreads();
    if (lane + kept < left) own.add(ofThreads[threadIdx.x + kept * tiling.across]);
    left = kept;
  }
  if (!isLive || lane > 0) return;
  if (tiling.bands > 1) {
    partials[band * tiling.results + result] = own;
  } else {
    writer.write(result, own.sum, own.count);
  }
}

template <class Terms>
Task stridedSumTask(const StridedSum& op, Terms terms, const Hardware& hardware) {
  using Elements = ColumnElements<Terms>;
  using Sums = BandSums<typename Terms::Sum>;
  using Partial = typename Sums::Partial;
  const Elements elements{static_cast<const typename Terms::Bits*>(op.reduce.input.data),
                          op.reduce.valid.words, terms};
  auto first =
      ColumnTiling::of<typename Terms::Bits>(op.results(), op.columns, op.rows(), hardware);
  first.hasShortColumns = sizeof(typename Terms::Bits) <= 4 && elements.valid == nullptr &&
                          op.rows() <= kShortColumnRows &&
                          op.results() >= 2 * hardware.computeUnits * vendor::kResidentThreads;
  const ColumnTiling second = first.ofBands();
  const SumWriter writer = SumWriter::of(op.reduce);
  ScratchLayout layout;
  const auto sums = layout.add<Partial>(first.bands > 1 ? first.bands * op.results() : 0);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            Partial* partials = sums.in(scratch);
            queue.launchDependent(stridedSumKernel<Elements>, first.grid(), first, elements,
                                  partials, writer);
            if (first.bands == 1) return;
            queue.launchDependent(stridedSumKernel<Sums>, second.grid(), second, Sums{partials},
                                  partials, writer);
          }};
}

}  // namespace

Task prepare(const StridedSum& op, const Target& target) {
  return withTerms(op.reduce,
                   [&](auto terms) { return stridedSumTask(op, terms, target.hardware); });
}

}  // namespace hipsort::gpu
