#include "gpu/ops/select/group_best.h"

#include <bit>

#include "gpu/block/block_scan.h"
#include "gpu/block/row_mask.h"
#include "gpu/block/vector_order.h"
#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kVectors = kGroupBytesPerLane / kVectorBytes;

// The least and greatest bits, as signed and as unsigned integers. In every dtype and direction the
// best element is one of the four, and so is a NaN if there is any. That is far cheaper than
// encoding each element, which would leave 16-bit types short of the memory's speed.
template <class Key>
HIPSORT_DEVICE void findExtremes(const Vector<Key> (&vectors)[kVectors], Key (&extremes)[4]) {
  using Signed = std::make_signed_t<Key>;
  if constexpr (sizeof(Key) == 2) {
    const uint32_t first = vectors[0].word(0);
    uint32_t pairs[] = {first, first, first, first};
    const auto add = [&](uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
      pairs[0] = vendor::halvesMin<Key>(pairs[0], a);
      pairs[1] = vendor::halvesMax<Key>(pairs[1], b);
      pairs[2] = vendor::halvesMin<Signed>(pairs[2], c);
      pairs[3] = vendor::halvesMax<Signed>(pairs[3], d);
    };
#pragma unroll
    for (unsigned i = 1; i < 4 * kVectors; ++i) {
      const uint32_t word = vectors[i / 4].word(i % 4);
      add(word, word, word, word);
    }
    add(pairs[0] >> 16, pairs[1] >> 16, pairs[2] >> 16, pairs[3] >> 16);
#pragma unroll
    for (unsigned i = 0; i < 4; ++i) extremes[i] = static_cast<Key>(pairs[i]);
  } else {
    constexpr unsigned kElements = Vector<Key>::kElements;
    extremes[0] = extremes[1] = extremes[2] = extremes[3] = vectors[0][0];
#pragma unroll
    for (unsigned i = 1; i < kElements * kVectors; ++i) {
      const Key bits = vectors[i / kElements][i % kElements];
      extremes[0] = lesser(extremes[0], bits);
      extremes[1] = greater(extremes[1], bits);
      extremes[2] = lesser<Signed>(extremes[2], bits);
      extremes[3] = greater<Signed>(extremes[3], bits);
    }
  }
}

// The best key in the vectors first, first + step, and so on.
template <bool kMasked, class Key>
HIPSORT_DEVICE Word<Key> bestOfLane(AlignedRow<Key> row, KeyOrder<Key> order, RowMask mask,
                                    Key worstNumber, uint32_t first, uint32_t step) {
  constexpr unsigned kElements = Vector<Key>::kElements;
  const uint32_t last = row.lastVector();
  if (first > last || row.end == row.begin) return KeyOrder<Key>::kLast;

  // Reading past the end repeats the last vector, which is then in the same group.
  Vector<Key> vectors[kVectors];
#pragma unroll
  for (unsigned i = 0; i < kVectors; ++i) vectors[i] = row.load(lesser(first + i * step, last));
  uint32_t anyAllowed = kMasked ? 0 : 1;
  if constexpr (kMasked) {
#pragma unroll
    for (unsigned i = 0; i < kVectors; ++i) {
      const uint32_t allowed = mask.bitsFrom(lesser(first + i * step, last) * kElements);
      vectors[i] = withOnly(vectors[i], allowed, worstNumber);
      anyAllowed |= allowed & lowBits(kElements);
    }
  }
  if (anyAllowed == 0) return KeyOrder<Key>::kLast;
  Key extremes[4];
  findExtremes(vectors, extremes);
  Key best = KeyOrder<Key>::kLast;
#pragma unroll
  for (const Key bits : extremes) best = lesser(best, order.encode(bits));

  const bool crossesRowEdge = (first == 0 && row.begin > 0) ||
                              (first + (kVectors - 1) * step >= last && row.end % kElements != 0);
  const bool nanHidesBest =
      order.nanKey != 0 && (order.isNan(extremes[1]) || order.isNan(extremes[3]));
  if (!crossesRowEdge && !nanHidesBest) return best;

  best = KeyOrder<Key>::kLast;
#pragma unroll 1
  for (uint32_t number = first; number < first + kVectors * step && number <= last;
       number += step) {
    const Vector<Key> vector = row.load(number);
#pragma unroll
    for (unsigned i = 0; i < kElements; ++i) {
      const uint32_t position = number * kElements + i;
      if (position >= row.begin && position < row.end && mask.allows(position)) {
        best = lesser(best, order.encode(vector[i]));
      }
    }
  }
  return best;
}

// Without the bound, nvcc saves registers on 64-bit keys by holding back one of the loads.
template <class Key, bool kMasked>
__global__ void HIPSORT_LAUNCH_BOUNDS(kThreads, sizeof(Key) == 8 ? 6 : 0)
    groupBestKernel(Launch launch, GroupBest<Key> job, unsigned lanesLog2, uint32_t blocksPerRow) {
  vendor::awaitPreviousKernel();
  const unsigned lanes = 1U << lanesLog2;
  const unsigned lane = threadIdx.x & (lanes - 1);

  const size_t row = launch.block() / blocksPerRow;
  const auto block = static_cast<uint32_t>(launch.block() - row * blocksPerRow);
  const uint32_t group = (block * kThreads + threadIdx.x) >> lanesLog2;
  const uint32_t length = lengthOf(job.below.lengths, row, job.below.width);
  const auto below = AlignedRow<Key>::of(job.below.data + row * job.below.stride, length, length);
  // Lanes interleave their vectors, unless that would ask for under 64 bytes of a line at a time.
  const bool interleaved = lanes >= 4;
  const uint32_t first = group * lanes * kVectors + (interleaved ? lane : lane * kVectors);
  const RowMask allowed = kMasked ? RowMask(job.below.mask, row, below) : RowMask();
  Word<Key> best = bestOfLane<kMasked>(below, job.below.order, allowed, job.worstNumber, first,
                                       interleaved ? lanes : 1);
  for (unsigned mask = 1; mask < lanes; mask *= 2) best = lesser(best, shuffleXor(best, mask));
  if (lane == 0 && group < job.groups)
    job.best[row * job.bestStride + group] = static_cast<Key>(best);
}

}  // namespace

template <class Key>
void GroupBest<Key>::enqueue(Queue& queue) const {
  const unsigned lanes = groupKeys * sizeof(Key) / kGroupBytesPerLane;
  const uint32_t blocksPerRow = ceilDiv(groups, kThreads / lanes);
  const auto kernel =
      below.mask.words != nullptr ? groupBestKernel<Key, true> : groupBestKernel<Key, false>;
  queue.launchDependent(kernel, {rows * blocksPerRow, kThreads}, *this, std::countr_zero(lanes),
                        blocksPerRow);
}

template struct GroupBest<uint8_t>;
template struct GroupBest<uint16_t>;
template struct GroupBest<uint32_t>;
template struct GroupBest<uint64_t>;

}  // namespace hipsort::gpu
