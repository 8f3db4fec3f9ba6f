// Another thread may write to a SharedArrayBuffer during a call. The answer is then unspecified,
// but the call must end, stay within its guarded memory, and give indices inside the row.
#include <algorithm>
#include <atomic>
#include <random>
#include <thread>

#include "common/thread_pool.h"
#include "harness.h"
#include "patterns.h"

namespace hipsort::test {
namespace {

template <class Key>
void testWhileScribbling(DType dtype, Pattern pattern, size_t width) {
  std::mt19937_64 random(2);
  const Guarded<Key> original(width);
  fillWith<Key>(pattern, dtype, {}, original, random);
  const Guarded<Key> keys(width);
  const Guarded<Key> values(width);
  const Guarded<int32_t> indices(width);
  const Rows rows = {keys.data(), dtype, 1, width, width};
  const auto inRow = [&](int32_t index) { return static_cast<size_t>(index) < width; };

  // Junk comes and goes, so that what one pass saw is gone by the next.
  const std::jthread scribbler([&](const std::stop_token& stop) {
    for (std::mt19937_64 junk(3); !stop.stop_requested();) {
      const size_t first = junk() % width;
      for (const bool restore : {false, true}) {
        for (size_t i = first; i < width; i += width / 8) {
          const Key bits = restore ? original[i] : static_cast<Key>(junk());
          std::atomic_ref(keys[i]).store(bits, std::memory_order_relaxed);
        }
      }
    }
  });

  for (const size_t threads : {1, 3}) {
    setThreadCount(threads);
    std::ranges::copy(original, keys.begin());
    execute(TopK{rows, 50, {}, true, values.data(), indices.data()});
    check(std::ranges::all_of(indices.first(50), inRow), "top-k of changing keys left the row");

    execute(ArgSort{rows, {}, indices.data()});
    std::vector<bool> seen(width);
    for (const int32_t index : indices) {
      check(inRow(index) && !seen[index], "argsort of changing keys is not a permutation");
      seen[index] = true;
    }
    const Guarded<uint32_t> heads(maskWords(width));
    execute(FindRuns{rows, {}, heads.data(), values.data()});
    execute(Sort{rows, {}, values.data()});
    execute(Sort{rows, {}, keys.data()});
  }
}

}  // namespace

void testChangingInput() {
  for (const Pattern pattern :
       {Pattern::RandomBits, Pattern::FewValues, Pattern::NarrowRange, Pattern::SortedRuns}) {
    for (const size_t width : {5000, 200000}) {
      testWhileScribbling<uint16_t>(DType::Float16, pattern, width);
      testWhileScribbling<uint32_t>(DType::Float32, pattern, width);
      testWhileScribbling<uint64_t>(DType::Int64, pattern, width);
    }
  }
  testWhileScribbling<uint64_t>(DType::Int64, Pattern::ManyTies, 1100000);  // Takes buckets.
}

}  // namespace hipsort::test
