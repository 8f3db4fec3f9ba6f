// A radix select across blocks finds the keys at 8 places of a long row at once. Each pass reads
// the row, counts the next digit of the keys that still match a place's prefix, and extends the
// prefixes.
#include "gpu/block/block_scan.h"
#include "gpu/block/elementwise.h"
#include "gpu/block/thread_tiles.h"
#include "gpu/ops/segments.h"
#include "gpu/runtime/task.h"
#include "ops/quantile.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kPlaces = 8;  // Two a quantile.
constexpr unsigned kDigitBits = 10;
// All places share the first pass's counters. Its last one holds a float's NaNs, and nothing else.
constexpr unsigned kFirstDigitBits = 13;
constexpr unsigned kCounters = 1 << kFirstDigitBits;
static_assert(kCounters == kPlaces << kDigitBits);

constexpr unsigned kCountThreads = 512;
constexpr unsigned kCountBlocksPerUnit = 2;
constexpr unsigned kExtendThreads = 1024;
constexpr unsigned kPickThreads = 64;

struct Sought {
  uint64_t prefix;
  uint32_t place;  // Among the keys with that prefix.
};

// Each row has kPlaces entries in `before` and `after`, and kCounters counters.
struct QuantilePass {
  size_t firstQuantile;
  unsigned shift;
  unsigned bits;
  const Sought* before;  // Null in the first pass.
  Sought* after;
  uint32_t* counters;
};

HIPSORT_DEVICE size_t numbersIn(const SelectQuantiles& op, size_t row, bool isFloat,
                                const uint32_t* firstCounters) {
  return op.lengthOf(row) - (isFloat ? firstCounters[kCounters - 1] : 0);
}

template <class Key>
__global__ void __launch_bounds__(kCountThreads)
    countDigitsKernel(Launch launch, Rows input, const uint32_t* valid, KeyOrder<Key> order,
                      QuantilePass pass, uint32_t blocksPerRow) {
  using W = Word<Key>;
  __shared__ uint32_t counters[kCounters];
  for (unsigned i = threadIdx.x; i < kCounters; i += kCountThreads) counters[i] = 0;
  __syncthreads();
  const size_t row = launch.block() / blocksPerRow;
  const auto width = static_cast<uint32_t>(input.width);
  const auto keys =
      AlignedRow<Key>::of(static_cast<const Key*>(input.data) + row * input.stride, width, width);
  vendor::awaitPreviousKernel();
  W prefixes[kPlaces];
#pragma unroll
  for (unsigned i = 0; i < kPlaces; ++i) {
    prefixes[i] =
        pass.before != nullptr ? static_cast<W>(pass.before[row * kPlaces + i].prefix) : 0;
  }
  const auto thread =
      static_cast<uint32_t>(launch.block() % blocksPerRow * kCountThreads + threadIdx.x);
  for (uint32_t first = thread * kThreadTileKeys; first < keys.end;
       first += blocksPerRow * kCountThreads * kThreadTileKeys) {
    ThreadTile<Key> tile;
    tile.load(keys, order, first);
    if (valid != nullptr) {
      const uint32_t from = greater(first, keys.begin);
      const uint32_t count = lesser(first + kThreadTileKeys, keys.end) - from;
      tile.valid &= bitsAt(valid, row * width + from - keys.begin, count) << (from - first);
    }
    if (pass.before == nullptr) {
#pragma unroll
      for (unsigned i = 0; i < kThreadTileKeys; ++i) {
        if ((tile.valid >> i & 1) != 0) atomicAdd(&counters[tile.keys[i] >> pass.shift], 1U);
      }
      continue;
    }
#pragma unroll
    for (unsigned i = 0; i < kThreadTileKeys; ++i) {
      const W prefix = tile.keys[i] >> (pass.shift + pass.bits);
      bool matches = false;
#pragma unroll
      for (const W sought : prefixes) matches |= prefix == sought;
      if (!matches || (tile.valid >> i & 1) == 0) continue;
      // Places with one prefix share the counters of the first of them.
      unsigned owner = 0;
#pragma unroll
      for (unsigned place = kPlaces; place-- > 0;)
        owner = prefix == prefixes[place] ? place : owner;
      const auto digit =
          static_cast<uint32_t>(tile.keys[i] >> pass.shift) & ((1U << pass.bits) - 1);
      atomicAdd(&counters[owner << kDigitBits | digit], 1U);
    }
  }
  __syncthreads();
  for (unsigned i = threadIdx.x; i < kCounters; i += kCountThreads) {
    if (counters[i] != 0) atomicAdd(&pass.counters[row * kCounters + i], counters[i]);
  }
}

// A block for each place of each row.
__global__ void __launch_bounds__(kExtendThreads)
    extendPrefixKernel(Launch launch, SelectQuantiles op, bool isFloat, QuantilePass pass) {
  constexpr unsigned kPerThread = kCounters / kExtendThreads;
  __shared__ BlockScan::Shared shared;
  const size_t row = launch.block() / kPlaces;
  const uint32_t* counters = pass.counters + row * kCounters;
  vendor::awaitPreviousKernel();
  Sought sought{};
  if (pass.before == nullptr) {
    const size_t which =
        lesser(pass.firstQuantile + launch.block() % kPlaces / 2, op.wanted.count - 1);
    const QuantilePlace place = op.wanted.placeOf(which, numbersIn(op, row, isFloat, counters));
    sought.place = launch.block() % 2 == 0 ? place.lower : place.upper;
  } else {
    sought = pass.before[launch.block()];
    unsigned owner = 0;
#pragma unroll
    for (unsigned place = kPlaces; place-- > 0;) {
      if (pass.before[row * kPlaces + place].prefix == sought.prefix) owner = place;
    }
    counters += owner << kDigitBits;
  }
  const unsigned firstDigit = threadIdx.x * kPerThread;
  uint32_t own[kPerThread];
  uint32_t sum = 0;
#pragma unroll
  for (unsigned i = 0; i < kPerThread; ++i) {
    own[i] = firstDigit + i < 1U << pass.bits ? counters[firstDigit + i] : 0;
    sum += own[i];
  }
  uint32_t place = sought.place - BlockScan(shared).scan(sum).before;
#pragma unroll
  for (unsigned i = 0; i < kPerThread; ++i) {
    // A place below this digit has wrapped around.
    if (place < own[i])
      pass.after[launch.block()] = {sought.prefix << pass.bits | (firstDigit + i), place};
    place -= own[i];
  }
}

template <class Key>
__global__ void __launch_bounds__(kPickThreads)
    storeQuantilesKernel(Launch launch, SelectQuantiles op, QuantileKeys<Key> keys,
                         QuantilePass last, const uint32_t* firstCounters) {
  const size_t pair = launch.block() * kPickThreads + threadIdx.x;
  const size_t row = pair / (kPlaces / 2);
  const size_t which = last.firstQuantile + pair % (kPlaces / 2);
  vendor::awaitPreviousKernel();
  if (row >= op.input.count || which >= op.wanted.count) return;
  const size_t numbers = numbersIn(op, row, keys.format.isFloat(), firstCounters + row * kCounters);
  op.wanted.store(row, which, op.lengthOf(row), numbers, [&](uint32_t /*place*/, bool isUpper) {
    const auto key = static_cast<Key>(last.after[2 * pair + (isUpper ? 1 : 0)].prefix);
    return keys.format.toDouble(keys.order.decode(key));
  });
}

template <class Key>
Task selectQuantiles(const SelectQuantiles& op, const Hardware& hardware) {
  constexpr unsigned kKeyBits = 8 * sizeof(Key);
  constexpr unsigned kFirstBits = std::min(kKeyBits, kFirstDigitBits);
  constexpr size_t kPasses = 1 + ceilDiv(kKeyBits - kFirstBits, kDigitBits);
  const auto keys = QuantileKeys<Key>::of(op.input.dtype);
  const size_t rows = op.input.count;
  const size_t blocksPerRow =
      std::min(ceilDiv(size_t{hardware.computeUnits} * kCountBlocksPerUnit, rows),
               op.input.width / (kCountThreads * kThreadTileKeys));
  ScratchLayout layout;
  const auto counters = layout.add<uint32_t>(kPasses * rows * kCounters);
  const auto sought = layout.add<Sought>(kPasses * rows * kPlaces);
  return {layout.bytes(), [=](Queue& queue, std::byte* scratch) {
            for (size_t first = 0; first < op.wanted.count; first += kPlaces / 2) {
              queue.zero(counters.in(scratch), kPasses * rows * kCounters * sizeof(uint32_t));
              QuantilePass pass{first, kKeyBits, 0, nullptr, nullptr, nullptr};
              for (size_t number = 0; number < kPasses; ++number) {
                const unsigned bits = number == 0 ? kFirstBits : std::min(pass.shift, kDigitBits);
                pass = {first,
                        pass.shift - bits,
                        bits,
                        pass.after,
                        sought.in(scratch) + number * rows * kPlaces,
                        counters.in(scratch) + number * rows * kCounters};
                queue.launchDependent(countDigitsKernel<Key>, {rows * blocksPerRow, kCountThreads},
                                      op.input, op.valid.words, keys.order, pass,
                                      static_cast<uint32_t>(blocksPerRow));
                queue.launchDependent(extendPrefixKernel, {rows * kPlaces, kExtendThreads}, op,
                                      keys.format.isFloat(), pass);
              }
              queue.launchDependent(
                  storeQuantilesKernel<Key>,
                  {ceilDiv<size_t>(rows * kPlaces / 2, kPickThreads), kPickThreads}, op, keys, pass,
                  counters.in(scratch));
            }
          }};
}

template <class Key>
__global__ void __launch_bounds__(kPickThreads)
    pickQuantilesKernel(Launch launch, PickQuantiles op, QuantileKeys<Key> keys) {
  const size_t i = launch.block() * kPickThreads + threadIdx.x;
  const size_t segment = i / op.wanted.count;
  if (segment >= op.sorted.count) return;
  const Parts parts{op.sorted};
  const size_t end = parts.boundary(segment + 1);
  const size_t first = lesser(parts.boundary(segment), end);
  op.pick(segment, i % op.wanted.count, first, end, keys);
}

}  // namespace

Task prepare(const SelectQuantiles& op, const Target& target) {
  return withUnsigned(bytesOf(op.input.dtype),
                      [&]<class Key>(Key) { return selectQuantiles<Key>(op, target.hardware); });
}

Task prepare(const PickQuantiles& op, const Target& /*target*/) {
  const Grid grid{ceilDiv<size_t>(op.sorted.count * op.wanted.count, kPickThreads), kPickThreads};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            // Without elements, no sort has checked them.
            if (op.sorted.length == 0) checkOffsets(queue, op.sorted);
            withUnsigned(bytesOf(op.sorted.dtype), [&]<class Key>(Key) {
              queue.launch(pickQuantilesKernel<Key>, grid, op,
                           QuantileKeys<Key>::of(op.sorted.dtype));
            });
          }};
}

}  // namespace hipsort::gpu
