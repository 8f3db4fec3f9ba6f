// Top-k under a mask. The elements that count are copied into a buffer, which an ordinary top-k
// cuts back to its best whenever it fills. Those come before all later ones, so ties still go to
// the lower index.
#include <bit>

#include "cpu/ops/segments.h"
#include "cpu/ops/topk/topk.h"

namespace hipsort::cpu {

template <class Key>
class MaskedSelect {
 public:
  static size_t capacityFor(const RaggedTopK& op) {
    return std::min(std::min(op.input.longest, op.filter.width), 4 * op.k + (size_t{32} << 10)) +
           32;
  }

  static size_t scratchBytes(const RaggedTopK& op) {
    const size_t capacity = capacityFor(op);
    const TopK widest{{nullptr, op.input.dtype, 1, capacity, capacity},
                      std::min(op.k, capacity),
                      op.order,
                      true,
                      nullptr,
                      nullptr};
    return scratchFor<Key>(capacity) + scratchFor<int32_t>(capacity) +
           planUpTo(widest).scratchBytes;
  }

  MaskedSelect(const RaggedTopK& op, size_t segment, Workspace workspace)
      : op_(op),
        capacity_(capacityFor(op)),
        keys_(workspace.take<Key>(capacity_)),
        indices_(workspace.take<int32_t>(capacity_)),
        scratch_(workspace.scratch),
        bestKeys_(static_cast<Key*>(op.values) + segment * op.k),
        bestIndices_(op.indices + segment * op.k) {}

  // Selects among the indices [first, end), which count both in `data` and in `mask`.
  void select(const Key* data, const uint32_t* mask, size_t first, size_t end) {
    for (size_t start = first / 32 * 32; start < end; start += 32) {
      uint32_t bits = mask[start / 32];
      if (start < first) bits &= ~0U << (first - start);
      if (end - start < 32) bits &= (1U << (end - start)) - 1;
      if (count_ + 32 > capacity_) {
        writeBest();
        std::copy_n(bestKeys_, count_, keys_);
        std::copy_n(bestIndices_, count_, indices_);
      }
      size_t count = count_;
      for (; bits != 0; bits &= bits - 1) {
        const size_t index = start + std::countr_zero(bits);
        keys_[count] = data[index];
        indices_[count++] = static_cast<int32_t>(index);
      }
      count_ = count;
    }
    writeBest();
    std::fill(bestKeys_ + count_, bestKeys_ + op_.k, static_cast<Key>(op_.asSort().filler));
    std::fill(bestIndices_ + count_, bestIndices_ + op_.k, -1);
  }

 private:
  void writeBest() {
    if (count_ == 0) return;
    const Rows buffer{keys_, op_.input.dtype, 1, count_, count_};
    count_ = std::min(op_.k, count_);
    run(TopK{buffer, count_, op_.order, true, bestKeys_, bestIndices_}, kAlone, scratch_);
    // The output is the caller's, which another thread could change.
    for (size_t i = 0; i < count_; ++i)
      bestIndices_[i] = indices_[std::min<size_t>(bestIndices_[i], buffer.width - 1)];
  }

  const RaggedTopK& op_;
  size_t capacity_;
  Key* keys_;
  int32_t* indices_;
  std::byte* scratch_;
  Key* bestKeys_;
  int32_t* bestIndices_;
  size_t count_ = 0;
};

Task prepareMasked(const RaggedTopK& op) {
  return withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
    const size_t threads =
        std::min(SegmentSchedule::of(op.input, kSortedKeysPerThread).threads, op.input.count);
    const size_t bytes = MaskedSelect<Key>::scratchBytes(op);
    return segmentedTask(
        op.input, threads * bytes, [=](const Segments& segments, std::byte* scratch) {
          const auto* data = static_cast<const Key*>(segments.data);
          const Filter& filter = op.filter;
          const auto selectOne = [&](Chunk segment, size_t worker) {
            MaskedSelect<Key> best(op, segment.number, {1, scratch + worker * bytes});
            if (segments.offsets != nullptr)
              return best.select(data, filter.mask.words, segment.first, segment.end());
            const size_t length =
                filter.lengths == nullptr
                    ? filter.width
                    : checkedLength(filter.lengths + segment.number, filter.width, segments.error);
            best.select(data + segment.first,
                        filter.mask.words + segment.number * filter.mask.stride, 0, length);
          };
          SegmentSchedule{threads, segments.longest}.run(segments, selectOne,
                                                         [](Chunk /*none*/) {});
        });
  });
}

}  // namespace hipsort::cpu
