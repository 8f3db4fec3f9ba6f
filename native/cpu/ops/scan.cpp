// Running sums. Threads that share a segment first sum its blocks, to learn where each starts.
#include <span>
#include <utility>

#include "cpu/ops/blocked_sum.h"
#include "ops/scan.h"

namespace hipsort::cpu {
namespace {

template <class Terms>
struct Scanner {
  using Sum = typename Terms::Sum;
  using Total = typename Terms::Total;
  using Input = MaskedKeys<typename Terms::Bits>;

  Addends<Terms> addends;
  Total* sums;
  bool exclusive;
  ErrorWord* overflow;
  Terms terms = addends.terms;
  Input input{addends.data, addends.valid, 0};

  // Writes the running sums of `from` after `sum`, and gives the last.
  [[gnu::always_inline]] Sum scanPiece(std::span<const typename Terms::Bits> from, Total* to,
                                       Sum sum) const {
    if constexpr (std::is_floating_point_v<Sum>) {
      return scanFloats(from, to, sum);
    } else if constexpr (sizeof(typename Terms::Bits) == 8) {
      return terms.sign != 0 ? scanChecked<int64_t>(from, to, sum)
                             : scanChecked<uint64_t>(from, to, sum);
    } else {
      const Terms own = terms;
#pragma GCC unroll 4
      for (const auto bits : from) *to++ = sum += own(bits);
      return sum;
    }
  }

  template <class Integer>
  [[gnu::always_inline]] Sum scanChecked(std::span<const uint64_t> from, Total* to,
                                         Integer sum) const {
#pragma GCC unroll 4
    for (const uint64_t bits : from) {
      if (__builtin_add_overflow(sum, static_cast<Integer>(bits), &sum)) [[unlikely]] {
        reportError(overflow, errorWordOf(0));
      }
      *to++ = sum;
    }
    return sum;
  }

  [[gnu::always_inline]] Sum scanFloats(std::span<const typename Terms::Bits> from, Total* to,
                                        Sum sum) const {
    size_t i = 0;
    // Four terms add up among themselves, so that only one addition in four waits for the last.
    for (; i + 4 <= from.size(); i += 4) {
      const Sum one = terms(from[i]);
      const Sum two = one + terms(from[i + 1]);
      const Sum three = two + terms(from[i + 2]);
      const Sum four = three + terms(from[i + 3]);
      to[i] = static_cast<Total>(sum + one);
      to[i + 1] = static_cast<Total>(sum + two);
      to[i + 2] = static_cast<Total>(sum + three);
      to[i + 3] = static_cast<Total>(sum += four);
    }
    for (; i < from.size(); ++i) to[i] = static_cast<Total>(sum += terms(from[i]));
    return sum;
  }

  // Apart from the loop that fills in nulls, whose calls would keep `sum` out of its register.
  [[gnu::noinline]] Sum scanFilled(std::span<const typename Terms::Bits> from, Total* to,
                                   Sum sum) const {
    size_t done = 0;
    if constexpr (std::is_integral_v<Sum>) {
      bool overflowed = false;
      done = sumLoops<Terms>().scanVectors({terms, from.data(), from.size(), nullptr}, sum, to,
                                           overflowed);
      if (overflowed) reportError(overflow, errorWordOf(0));
    }
    return scanPiece(from.subspan(done), to + done, sum);
  }

  Sum scanRange(size_t first, size_t end, Total* to, Sum sum) const {
    input.forEachPiece(first, end, [&](auto piece) {
      sum = scanFilled(piece, to, sum);
      to += piece.size();
    });
    return sum;
  }

  void scanBlock(Chunk block, Chunk segment, Sum sum) const {
    Total* to = sums + block.first;
    if (exclusive) *to++ = static_cast<Total>(sum);
    const size_t end = block.end() - (exclusive ? 1 : 0);
    sum = scanRange(block.first, end, to, sum);
    if (!exclusive || block.end() == segment.end()) return;
    // The next block starts with this sum, and can't tell whether it fits.
    Total unused;
    scanRange(end, end + 1, &unused, sum);
  }

  void scanAlone(Chunk segment) const {
    // Integers add up to the same in any order, and so need no blocks.
    if (std::is_integral_v<Sum>) return scanBlock(segment, segment, 0);
    Sum before = 0;
    for (size_t number = 0; number < blocksIn(segment.count); ++number) {
      const Chunk block = blockOf(segment, number);
      scanBlock(block, segment, before);
      if (block.end() < segment.end()) before += sumOf(addends, block);
    }
  }

  // A longer segment of integers is quicker in vectors.
  static constexpr size_t kLongestShared = std::is_integral_v<Sum> ? 64 : Input::kPiece / 4;

  // Short segments that follow each other share one piece of the input.
  template <class ForEachSegment>
  void scanBatch(const ForEachSegment& forEachSegment) const {
    typename Input::Buffer buffer;
    const typename Terms::Bits* piece = nullptr;
    Chunk held{};
    forEachSegment([&](Chunk segment) {
      if (segment.count > kLongestShared) return scanAlone(segment);
      if (segment.count == 0) return;
      if (segment.end() > held.end()) {
        held = {0, segment.first, std::min(Input::kPiece, addends.length - segment.first)};
        piece = input.read(held.first, held.count, buffer);
      }
      Total* to = sums + segment.first;
      if (exclusive) *to++ = 0;
      scanPiece({piece + (segment.first - held.first), segment.count - (exclusive ? 1 : 0)}, to, 0);
    });
  }

  void scanTogether(Chunk segment, size_t threads, Sum* starts) const {
    forEachBlock(segment, threads,
                 [&](Chunk block) { starts[block.number] = sumOf(addends, block); });
    Sum before = 0;
    for (Sum& start : std::span(starts, blocksIn(segment.count))) {
      before += std::exchange(start, before);
    }
    forEachBlock(segment, threads,
                 [&](Chunk block) { scanBlock(block, segment, starts[block.number]); });
  }
};

template <class Terms>
Task scanTask(const Scan& op, Terms terms) {
  using Sum = typename Terms::Sum;
  using Total = typename Terms::Total;
  const Scanner<Terms> scanner{Addends<Terms>::of(terms, op.input, op.valid),
                               static_cast<Total*>(op.sums), op.exclusive, op.overflow};
  const SegmentSchedule schedule = streamSchedule(op.input);
  const auto run = [=](const Segments& segments, std::byte* scratch) {
    forEachOutside(segments, [&](size_t first, size_t end) {
      Total* to = scanner.sums + first;
      scanner.input.forEachPiece(first, end, [&](auto piece) {
        to = std::transform(piece.begin(), piece.end(), to, terms);
      });
    });
    schedule.runBatches(
        segments,
        [&](const auto& forEachShort, size_t /*worker*/) { scanner.scanBatch(forEachShort); },
        [&](Chunk segment) {
          scanner.scanTogether(segment, schedule.threads, reinterpret_cast<Sum*>(scratch));
        });
  };
  return segmentedTask(op.input, scratchFor<Sum>(blocksIn(op.input.longest)), run);
}

}  // namespace

Task prepare(const Scan& op) {
  return withSumTerms(op.input.dtype, [&](auto terms) { return scanTask(op, terms); });
}

}  // namespace hipsort::cpu
