// Neighbouring threads sum neighbouring columns, so loads are contiguous. If that leaves the GPU
// idle, the rows are cut into bands, and a second launch adds up the bands' sums in the same way.
#include "gpu/block/item.h"
#include "gpu/runtime/task.h"
#include "ops/strided_sum.h"
#include "ops/sums.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kColumnThreads = 256;
constexpr unsigned kColumnLoads = 8;  // In flight in each thread.

// A block has `across` columns of one band, and `down` threads for each of them.
struct ColumnTiling {
  size_t results;
  size_t columns;
  uint32_t rows;
  uint32_t across;
  uint32_t down;
  uint32_t bandRows;
  uint32_t bands;

  static ColumnTiling of(size_t results, size_t columns, size_t rows, size_t elementBytes,
                         size_t wantedBlocks) {
    constexpr size_t kLineBytes = 128;
    const size_t leastAcross = std::min(columns, kLineBytes / elementBytes);
    const size_t down = std::clamp<size_t>(rows / kColumnLoads, 1, kColumnThreads / leastAcross);
    const size_t across = kColumnThreads / down;
    // A thread takes up to four rounds of loads before a second launch pays.
    const size_t bands = std::clamp<size_t>(rows / (4 * kColumnLoads * down), 1,
                                            ceilDiv(wantedBlocks, ceilDiv(results, across)));
    const size_t bandRows = ceilDiv(rows, bands);
    return {results,
            columns,
            static_cast<uint32_t>(rows),
            static_cast<uint32_t>(across),
            static_cast<uint32_t>(down),
            static_cast<uint32_t>(bandRows),
            static_cast<uint32_t>(ceilDiv(rows, bandRows))};
  }

  Grid grid() const { return {ceilDiv<size_t>(results, across) * bands, kColumnThreads}; }
};

template <class Terms>
struct ColumnElements {
  using Element = typename Terms::Bits;
  using Partial = CountedSum<typename Terms::Sum>;
  const Element* data;
  const uint32_t* valid;
  Terms terms;

  HIPSORT_DEVICE Partial of(Element bits, size_t at) const {
    const bool counts = isSet(valid, at);
    return {terms(counts ? bits : Element{0}), counts ? 1U : 0U};
  }
};

template <class Sum>
struct BandSums {
  using Element = CountedSum<Sum>;
  using Partial = Element;
  const Element* data;

  HIPSORT_DEVICE Partial of(Element partial, size_t /*at*/) const { return partial; }
};

// With several bands it writes `partials`, a row for each band.
template <class Source>
__global__ void __launch_bounds__(kColumnThreads)
    stridedSumKernel(Launch launch, ColumnTiling tiling, Source source,
                     typename Source::Partial* partials, SumWriter writer) {
  using Partial = typename Source::Partial;
  __shared__ Partial ofThreads[kColumnThreads];
  const size_t tile = tiling.bands > 1 ? launch.block() / tiling.bands : launch.block();
  const auto band = static_cast<uint32_t>(launch.block() - tile * tiling.bands);
  const uint32_t lane = threadIdx.x / tiling.across;
  const size_t result = tile * tiling.across + threadIdx.x % tiling.across;
  const bool isLive = lane < tiling.down && result < tiling.results;
  const size_t batch = result < tiling.columns ? 0 : result / tiling.columns;
  const uint32_t end = isLive ? lesser((band + 1) * tiling.bandRows, tiling.rows) : 0;
  const size_t step = tiling.down * tiling.columns;
  uint32_t row = band * tiling.bandRows + lane;
  size_t at = result + (batch * (tiling.rows - 1) + row) * tiling.columns;

  vendor::awaitPreviousKernel();
  Partial own{};
  for (; row < end; row += kColumnLoads * tiling.down, at += kColumnLoads * step) {
    typename Source::Element loaded[kColumnLoads] = {};
#pragma unroll
    for (unsigned i = 0; i < kColumnLoads; ++i) {
      if (row + i * tiling.down < end) loaded[i] = source.data[at + i * step];
    }
#pragma unroll
    for (unsigned i = 0; i < kColumnLoads; ++i) {
      if (row + i * tiling.down < end) own.add(source.of(loaded[i], at + i * step));
    }
  }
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
  const auto first = ColumnTiling::of(op.results(), op.columns, op.rows(),
                                      sizeof(typename Terms::Bits), 8 * hardware.computeUnits);
  const auto second = ColumnTiling::of(op.results(), op.results(), first.bands, sizeof(Partial), 1);
  const SumWriter writer = SumWriter::of(op.reduce);
  ScratchLayout layout;
  const auto sums = layout.add<Partial>(first.bands > 1 ? first.bands * op.results() : 0);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            Partial* partials = sums.in(scratch);
            queue.launch(stridedSumKernel<Elements>, first.grid(), first, elements, partials,
                         writer);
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
