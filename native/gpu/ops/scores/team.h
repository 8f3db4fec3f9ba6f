// How a team of lanes sums a vector: each lane takes every eighth packet of a tile, the team adds
// its lanes up in pairs, and the tiles are added in turn. Both kernels keep to that order, so a
// score is the same whatever the vector's place and the number of queries.
#pragma once

#include "gpu/block/aligned_row.h"
#include "gpu/ops/scores/queries.h"
#include "gpu/vendor/instructions.h"

namespace hipsort::gpu {

// Sums start anew with each tile, so that int32 can't overflow.
inline constexpr unsigned kTileOperands = 1024;

using Packet = Vector<uint32_t>;

template <class Kind>
inline constexpr unsigned kOperandsPerPacket =
    kVectorBytes / (Kind::kExact ? 4 : Kind::kElementBytes);

template <class Kind>
inline constexpr unsigned kTileSteps = kTileOperands / (kScoreTeamLanes * kOperandsPerPacket<Kind>);

// The first `bytes` at `from`, which are 1 to 16, and then zeros. It reads only the aligned words
// that hold them.
HIPSORT_DEVICE Packet loadUnaligned(const std::byte* from, unsigned bytes) {
  const auto head = static_cast<unsigned>(reinterpret_cast<uintptr_t>(from) % 4);
  const auto* words = reinterpret_cast<const uint32_t*>(from - head);
  const auto wordAt = [&](unsigned i) { return 4 * i < head + bytes ? words[i] : 0; };
  const auto join = [&](unsigned i, uint32_t low, uint32_t high) {
    const uint32_t kept = bytes >= 4 * i + 4 ? ~0U : bytes > 4 * i ? (1U << bytes % 4 * 8) - 1 : 0;
    return __funnelshift_r(low, high, 8 * head) & kept;
  };
  const uint32_t a = wordAt(0), b = wordAt(1), c = wordAt(2), d = wordAt(3), e = wordAt(4);
  return {make_uint4(join(0, a, b), join(1, b, c), join(2, c, d), join(3, d, e))};
}

// Operand `i` of a packet, as bits.
template <class Kind>
HIPSORT_DEVICE uint32_t operandOf(const Packet& packet, unsigned i) {
  const uint32_t word = packet.word(i * 4 / kOperandsPerPacket<Kind>);
  if constexpr (kOperandsPerPacket<Kind> == 4) {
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

}  // namespace hipsort::gpu
