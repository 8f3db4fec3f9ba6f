#include "out_of_core/merge_topk.h"

#include <algorithm>
#include <bit>

#include "common/error.h"
#include "common/thread_pool.h"
#include "ops/call_site.h"
#include "out_of_core/merge_lists.h"

namespace hipsort {
namespace {

constexpr int kPositionBits = 53;
constexpr int64_t kLastPosition = (int64_t{1} << kPositionBits) - 1;

struct Candidate {
  // From the top: whether it is a filler, its key, and its position. Fillers have their slot there.
  __uint128_t rank;
  uint64_t bits;
  double position;

  bool operator<(const Candidate& other) const { return rank < other.rank; }
};

// Finds a position that occurs twice in a row, by linear probing.
class PositionSet {
 public:
  explicit PositionSet(size_t most) : slots_(std::bit_ceil(4 * most + 2)) {}

  void clear() { std::ranges::fill(slots_, 0); }

  bool insert(uint64_t position) {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const size_t mask = slots_.size() - 1;
    size_t at = position * kGoldenRatio >> std::countl_zero(mask);
    for (; slots_[at] != 0; at = (at + 1) & mask) {
      if (slots_[at] == position + 1) return false;
    }
    slots_[at] = position + 1;
    return true;
  }

 private:
  std::vector<uint64_t> slots_;
};

void readIndices(const TopkPart& part, size_t row, Candidate* to) {
  const auto read = [&]<class Index>(Index) {
    const Index* from = static_cast<const Index*>(part.indices) + row * part.width;
    for (size_t i = 0; i < part.width; ++i) to[i].position = static_cast<double>(from[i]);
  };
  if (part.indexType == DType::Float64) return read(double{});
  if (part.indexType == DType::Float32) return read(float{});
  withUnsigned(bytesOf(part.indexType), [&]<class Bits>(Bits bits) {
    if (infoOf(part.indexType).kind == NumberKind::Signed) return read(std::make_signed_t<Bits>{});
    read(bits);
  });
}

template <class Key>
class RowMerger {
 public:
  RowMerger(const TopkMerge& merge, size_t width)
      : merge_(merge),
        order_(KeyOrder<Key>::of(merge.dtype, merge.order, Zeros::Equal)),
        candidates_(width),
        spare_(width),
        ends_(merge.parts.size()),
        seen_(width) {}

  void merge(size_t row) {
    seen_.clear();
    for (size_t part = 0, first = 0; part < ends_.size(); ++part) {
      first = ends_[part] = readPart(part, row, first);
    }
    const Candidate* best = mergeLists(candidates_.data(), spare_.data(), ends_);
    for (size_t i = 0, at = row * merge_.k; i < merge_.k; ++i, ++at) {
      static_cast<Key*>(merge_.values)[at] = static_cast<Key>(best[i].bits);
      merge_.indices[at] = best[i].position;
    }
  }

 private:
  // Puts the part's best k in order from `first` on, and gives their end.
  size_t readPart(size_t number, size_t row, size_t first) {
    const TopkPart& part = merge_.parts[number];
    const Key* values = static_cast<const Key*>(part.values) + row * part.width;
    const std::span list(candidates_.data() + first, part.width);
    readIndices(part, row, list.data());
    for (size_t i = 0; i < list.size(); ++i) {
      const bool isFiller = list[i].position == -1;
      const uint64_t position = isFiller ? first + i : checkedPosition(number, list[i].position);
      const __uint128_t key = __uint128_t{isFiller} << 64 | order_.encode(values[i]);
      list[i] = {key << kPositionBits | position, values[i],
                 isFiller ? -1 : static_cast<double>(static_cast<int64_t>(position))};
    }
    if (!std::is_sorted(list.begin(), list.end())) std::sort(list.begin(), list.end());
    return first + std::min(part.width, merge_.k);
  }

  uint64_t checkedPosition(size_t number, double index) {
    const uint64_t start = merge_.parts[number].start;
    const int64_t most = kLastPosition - static_cast<int64_t>(start);
    const int64_t whole =
        index >= 0 && index <= static_cast<double>(most) ? static_cast<int64_t>(index) : 0;
    if (static_cast<double>(whole) != index) [[unlikely]] {
      checkedCount(concat("each of parts[", number, "].indices but −1"), index, most,
                   "safe to add to start");
    }
    if (!seen_.insert(start + whole)) [[unlikely]] {
      fail(ErrorCode::InvalidArgValue, "parts hold position ", start + whole,
           " twice; give each part once, with the start of its own stretch");
    }
    return start + whole;
  }

  const TopkMerge& merge_;
  KeyOrder<Key> order_;
  std::vector<Candidate> candidates_;
  std::vector<Candidate> spare_;
  std::vector<size_t> ends_;
  PositionSet seen_;
};

}  // namespace

void mergeTopk(const TopkMerge& merge) {
  constexpr size_t kCandidatesPerTask = 1 << 15;
  size_t width = 0;
  for (const TopkPart& part : merge.parts) width += part.width;
  if (width == 0) return;
  const size_t tasks =
      std::min({merge.rows, merge.rows * width / kCandidatesPerTask + 1, 4 * threadCount()});
  parallelForOrThrow(tasks, threadCount(), [&](size_t task, size_t /*worker*/) {
    withUnsigned(bytesOf(merge.dtype), [&](auto key) {
      RowMerger<decltype(key)> merger(merge, width);
      const size_t end = merge.rows * (task + 1) / tasks;
      for (size_t row = merge.rows * task / tasks; row < end; ++row) merger.merge(row);
    });
  });
}

}  // namespace hipsort
