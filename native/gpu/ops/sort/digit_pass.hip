#include "gpu/ops/sort/digit_pass.h"

namespace hipsort::gpu {
namespace {

__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kSpansPerUnit)
    countDigitsKernel(Launch launch, PassArrays arrays, unsigned pass) {
  const TileSpan span = arrays.counts.spans.at(launch);
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  const KeyDigits digits = *arrays.digits;
  if (pass >= digits.passes) return;
  const ItemFormat format = arrays.formatBefore(pass, digits);
  const auto digitsOf = [&](auto& words) {
#pragma unroll
    for (uint32_t& word : words) word >>= format.digitShift(pass);
  };
  if (format.isPair) return countDigits<2>(arrays.counts, span, arrays.items[pass - 1], digitsOf);
  countDigits(arrays.counts, span, arrays.items[pass - 1], digitsOf);
}

constexpr unsigned kScanBlocksPerRow = kDigits / kSubgroupLanes;

// A lane takes one digit, and a subgroup a share of the row's spans.
__global__ void __launch_bounds__(kSpanThreads)
    scanDigitsKernel(Launch launch, const KeyDigits* chosen, DigitCounts counts, unsigned pass) {
  constexpr unsigned kSubgroups = kSpanThreads / kSubgroupLanes;
  __shared__ uint32_t sums[kSubgroups][kSubgroupLanes];
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const unsigned subgroup = threadIdx.x / kSubgroupLanes;
  const auto row = static_cast<uint32_t>(launch.block() / kScanBlocksPerRow);
  uint32_t* const column =
      counts.ofSpan(row, 0) + launch.block() % kScanBlocksPerRow * kSubgroupLanes + lane;
  const uint32_t spans = counts.spans.perRow;
  const uint32_t first = spans * subgroup / kSubgroups;
  const uint32_t end = spans * (subgroup + 1) / kSubgroups;
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  if (pass >= chosen->passes) return;
  uint32_t sum = 0;
#pragma unroll 8
  for (uint32_t span = first; span < end; ++span) sum += column[span * kDigits];
  sums[subgroup][lane] = sum;
  __syncthreads();
  sum = 0;
  for (unsigned other = 0; other < subgroup; ++other) sum += sums[other][lane];
#pragma unroll 8
  for (uint32_t span = first; span < end; ++span) {
    const uint32_t count = column[span * kDigits];
    column[span * kDigits] = sum;
    sum += count;
  }
  if (subgroup + 1 == kSubgroups) column[spans * kDigits] = sum;
}

// Counts each lane's digit, and gives how many of it the subgroup counted earlier or in lower
// lanes.
HIPSORT_DEVICE uint32_t rankInSubgroup(uint32_t digit, uint32_t* counters) {
  const uint32_t peers = vendor::subgroupPeers<kDigitBits>(digit);
  const unsigned lane = threadIdx.x % kSubgroupLanes;
  const unsigned last = bitWidth(peers) - 1;
  const uint32_t before = __popc(peers & ((1U << lane) - 1));
  const uint32_t earlier = lane == last ? atomicAdd(&counters[digit], before + 1) : 0;
  return vendor::shuffleFrom(earlier, last) + before;
}

struct alignas(8) CodedItem {
  uint32_t code;
  uint32_t carried;  // Its index.
};

// Groups one tile after another by digit in shared memory, so that each is written in runs.
class TileGrouper {
 public:
  struct Shared {
    union {
      uint32_t counters[kSpanThreads / kSubgroupLanes][kDigits];
      CodedItem items[kSpanTile];
    };
    uint32_t shifts[kDigits];  // From a slot of `items` to a place in the row.
    BlockScan::Shared scan;
  };

  // Each of the first kDigits threads looks after the digit of its number.
  HIPSORT_DEVICE TileGrouper(unsigned digitShift, uint32_t inRow)
      : shared_(*reinterpret_cast<Shared*>(vendor::launchShared())),
        blockScan_(shared_.scan),
        digitShift_(digitShift),
        digitStart_(blockScan_.scan(threadIdx.x < kDigits ? inRow : 0).before) {}

  HIPSORT_DEVICE uint32_t digitStart() const { return digitStart_; }

  // Gives each code a slot. Turns past the tile's end get the last slots.
  HIPSORT_DEVICE void findSlots(uint32_t (&codes)[kSpanPer], const TileShare& share,
                                uint32_t inEarlierTiles) {
    uint32_t* const own = shared_.counters[threadIdx.x / kSubgroupLanes];
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < kDigits; i += kSubgroupLanes)
      own[i + threadIdx.x % kSubgroupLanes] = 0;
    __syncthreads();
    if (share.size < kSpanTile) {
#pragma unroll
      for (unsigned i = 0; i < kSpanPer; ++i) codes[i] = share.has(i) ? codes[i] : ~0U;
    }
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) {
      const uint32_t digit = digitOf(codes[i]);
      slots_[i] = rankInSubgroup(digit, own) * kDigits + digit;  // One register holds both.
    }
    __syncthreads();
    placeDigits(digitStart_ + inEarlierTiles);
    __syncthreads();
#pragma unroll
    for (uint32_t& slot : slots_) slot = own[slot % kDigits] + slot / kDigits;
  }

  // Puts itemAt(turn) in each of the thread's slots.
  template <class ItemAt>
  HIPSORT_DEVICE void group(const ItemAt& itemAt) {
    __syncthreads();
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) shared_.items[slots_[i]] = itemAt(i);
    __syncthreads();
  }

  // Calls write(place, item) for each item of the tile.
  template <class Write>
  HIPSORT_DEVICE void writeOut(const TileShare& share, const Write& write) const {
#pragma unroll 5
    for (uint32_t slot = threadIdx.x; slot < share.size; slot += kSpanThreads) {
      const CodedItem item = shared_.items[slot];
      write(shared_.shifts[digitOf(item.code)] + slot, item);
    }
  }

  // Remembers the digits of the slots that the thread writes out, so that items without their
  // codes can be grouped next.
  HIPSORT_DEVICE void keepDigits() {
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) {
      const uint32_t digit = digitOf(shared_.items[i * kSpanThreads + threadIdx.x].code);
      keptDigits_[i / 4] = (i % 4 > 0 ? keptDigits_[i / 4] : 0) | digit << i % 4 * kDigitBits;
    }
  }

  template <class Write>
  HIPSORT_DEVICE void writeOutByKeptDigits(const TileShare& share, const Write& write) const {
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) {
      const uint32_t slot = i * kSpanThreads + threadIdx.x;
      const uint32_t digit = (keptDigits_[i / 4] >> i % 4 * kDigitBits) % kDigits;
      if (slot < share.size) write(shared_.shifts[digit] + slot, shared_.items[slot]);
    }
  }

 private:
  HIPSORT_DEVICE uint32_t digitOf(uint32_t code) const { return (code >> digitShift_) % kDigits; }

  // Turns the subgroups' counts of the thread's digit into their first slots.
  HIPSORT_DEVICE void placeDigits(uint32_t firstPlace) {
    uint32_t inTile = 0;
    if (threadIdx.x < kDigits) {
#pragma unroll
      for (const auto& ofSubgroup : shared_.counters) inTile += ofSubgroup[threadIdx.x];
    }
    uint32_t slot = blockScan_.scan(inTile).before;
    if (threadIdx.x >= kDigits) return;
    shared_.shifts[threadIdx.x] = firstPlace - slot;
#pragma unroll
    for (auto& ofSubgroup : shared_.counters) {
      const uint32_t count = ofSubgroup[threadIdx.x];
      ofSubgroup[threadIdx.x] = slot;
      slot += count;
    }
  }

  Shared& shared_;
  BlockScan blockScan_;
  unsigned digitShift_;
  uint32_t digitStart_;  // In the row.
  uint32_t slots_[kSpanPer];
  uint32_t keptDigits_[ceilDiv(kSpanPer, 4U)];
};

// A row's blocks take its tiles in turn. Neighbouring runs are then written at about the same time,
// and meet in the cache. By spans, a pass takes up to a quarter longer. High words need the
// registers of two blocks.
template <class Key, bool kHasHighWords, bool kIsFirst>
__global__ void HIPSORT_LAUNCH_BOUNDS(kSpanThreads, kHasHighWords ? 1 : kSpansPerUnit)
    scatterDigitsKernel(Launch launch, DigitPasses<Key, kHasHighWords> job, unsigned number) {
  using W = Word<Key>;
  const unsigned pass = kIsFirst ? 0 : number;
  const DigitCounts& counts = job.arrays.counts;
  const TileSpans& spans = counts.spans;
  const uint32_t row = spans.at(launch).row;
  const size_t rowStart = spans.startOf(row, 0);
  const auto shareOf = [&](uint32_t tile) {
    return TileShare(rowStart + tile * kSpanTile, rowStart + spans.width);
  };
  vendor::letNextKernelStart();
  vendor::awaitPreviousKernel();
  const KeyDigits digits = *job.arrays.digits;
  if (pass >= digits.passes) return;
  const unsigned later = digits.passes - 1 - pass;
  const ItemFormat from =
      kIsFirst || kHasHighWords ? ItemFormat{} : job.arrays.formatBefore(pass, digits);
  const uint32_t* const items = job.arrays.items[pass + 1];

  // A tile's loads are in flight while the one before is written.
  std::conditional_t<kIsFirst, W, uint32_t> loaded[kSpanPer];
  const auto load = [&](uint32_t tile) {
    if constexpr (kIsFirst) {
      shareOf(tile).read(loaded, job.keys.data);
    } else if (from.isPair) {
      shareOf(tile).template read<2>(loaded, items);
    } else {
      shareOf(tile).read(loaded, items);
    }
  };
  uint32_t tile = spans.at(launch).number;
  load(tile);
  const uint32_t counted = (threadIdx.x + (kIsFirst ? digits.rotation : 0)) % kDigits;
  const uint32_t inRow = counts.ofSpan(row, spans.perRow)[counted];
  TileGrouper grouper(from.digitShift(pass), inRow);
  const auto keyOf = [&](uint32_t code) {
    return static_cast<W>(digits.base) + (W{code} << digits.shift);
  };
  ItemWriter<Key> writer = job.writer;
  if (kIsFirst && later == 0 && job.heads != nullptr) {
    if (tile == 0 && threadIdx.x < kDigits && inRow > 0) {
      const size_t head = rowStart + grouper.digitStart();
      writer.keys[head] = writer.order.decode(static_cast<Key>(keyOf(threadIdx.x)));
      atomicOr(&job.heads[head / kMaskBits], 1U << head % kMaskBits);
    }
    if (writer.indices == nullptr) return;
    writer.keys = nullptr;
  }

  for (;;) {
    const TileShare share = shareOf(tile);
    const uint32_t inEarlierSpans = counts.ofSpan(row, spans.spanOf(tile))[counted];
    const uint32_t inOwnSpan = counts.ofTile(row, tile)[counted];
    uint32_t codes[kSpanPer];
    if constexpr (kIsFirst) job.keys.encode(loaded);
#pragma unroll
    for (unsigned i = 0; i < kSpanPer; ++i) {
      codes[i] = static_cast<uint32_t>(kIsFirst ? digits.codeOf(loaded[i]) : loaded[i]);
    }
    const uint32_t index = tile * kSpanTile + TileShare::column(0);
    uint64_t rest[kSpanPer];
    if constexpr (kHasHighWords && kIsFirst) {
#pragma unroll
      for (unsigned i = 0; i < kSpanPer; ++i) {
        const uint64_t high = digits.codeOf(loaded[i]) >> kDigitBits * digits.passes;
        rest[i] = uint64_t{index + i * kSubgroupLanes} << 32 | static_cast<uint32_t>(high);
      }
    } else if constexpr (kHasHighWords) {
      share.read(rest, job.rests[later + 1]);
    }
    grouper.findSlots(codes, share, inEarlierSpans + inOwnSpan);

    if constexpr (kHasHighWords) {
      // Shared memory holds the codes first, and then the rest of each item.
      grouper.group([&](unsigned i) { return CodedItem{codes[i], 0}; });
      grouper.keepDigits();
      uint32_t* const words = job.arrays.items[pass];
      if (later > 0)
        grouper.writeOut(share, [=](uint32_t place, CodedItem item) { words[place] = item.code; });
      grouper.group([&](unsigned i) {
        return CodedItem{static_cast<uint32_t>(rest[i]), static_cast<uint32_t>(rest[i] >> 32)};
      });
    } else if constexpr (kIsFirst) {
      grouper.group([&](unsigned i) { return CodedItem{codes[i], index + i * kSubgroupLanes}; });
    } else if (from.isPair) {
      uint32_t indices[kSpanPer];
      share.read<2>(indices, items + 1);
      grouper.group([&](unsigned i) { return CodedItem{codes[i], indices[i]}; });
    } else {
      grouper.group([&](unsigned i) { return CodedItem{codes[i], from.indexOf(codes[i])}; });
    }

    // The last tile is read again, since a conditional load would hold on to registers.
    const bool isLast = tile + spans.perRow >= spans.tilesPerRow();
    tile += isLast ? 0 : spans.perRow;
    load(tile);
    if constexpr (kHasHighWords) {
      uint64_t* const rests = job.rests[later];
      grouper.writeOutByKeptDigits(share, [&](uint32_t place, CodedItem item) {
        if (later > 0) {
          rests[place] = uint64_t{item.carried} << 32 | item.code;
        } else {
          reinterpret_cast<uint32_t*>(rests)[place] = item.code;
          writer.indices[place] = static_cast<int32_t>(item.carried);
        }
      });
    } else if (later == 0) {
      writer.withRow(row, 0, [&](const auto& write) {
        grouper.writeOut(share, [&](uint32_t place, CodedItem item) {
          write(place, Item<Key>::of(keyOf(from.codeOf(item.code)), item.carried));
        });
      });
    } else if (const ItemFormat to = job.arrays.formatBefore(pass + 1, digits); to.isPair) {
      auto* const pairs = reinterpret_cast<CodedItem*>(job.arrays.items[pass]) + rowStart;
      grouper.writeOut(share, [=](uint32_t place, CodedItem item) { pairs[place] = item; });
    } else {
      uint32_t* const words = job.arrays.items[pass] + rowStart;
      grouper.writeOut(share, [=](uint32_t place, CodedItem item) {
        words[place] = to.wordOf(from.codeOf(item.code), to.indexOf(item.carried));
      });
    }
    if (isLast) return;
  }
}

}  // namespace

template <class Key, bool kHasHighWords>
void DigitPasses<Key, kHasHighWords>::enqueue(Queue& queue, unsigned mostPasses) const {
  const DigitCounts& counts = arrays.counts;
  const Grid grid = counts.spans.grid(sizeof(TileGrouper::Shared));
  const Grid scanGrid{size_t{counts.spans.rows} * kScanBlocksPerRow, kSpanThreads};
  for (unsigned pass = 0; pass < mostPasses; ++pass) {
    if (pass > 0) {
      queue.launchDependent(countDigitsKernel, counts.spans.grid(), arrays, pass);
    }
    queue.launchDependent(scanDigitsKernel, scanGrid, arrays.digits, counts, pass);
    queue.launchDependent(pass == 0 ? scatterDigitsKernel<Key, kHasHighWords, true>
                                    : scatterDigitsKernel<Key, kHasHighWords, false>,
                          grid, *this, pass);
  }
}

template struct DigitPasses<uint8_t, false>;
template struct DigitPasses<uint16_t, false>;
template struct DigitPasses<uint32_t, false>;
template struct DigitPasses<uint64_t, false>;
template struct DigitPasses<uint64_t, true>;

}  // namespace hipsort::gpu
