// Running sums. Threads that share a segment first sum its blocks, to learn where each starts.
#include <span>
#include <utility>

#include "common/host_memory.h"
#include "cpu/ops/blocked_sum.h"
#include "ops/scan.h"

namespace hipsort::cpu {
namespace {

template <class Terms>
struct Scanner {
  using Sum = typename Terms::Sum;
  using Total = typename Terms::Total;

  Terms terms;
  MaskedKeys<typename Terms::Bits> input;
  Total* sums;
  bool exclusive;
  ErrorWord* overflow;

  // Writes the running sums of `from` after `sum`, and gives the last.
  Sum scanPiece(std::span<const typename Terms::Bits> from, Total* to, Sum sum) const {
    bool wrapped = false;
    const auto advance = [&](Sum next) {
      wrapped |= overflowed(terms, sum, next);
      return static_cast<Total>(sum = next);
    };
    size_t i = 0;
    // Four terms add up among themselves, so that only one addition in four waits for the last.
    for (; i + 4 <= from.size(); i += 4) {
      const Sum before = sum;
      const Sum one = terms(from[i]);
      const Sum two = one + terms(from[i + 1]);
      const Sum three = two + terms(from[i + 2]);
      const Sum four = three + terms(from[i + 3]);
      to[i] = advance(before + one);
      to[i + 1] = advance(before + two);
      to[i + 2] = advance(before + three);
      to[i + 3] = advance(before + four);
    }
    for (; i < from.size(); ++i) to[i] = advance(sum + terms(from[i]));
    if (wrapped) reportError(overflow, errorWordOf(0));
    return sum;
  }

  void scanBlock(Chunk block, Chunk segment, Sum sum) const {
    Total* to = sums + block.first;
    if (exclusive) *to++ = static_cast<Total>(sum);
    const size_t end = block.end() - (exclusive ? 1 : 0);
    input.forEachPiece(block.first, end, [&](auto piece) {
      sum = scanPiece(piece, to, sum);
      to += piece.size();
    });
    if (!exclusive || block.end() == segment.end()) return;
    // The next block starts with this sum, and can't tell whether it fits.
    Total unused;
    input.forEachPiece(end, end + 1, [&](auto piece) { scanPiece(piece, &unused, sum); });
  }

  void scanAlone(Chunk segment) const {
    Sum before = 0;
    for (size_t number = 0; number < blocksIn(segment.count); ++number) {
      const Chunk block = blockOf(segment, number);
      scanBlock(block, segment, before);
      if (block.end() < segment.end()) before += sumOf(terms, input, block);
    }
  }

  void scanTogether(Chunk segment, size_t threads, Sum* starts) const {
    forEachBlock(segment, threads,
                 [&](Chunk block) { starts[block.number] = sumOf(terms, input, block); });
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
  const Scanner<Terms> scanner{
      terms, {op.input.data, op.valid, 0}, static_cast<Total*>(op.sums), op.exclusive, op.overflow};
  const SegmentSchedule schedule = streamSchedule(op.input);
  const auto run = [=](const Segments& segments, std::byte* scratch) {
    preferHugePages(scanner.sums, segments.length * sizeof(Total));
    forEachOutside(segments, [&](size_t first, size_t end) {
      Total* to = scanner.sums + first;
      scanner.input.forEachPiece(first, end, [&](auto piece) {
        to = std::transform(piece.begin(), piece.end(), to, terms);
      });
    });
    schedule.run(
        segments, [&](Chunk segment, size_t /*worker*/) { scanner.scanAlone(segment); },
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
