#include "out_of_core/merge_topk.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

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

// For each part, the least start among the others that isn't below its own.
std::vector<uint64_t> nextStartsOf(const std::vector<TopkPart>& parts) {
  std::vector<size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t part) { return parts[part].start; });
  std::vector<uint64_t> next(parts.size(), std::numeric_limits<uint64_t>::max());
  for (size_t i = 1; i < order.size(); ++i) next[order[i - 1]] = parts[order[i]].start;
  return next;
}

// Holds only a few parts at a time, as far more would miss the cache.
template <class Key>
class RowMerger {
 public:
  RowMerger(const TopkMerge& merge, size_t width, size_t widest)
      : merge_(merge),
        order_(KeyOrder<Key>::of(merge.dtype, merge.order, Zeros::Equal)),
        width_(width),
        nextStarts_(nextStartsOf(merge.parts)),
        candidates_(std::min(width, std::max(kLeastCandidates, 2 * merge.k + widest))),
        spare_(candidates_.size()),
        areApart_(width > kLeastCandidates && merge.parts.size() * widest <= 2 * width),
        seen_(areApart_ ? widest : width) {}

  void merge(size_t row) {
    if (!readParts(row)) {
      areApart_ = false;
      seen_ = PositionSet(width_);
      readParts(row);
    }
    const Candidate* best = candidates_.data();
    for (size_t i = 0, at = row * merge_.k; i < merge_.k; ++i, ++at) {
      static_cast<Key*>(merge_.values)[at] = static_cast<Key>(best[i].bits);
      merge_.indices[at] = best[i].position;
    }
  }

 private:
  static constexpr size_t kLeastCandidates = 1 << 14;

  // Puts the row's best k first, in order. Gives up if the parts turn out not to be apart.
  bool readParts(size_t row) {
    ends_.clear();
    const Candidate* last = nullptr;
    for (size_t part = 0, slot = 0, end = 0; part < merge_.parts.size(); ++part) {
      const size_t width = merge_.parts[part].width;
      if (end + width > candidates_.size()) {
        end = keepBest();
        if (end > 0 && end == merge_.k) last = &candidates_[end - 1];
      }
      if (areApart_ || part == 0) seen_.clear();
      const std::span list(candidates_.data() + end, width);
      if (readPart(part, row, slot, list) >= nextStarts_[part] && areApart_) return false;
      const auto best = list.first(std::min(width, merge_.k));
      end += last ? std::lower_bound(best.begin(), best.end(), *last) - best.begin() : best.size();
      ends_.push_back(end);
      slot += width;
    }
    keepBest();
    return true;
  }

  // Merges the lists into one of at most k, and gives its length.
  size_t keepBest() {
    const size_t length = std::min(ends_.back(), merge_.k);
    if (mergeLists(candidates_.data(), spare_.data(), ends_) == spare_.data())
      candidates_.swap(spare_);
    ends_.assign(1, length);
    return length;
  }

  // Puts the part's candidates in order, and gives their greatest position.
  uint64_t readPart(size_t number, size_t row, size_t slot, std::span<Candidate> list) {
    const TopkPart& part = merge_.parts[number];
    const Key* values = static_cast<const Key*>(part.values) + row * part.width;
    uint64_t greatest = 0;
    readIndices(part, row, list.data());
    for (size_t i = 0; i < list.size(); ++i) {
      const bool isFiller = list[i].position == -1;
      const uint64_t position = isFiller ? slot + i : checkedPosition(number, list[i].position);
      if (!isFiller) greatest = std::max(greatest, position);
      const __uint128_t key = __uint128_t{isFiller} << 64 | order_.encode(values[i]);
      list[i] = {key << kPositionBits | position, values[i],
                 isFiller ? -1 : static_cast<double>(static_cast<int64_t>(position))};
    }
    if (!std::is_sorted(list.begin(), list.end())) std::sort(list.begin(), list.end());
    return greatest;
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
  size_t width_;
  std::vector<uint64_t> nextStarts_;
  std::vector<Candidate> candidates_;
  std::vector<Candidate> spare_;
  std::vector<size_t> ends_;
  // Whether `seen_` is for one part at a time. That is enough while each stays below the next one's
  // start, and pays if they are long and even, as it is cleared for each.
  bool areApart_;
  PositionSet seen_;
};

}  // namespace

void mergeTopk(const TopkMerge& merge) {
  constexpr size_t kCandidatesPerTask = 1 << 15;
  size_t width = 0;
  size_t widest = 0;
  for (const TopkPart& part : merge.parts) {
    width += part.width;
    widest = std::max(widest, part.width);
  }
  if (width == 0) return;
  const size_t tasks =
      std::min({merge.rows, merge.rows * width / kCandidatesPerTask + 1, 4 * threadCount()});
  parallelForOrThrow(tasks, threadCount(), [&](size_t task, size_t /*worker*/) {
    withUnsigned(bytesOf(merge.dtype), [&](auto key) {
      RowMerger<decltype(key)> merger(merge, width, widest);
      const size_t end = merge.rows * (task + 1) / tasks;
      for (size_t row = merge.rows * task / tasks; row < end; ++row) merger.merge(row);
    });
  });
}

}  // namespace hipsort
