// An input made to put the least keys under every sample, so that the quicksort has to give up on
// samples and halve its bounds.
#include <algorithm>
#include <numeric>
#include <vector>

#include "common/thread_pool.h"
#include "cpu/simd/dispatch.h"
#include "harness.h"

namespace hipsort::test {
namespace {

// Replays the partitions. A key stays large until a sample lands on it, and then becomes the next
// small number, which agrees with every comparison so far.
std::vector<int32_t> keysThatDefeatSamples(size_t count, int rounds) {
  constexpr size_t kSamples = 32;
  constexpr int32_t kLarge = 1 << 30;
  std::vector<int32_t> keys(count);
  std::iota(keys.begin(), keys.end(), kLarge);
  std::vector<int32_t> replay = keys;
  std::span<int32_t> rest = replay;
  int32_t nextSmall = 0;
  for (int round = 0; round < rounds; ++round) {
    std::vector<int32_t> sample;
    for (size_t i = 0; i < kSamples; ++i) {
      int32_t& key = rest[cpu::samplePosition(i, rest.size())];
      if (key >= kLarge) key = keys[key - kLarge] = nextSmall++;
      sample.push_back(key);
    }
    std::ranges::sort(sample);
    rest = rest.subspan(
        cpu::ordinalLoops<int32_t>().partition(rest.data(), rest.size(), sample[kSamples / 2]));
  }
  return keys;
}

}  // namespace

void testBadPivots() {
  const std::vector<int32_t> keys = keysThatDefeatSamples(100000, 100);
  std::vector<int32_t> expected = keys;
  std::ranges::sort(expected);
  const Guarded<int32_t> sorted(keys.size());
  setThreadCount(1);
  execute(Sort{{keys.data(), DType::Int32, 1, keys.size(), keys.size()}, {}, sorted.data()});
  check(std::ranges::equal(sorted, expected), "sort is wrong once its pivots are bad");
}

}  // namespace hipsort::test
