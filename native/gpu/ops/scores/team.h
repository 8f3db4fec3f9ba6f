// A team of lanes reads four vectors side by side, and holds their sums for a group of queries in
// registers. Each sum is added up in one order, whatever the vector's place and the group's size.
#pragma once

#include "gpu/block/aligned_row.h"
#include "gpu/ops/scores/queries.h"
#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {

inline constexpr unsigned kScoreTeamRows = 4;

using Piece = Vector<uint32_t>;

template <class Kind>
inline constexpr unsigned kOperandsPerPiece =
    kVectorBytes / (Kind::kExact ? 4 : Kind::kElementBytes);

// The first `bytes` at `from`, which are 1 to 16, and then zeros. It reads only the aligned words
// that hold them.
HIPSORT_DEVICE Piece loadUnaligned(const std::byte* from, unsigned bytes) {
  const auto head = static_cast<unsigned>(reinterpret_cast<uintptr_t>(from) % 4);
  const auto* words = reinterpret_cast<const uint32_t*>(from - head);
  const auto wordAt = [&](unsigned i) { return 4 * i < head + bytes ? words[i] : 0; };
  const auto join = [&](unsigned i, uint32_t low, uint32_t high) {
    const uint32_t kept = bytes >= 4 * i + 4 ? ~0U : bytes > 4 * i ? (1U << bytes % 4 * 8) - 1 : 0;
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> 8 * head) & kept;
  };
  const uint32_t a = wordAt(0), b = wordAt(1), c = wordAt(2), d = wordAt(3), e = wordAt(4);
  return {make_uint4(join(0, a, b), join(1, b, c), join(2, c, d), join(3, d, e))};
}

// Operand `i` of a piece, as bits.
template <class Kind>
HIPSORT_DEVICE uint32_t operandOf(const Piece& piece, unsigned i) {
  const uint32_t word = piece.word(i * 4 / kOperandsPerPiece<Kind>);
  if constexpr (kOperandsPerPiece<Kind> == 4) {
    return word;
  } else if constexpr (Kind::kElement == DType::BFloat16) {
    return i % 2 == 0 ? word << 16 : word & 0xFFFF0000;
  } else if constexpr (Kind::kElement == DType::Float16) {
    return __float_as_uint(vendor::widenFloat16(static_cast<uint16_t>(word >> i % 2 * 16)));
  } else {
    // NVIDIA converts integers more slowly than it reads them. So the byte, with its sign bit
    // flipped, goes into the fraction of a float in which it counts in ones.
    const float base = (i % 2 == 0 ? 0x1p23F : 0x1p15F) + 128;
    const uint32_t byte = word >> (i & 2) * 8 & 0xFFU << i % 2 * 8;
    return __float_as_uint(__uint_as_float(byte ^ __float_as_uint(base)) - base);
  }
}

template <Term Summed, class Sum>
HIPSORT_DEVICE Sum addTerm(Sum sum, uint32_t x, uint32_t query) {
  if constexpr (Summed == Term::Product) {
    return __builtin_fmaf(__uint_as_float(x), __uint_as_float(query), sum);
  } else if constexpr (Summed == Term::SquaredDifference) {
    const float difference = __uint_as_float(x) - __uint_as_float(query);
    return __builtin_fmaf(difference, difference, sum);
  } else if constexpr (Summed == Term::ExactProduct) {
    return vendor::addByteProducts(sum, x, query);
  } else {
    return sum + static_cast<Sum>(__popc(x ^ query));
  }
}

HIPSORT_DEVICE float shuffleSum(float sum, unsigned mask) {
  return __uint_as_float(vendor::shuffleXor(__float_as_uint(sum), mask));
}

HIPSORT_DEVICE int32_t shuffleSum(int32_t sum, unsigned mask) {
  return static_cast<int32_t>(vendor::shuffleXor(static_cast<uint32_t>(sum), mask));
}

// Lane r gets the team's sum of sums[r].
template <class Sum>
HIPSORT_DEVICE Sum sumAcrossTeam(const Sum (&sums)[kScoreTeamRows]) {
  const auto merge = [](Sum low, Sum high, unsigned bit) {
    const bool upper = (threadIdx.x & bit) != 0;
    return (upper ? high : low) + shuffleSum(upper ? low : high, bit);
  };
  const Sum half = merge(merge(sums[0], sums[1], 1), merge(sums[2], sums[3], 1), 2);
  return merge(half, half, 4);
}

// One lane's way through its team's vectors. The next step's loads are always in flight.
template <class Kind>
class PieceReader {
 public:
  using Operands = uint32_t[kOperandsPerPiece<Kind>][kScoreTeamRows];

  // In place of a vector that isn't `live`, it reads one that is. It reads nothing if none is.
  HIPSORT_DEVICE PieceReader(const Rows& vectors, uint32_t firstRow, uint32_t live)
      : rowBytes_(vectors.width * Kind::kElementBytes),
        pieceCount_(static_cast<uint32_t>(ceilDiv<size_t>(rowBytes_, kVectorBytes))) {
    const auto* data = static_cast<const std::byte*>(vectors.data);
    if ((reinterpret_cast<uintptr_t>(data) | rowBytes_) % kVectorBytes == 0) {
      alignedCount_ = pieceCount_;
    }
    const unsigned standIn = live == 0 ? 0 : __ffs(live) - 1;
#pragma unroll
    for (unsigned r = 0; r < kScoreTeamRows; ++r) {
      rows_[r] = data + (firstRow + ((live >> r & 1) != 0 ? r : standIn)) * rowBytes_;
    }
    if (live != 0) load();
  }

  HIPSORT_DEVICE void takeStep(Operands& operands) {
#pragma unroll
    for (unsigned i = 0; i < kOperandsPerPiece<Kind>; ++i) {
#pragma unroll
      for (unsigned r = 0; r < kScoreTeamRows; ++r) operands[i][r] = operandOf<Kind>(pieces_[r], i);
    }
    piece_ += kScoreTeamLanes;
    load();
  }

 private:
  template <class Load>
  HIPSORT_DEVICE void loadEach(const Load& loadOne) {
#pragma unroll
    for (unsigned r = 0; r < kScoreTeamRows; ++r) pieces_[r] = loadOne(rows_[r]);
  }

  HIPSORT_DEVICE void load() {
    const size_t at = size_t{piece_} * kVectorBytes;
    if (piece_ < alignedCount_) {
      loadEach([&](const std::byte* row) {
        return Piece{vendor::loadAndFetchAround(reinterpret_cast<const uint4*>(row + at))};
      });
    } else if (piece_ < pieceCount_) {
      const auto bytes = static_cast<unsigned>(lesser<size_t>(rowBytes_ - at, kVectorBytes));
      loadEach([&](const std::byte* row) { return loadUnaligned(row + at, bytes); });
    } else {
      loadEach([](const std::byte* /*row*/) { return Piece{}; });
    }
  }

  size_t rowBytes_;
  uint32_t pieceCount_;
  uint32_t alignedCount_ = 0;
  uint32_t piece_ = threadIdx.x % kScoreTeamLanes;
  const std::byte* rows_[kScoreTeamRows];
  Piece pieces_[kScoreTeamRows];
};

}  // namespace hipsort::gpu
