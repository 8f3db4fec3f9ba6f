// Argsort of a long row of 64-bit keys that repeat thousands of values, as prices and times do.
//
// Such keys don't fit in a word with their index, and checking each tie against the whole keys
// would read all over memory. Within a bucket those reads stay in the cache, and the values are
// often few enough to count.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "cpu/ops/sort/buckets.h"
#include "cpu/ops/sort/counting_argsort.h"
#include "cpu/ops/sort/key_range.h"
#include "cpu/ops/sort/packed_argsort.h"

namespace hipsort::cpu {

class BucketArgsort {
 public:
  // A shorter row is in the cache already.
  static constexpr size_t kMinCount = size_t{1} << 20;

  static constexpr size_t scratchBytes(size_t count) {
    const size_t toSort =
        bucketScratch(count / Buckets::kLargestShare) + kMaxBucketsAtOnce * bucketScratch(1);
    return scratchFor<int64_t>(count) + std::max(Buckets::scratchBytes(count), toSort);
  }

  // False if the keys don't suit. The indices may have been written to even then.
  static bool run(Keys<uint64_t> keys, int32_t* indices, Workspace workspace) {
    if (keys.count < kMinCount) return false;
    const std::span<const int64_t> sample =
        sortedSample(keys, static_cast<size_t>(4 * std::sqrt(keys.count)), workspace);
    const auto grid = repeatsManyValues(sample) ? Buckets::gridFor(sample) : std::nullopt;
    if (!grid) return false;

    auto* ordinals = workspace.take<int64_t>(keys.count);
    Buckets dealer(keys, *grid, workspace);
    std::span<const Chunk> buckets = dealer.deal(ordinals, indices);
    if (buckets.empty()) return false;

    // A bucket that is too long for one thread's share of the scratch gets all of it.
    const size_t longest = keys.count / Buckets::kLargestShare;
    const size_t threads =
        threadsFor(longest, kSortedKeysPerThread, std::min(workspace.threads, kMaxBucketsAtOnce));
    for (; !buckets.empty() && buckets[0].count > longest / threads; buckets = buckets.subspan(1)) {
      sortBucket(buckets[0], ordinals, indices, workspace);
    }
    parallelFor(buckets.size(), threads, [&](size_t number, size_t worker) {
      sortBucket(buckets[number], ordinals, indices,
                 {1, workspace.scratch + worker * bucketScratch(longest / threads)});
    });
    return true;
  }

 private:
  // With more, a thread's share would be too small for the usual bucket.
  static constexpr size_t kMaxBucketsAtOnce = 32;

  static constexpr size_t bucketScratch(size_t count) {
    return scratchFor<int32_t>(count) + packedArgsortScratch(count);
  }

  // Where the row has each value m times, about 8 (m - 1) values repeat in a sample of this size.
  static bool repeatsManyValues(std::span<const int64_t> sample) {
    size_t repeated = 0;
    for (size_t i = 2; i < sample.size(); ++i) {
      repeated += sample[i] == sample[i - 1] && sample[i] != sample[i - 2] ? 1 : 0;
    }
    return repeated >= 24;
  }

  // The workspace is enough for kSortedKeysPerThread keys at least, and so for a dictionary.
  static void sortBucket(Chunk bucket, const int64_t* ordinals, int32_t* indices,
                         Workspace workspace) {
    constexpr size_t kWorthCounting = 8192;
    if (bucket.count == 0) return;
    const Keys<uint64_t> keys = ordinalsAsKeys(ordinals + bucket.first, bucket.count);
    auto* ranks = workspace.take<int32_t>(bucket.count);
    if (bucket.count < kWorthCounting ||
        !argsortFewValues(keys, Dictionary<int64_t>::kMostValues, {ranks}, workspace))
      argsortPacked(keys, extentOfRow(keys, workspace.threads), ranks, workspace);

    int32_t* positions = indices + bucket.first;
    std::transform(ranks, ranks + bucket.count, ranks, [&](int32_t at) { return positions[at]; });
    std::copy_n(ranks, bucket.count, positions);
  }
};

}  // namespace hipsort::cpu
