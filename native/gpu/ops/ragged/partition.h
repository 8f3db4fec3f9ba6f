// The host can't see offsets that are on the device, so a first kernel checks them and partitions
// the segments by length. Short ones are handled in place. Longer ones are split into pieces and
// listed, and later kernels loop over those lists with a fixed number of blocks.
#pragma once

#include <algorithm>

#include "gpu/block/block_scan.h"
#include "gpu/runtime/task.h"
#include "ops/sort.h"

namespace hipsort::gpu {

inline constexpr unsigned kMostPieceLists = 16;

// What the partition found. It is zeroed first.
struct PartitionCounts {
  uint32_t bad;  // If so, no later kernel may trust the offsets.
  uint32_t anyShort;
  uint32_t longest;
  uint32_t listSizes[kMostPieceLists];
};

// One block's share of a segment. A segment's pieces are neighbours on their list.
struct SegmentPiece {
  size_t segment;
  uint32_t number;
  // For top-k's later rounds: the pieces of the round before whose winners are the segment's input.
  uint32_t firstSource;
  uint32_t sources;
};

struct PieceList {
  SegmentPiece* pieces;
  uint32_t* size;
  uint32_t capacity;
};

// The room for a list.
struct PieceScratch {
  uint32_t capacity = 0;
  ScratchArray<SegmentPiece> pieces;

  PieceScratch() = default;
  PieceScratch(ScratchLayout& layout, uint32_t capacity)
      : capacity(capacity), pieces(layout.add<SegmentPiece>(capacity)) {}

  PieceList in(std::byte* scratch, PartitionCounts* counts, size_t number) const {
    return {pieces.in(scratch), counts->listSizes + number, capacity};
  }
};

// Short segments are sorted side by side, each by as many threads as it needs. Number those
// threads through all segments. A window is `threads` of the numbers, and one block sorts the
// segments that start in it.
struct Windows {
  size_t count = 0;
  uint32_t threads = 0;  // With none, the windows stay empty.
  uint32_t perThread = 1;
  Range<uint32_t>* segments = nullptr;  // From `least` to before `most`, for each window.

  HIPSORT_DEVICE uint32_t windowOf(const Segments& input, uint32_t number) const {
    return (static_cast<uint32_t>(input.offsets[number]) / perThread + number) / threads;
  }
};

// The room for what a partition finds, which it zeroes in one launch.
struct PartitionScratch {
  Windows windows;
  ScratchArray<PartitionCounts> counts;
  ScratchArray<Range<uint32_t>> segments;

  PartitionScratch(ScratchLayout& layout, const Windows& unplaced)
      : windows(unplaced),
        counts(layout.add<PartitionCounts>(1)),
        segments(layout.add<Range<uint32_t>>(windows.count)) {}

  Windows windowsIn(std::byte* scratch) const {
    return {windows.count, windows.threads, windows.perThread, segments.in(scratch)};
  }
};

struct SegmentPartition {
  RaggedSort op;
  PartitionCounts* counts;
  uint32_t longestShort;
  uint32_t longestMedium;  // A medium segment is one piece on a list of its own.
  uint32_t pieceLength;
  PieceList medium;
  PieceList rest;
  Windows windows;
  PieceList longSegments{};  // If wanted, one entry for each segment that is in pieces.

  void enqueue(Queue& queue) const;
};

// An upper bound on the pieces of all the segments that are longer than `least`.
inline uint32_t mostPieces(const Segments& input, size_t least, size_t pieceLength) {
  if (input.longest <= least) return 0;
  return static_cast<uint32_t>(std::min(input.count, input.length / least) +
                               input.length / pieceLength);
}

// As many blocks as the device runs at once, or fewer if there are fewer pieces of work.
inline size_t residentBlocks(size_t work, size_t perUnit, const Hardware& hardware) {
  return std::min(work, perUnit * hardware.computeUnits);
}

}  // namespace hipsort::gpu
