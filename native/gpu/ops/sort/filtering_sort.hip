// A sample sort in one launch, for jobs so small that launches take most of their time. All of a
// row's blocks draw the same sample. Each then reads the whole row, and keeps only its own bucket.
#include "gpu/block/block_sort.h"
#include "gpu/block/prefetch.h"
#include "gpu/ops/sort/algorithms.h"
#include "gpu/ops/sort/buckets.h"
#include "gpu/ops/sort/large_bucket.h"

namespace hipsort::gpu {
namespace {

// The block's view of one bucket. The whole block calls each member, in order.
template <class Key>
class BucketFilter {
  using T = Item<Key>;

 public:
  struct Shared {
    T low;
    T high;  // The next bucket's `low`.
    uint32_t collected;
  };

  HIPSORT_DEVICE BucketFilter(Shared& shared, const ItemReader<Key>& reader, uint32_t row)
      : shared_(shared), reader_(reader), row_(row) {}

  // A few lanes rank each item of the sample, by counting the lesser ones.
  HIPSORT_DEVICE void findSplitters(const BucketLevelPlan& plan, uint32_t bucket, uint32_t seed) {
    const uint32_t samples = plan.mostBuckets * plan.samplesPerBucket;
    if (threadIdx.x == 0) shared_ = {T::of(0, 0), T::last(), 0};
    if (threadIdx.x < samples) {
      const uint32_t column = SamplePlaces(reader_.width, samples, seed).of(threadIdx.x);
      T own[1];
      reader_.readInside(own, row_, [&](unsigned) { return column; });
      slots()[threadIdx.x] = own[0];
    }
    __syncthreads();
    const uint32_t sample = threadIdx.x / kLanesPerSample;
    const T item = slots()[lesser(sample, samples - 1)];
    const uint32_t share = ceilDiv(samples, kLanesPerSample) | 1;  // Odd, to spread over the banks.
    const uint32_t first = lesser(threadIdx.x % kLanesPerSample * share, samples);
    uint32_t rank =
        sample < samples ? countBefore(item, slots() + first, lesser(share, samples - first)) : 0;
    for (unsigned mask = 1; mask < kLanesPerSample; mask *= 2) rank += shuffleXor(rank, mask);
    if (rank > 0 && threadIdx.x % kLanesPerSample == 0) {
      if (rank == bucket * plan.samplesPerBucket) shared_.low = item;
      if (rank == (bucket + 1) * plan.samplesPerBucket) shared_.high = item;
    }
    __syncthreads();
  }

  // Sets `firstRank` and `size`, and reads the bucket if it fits.
  template <unsigned kPer>
  HIPSORT_DEVICE void collect(T (&items)[kPer], BlockScan& blockScan) {
    const uint32_t capacity = blockDim.x * kPer;
    const uint32_t before = forEachItem([&](T item) {
      const uint32_t slot = atomicAdd(&shared_.collected, 1U);
      if (slot < capacity) slots()[slot] = item;
    });
    firstRank = blockScan.scan(before).total;
    size = shared_.collected;
    const uint32_t count = lesser(size, capacity);
#pragma unroll
    for (unsigned i = 0; i < kPer; ++i) {
      const uint32_t slot = threadIdx.x * kPer + i;
      items[i] = pick(slot < count, slots()[slot], T::last());
    }
    __syncthreads();
  }

  // Calls use(item) in one thread for each item. It gives how many the thread met of earlier
  // buckets.
  template <class Use>
  HIPSORT_DEVICE uint32_t forEachItem(const Use& use) const {
    constexpr unsigned kInFlight = 5;
    const T low = shared_.low;
    const T high = shared_.high;
    uint32_t before = 0;
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < reader_.width; first += kInFlight * blockDim.x) {
      T items[kInFlight];
      reader_.read(items, row_, reader_.width, [&](unsigned i) { return first + i * blockDim.x; });
#pragma unroll
      for (const T& item : items) {
        before += item < low ? 1 : 0;
        if (!(item < low) && item < high) use(item);
      }
    }
    return before;
  }

  uint32_t firstRank = 0;
  uint32_t size = 0;

 private:
  static HIPSORT_DEVICE T* slots() { return reinterpret_cast<T*>(vendor::launchShared()); }

  Shared& shared_;
  const ItemReader<Key>& reader_;
  uint32_t row_;
};

template <class Key>
__global__ void __launch_bounds__(kDistributionBound)
    filterBucketsKernel(Launch launch, ItemReader<Key> reader, ItemWriter<Key> writer,
                        BucketLevelPlan plan, uint32_t seed, const uint32_t* skip) {
  __shared__ typename BucketFilter<Key>::Shared shared;
  __shared__ BlockScan::Shared scanShared;
  BlockScan blockScan(scanShared);
  const auto number = static_cast<uint32_t>(launch.block());
  const uint32_t row = number / plan.mostBuckets;
  if (!awaitTurn(skip)) return;
  prefetchRange(reader.data + row * reader.stride, reader.width * sizeof(Key));

  BucketFilter<Key> bucket(shared, reader, row);
  Item<Key> items[kFewPerThread];
  bucket.findSplitters(plan, number - row * plan.mostBuckets, seed);
  bucket.collect(items, blockScan);
  if (bucket.firstRank >= writer.k) return;
  if (bucket.size > blockDim.x * kFewPerThread) return sortLargeBucket(items, bucket, writer, row);

  const BlockSort<Key, kFewPerThread> sort(items, bucket.size, reader.order, {0, reader.width},
                                           blockScan);
  writer.withRow(row, bucket.firstRank, [&](const auto& write) {
    sort.forEachRanked(lesser(bucket.size, writer.k - bucket.firstRank), write);
  });
}

}  // namespace

SkippableTask filteringSampleSort(const PartialSort& job, const SampleSortPlan& plan) {
  return withUnsigned(bytesOf(job.input.dtype), [&]<class Key>(Key) {
    const Grid grid{job.input.count * plan.levels[0].mostBuckets, plan.bucketShape.threads,
                    distributionSortBytes(sizeof(Key), plan.bucketShape.items())};
    return SkippableTask{0, [=](Queue& queue, std::byte* /*scratch*/, const uint32_t* skip) {
                           queue.launchDependent(filterBucketsKernel<Key>, grid,
                                                 ItemReader<Key>::of(job), ItemWriter<Key>::of(job),
                                                 plan.levels[0], nextSeed(), skip);
                         }};
  });
}

}  // namespace hipsort::gpu
