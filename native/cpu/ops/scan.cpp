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
  const typename Terms::Bits* input;
  Total* sums;
  bool exclusive;

  void scanBlock(Chunk block, Sum sum) const {
    const auto* from = input + block.first;
    Total* to = sums + block.first;
    size_t count = block.count;
    if (exclusive) {
      *to++ = static_cast<Total>(sum);
      --count;
    }
    size_t i = 0;
    // Four terms add up among themselves, so that only one addition in four waits for the last.
    for (; i + 4 <= count; i += 4) {
      const Sum one = terms(from[i]);
      const Sum two = one + terms(from[i + 1]);
      const Sum three = two + terms(from[i + 2]);
      const Sum four = three + terms(from[i + 3]);
      to[i] = static_cast<Total>(sum + one);
      to[i + 1] = static_cast<Total>(sum + two);
      to[i + 2] = static_cast<Total>(sum + three);
      to[i + 3] = static_cast<Total>(sum += four);
    }
    for (; i < count; ++i) to[i] = static_cast<Total>(sum += terms(from[i]));
  }

  void scanAlone(Chunk segment) const {
    Sum before = 0;
    for (size_t number = 0; number < blocksIn(segment.count); ++number) {
      const Chunk block = blockOf(segment, number);
      scanBlock(block, before);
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
    forEachBlock(segment, threads, [&](Chunk block) { scanBlock(block, starts[block.number]); });
  }
};

template <class Terms>
Task scanTask(const Scan& op, Terms terms) {
  using Sum = typename Terms::Sum;
  using Total = typename Terms::Total;
  const Scanner<Terms> scanner{terms, static_cast<const typename Terms::Bits*>(op.input.data),
                               static_cast<Total*>(op.sums), op.exclusive};
  const SegmentSchedule schedule = streamSchedule(op.input);
  const auto run = [=](const Segments& segments, std::byte* scratch) {
    preferHugePages(scanner.sums, segments.length * sizeof(Total));
    forEachOutside(segments, [&](size_t first, size_t end) {
      std::transform(scanner.input + first, scanner.input + end, scanner.sums + first, terms);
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
