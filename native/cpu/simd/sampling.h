// The loops of sampling. Most are plain, for the compiler to vectorise: the arithmetic is shared
// with the GPUs.
#pragma once

#include "common/half.h"
#include "cpu/simd/dispatch.h"
#include "cpu/simd/intrinsics.h"
#include "cpu/simd/vector.h"
#include "sampling/filters.h"

namespace hipsort::cpu::HIPSORT_ISA {

HIPSORT_INLINE void widenPart(const Rows& row, size_t first, size_t count, float* logits) {
  constexpr HalfFormat kFloat16 = HalfFormat::of(DType::Float16);
  const uint16_t* halves = static_cast<const uint16_t*>(row.data) + first;
  if (row.dtype == DType::Float16) {
    for (size_t i = 0; i < count; ++i) logits[i] = kFloat16(halves[i]);
    return;
  }
  for (size_t i = 0; i < count; ++i) {
    const uint32_t bits = uint32_t{halves[i]} << 16;
    logits[i] = __builtin_bit_cast(float, bits);
  }
}

inline void widen(const Rows& row, float* logits) { widenPart(row, 0, row.width, logits); }

// Part of a row as floats, which are in `room` unless the row has them already.
HIPSORT_INLINE const float* floatsOf(const Rows& row, size_t first, size_t count, float* room) {
  if (row.dtype == DType::Float32) return static_cast<const float*>(row.data) + first;
  widenPart(row, first, count, room);
  return room;
}

HIPSORT_INLINE TokenKey leastKeyOf(const uint32_t* logitKeys, size_t width) {
  TokenKey least = kLastTokenKey;
  for (size_t token = 0; token < width; ++token) {
    const TokenKey key = TokenKey{logitKeys[token]} << 32 | token;
    least = key < least ? key : least;
  }
  return least;
}

// A token's rank is the number of better ones. Counting them takes no branch, and in a narrow row
// less time than setting up a top-k.
inline size_t listBest(const Rows& row, size_t k, TokenKey* keys) {
  using Words = Vec<uint32_t>;
  constexpr uint32_t kStep = kLanes<uint32_t>;
  static_assert(kWidestRankedRow % kStep == 0);
  const auto width = static_cast<uint32_t>(row.width);
  float widened[kWidestRankedRow];
  const float* const logits = floatsOf(row, 0, width, widened);
  uint32_t logitKeys[kWidestRankedRow] = {};
  for (size_t token = 0; token < width; ++token)
    logitKeys[token] = keyOf(withoutNan(logits[token]));

  TokenKey sorted[kWidestRankedRow];
  if (k == 1) sorted[0] = leastKeyOf(logitKeys, width);
  for (uint32_t first = 0; k > 1 && first < width; first += kStep) {
    const auto own = load<Words>(logitKeys + first);
    const Words tokens = laneNumbers<Words>() + first;
    Words ranks{};
    for (uint32_t other = 0; other < width; ++other) {
      ranks = logitKeys[other] < (other < tokens ? own + 1 : own) ? ranks + 1 : ranks;
    }
    for (uint32_t token = first; token < first + kStep && token < width; ++token) {
      sorted[ranks[token - first]] = TokenKey{logitKeys[token]} << 32 | token;
    }
  }
  size_t count = 0;
  for (; count < k && logitKeyOf(sorted[count]) < keyOf(kNeverDrawn); ++count) {
    keys[count] = sorted[count];
  }
  return count;
}

template <class Bits>
HIPSORT_INLINE void maskBits(const Rows& row, const uint32_t* words, Bits never, void* masked) {
  constexpr size_t kStep = kLanes<Bits> < 16 ? kLanes<Bits> : 16;
  const auto* from = static_cast<const Bits*>(row.data);
  auto* const to = static_cast<Bits*>(masked);
  const auto step = [&]<size_t N>(size_t i, uint32_t bits, Constant<N>) HIPSORT_INLINE_LAMBDA {
    using V = Vec<Bits, N>;
    const V own = splat<V>(static_cast<Bits>(bits)) & splat<V>(1) << laneNumbers<V>();
    store(to + i, own != 0 ? load<V>(from + i) : splat<V>(never));
  };
  const size_t width = row.width;
  for (size_t word = 0; word < width / 32; ++word) {
    const uint32_t bits = words[word];
    unroll<32 / kStep>([&](size_t part) HIPSORT_INLINE_LAMBDA {
      step(32 * word + part * kStep, bits >> part * kStep, Constant<kStep>{});
    });
  }
  for (size_t i = width / 32 * 32; i < width; ++i) step(i, words[i / 32] >> i % 32, Constant<1>{});
}

inline void applyMask(const Rows& row, const uint32_t* words, void* masked) {
  if (row.dtype == DType::Float32) return maskBits<uint32_t>(row, words, 0xFF800000, masked);
  maskBits<uint16_t>(row, words, row.dtype == DType::Float16 ? 0xFC00 : 0xFF80, masked);
}

// Several vectors that take each step together. One alone would wait for its long chain of steps.
template <class T>
struct Interleaved {
  static constexpr size_t kVectors = 4;
  static constexpr size_t kCount = kVectors * kLanes<T>;

  Vec<T> parts[kVectors];

  template <class Step>
  HIPSORT_INLINE static Interleaved of(const Step& step) {
    return {{step(0), step(1), step(2), step(3)}};
  }

  HIPSORT_INLINE static Vec<T> partOf(const Interleaved& all, size_t i) { return all.parts[i]; }
  HIPSORT_INLINE static T partOf(T scalar, size_t /*i*/) { return scalar; }

  HIPSORT_INLINE Interleaved operator+(const auto& other) const {
    return of([&](size_t i) HIPSORT_INLINE_LAMBDA { return parts[i] + partOf(other, i); });
  }
  HIPSORT_INLINE Interleaved operator-(const auto& other) const {
    return of([&](size_t i) HIPSORT_INLINE_LAMBDA { return parts[i] - partOf(other, i); });
  }
  HIPSORT_INLINE Interleaved operator*(const auto& other) const {
    return of([&](size_t i) HIPSORT_INLINE_LAMBDA { return parts[i] * partOf(other, i); });
  }
  HIPSORT_INLINE Interleaved operator<<(int bits) const {
    return of([&](size_t i) HIPSORT_INLINE_LAMBDA { return parts[i] << bits; });
  }
};

// Weights rounded down to integers, in two parts, split at bit 20. Most instruction sets convert
// floats to 32-bit integers only.
struct SplitWeights {
  using Parts = Vec<int32_t>;
  static_assert(kWeightTile << 21 < 1U << 31);

  Parts high{};
  Parts low{};

  HIPSORT_INLINE static SplitWeights of(Vec<float> weights) {
    const Parts high = convert<int32_t>(weights * 0x1p-20F);
    return {high, convert<int32_t>(weights - convert<float>(high) * 0x1p20F)};
  }

  // A tile's weights fit.
  HIPSORT_INLINE void add(const SplitWeights& other) {
    high += other.high;
    low += other.low;
  }

  HIPSORT_INLINE uint64_t total() const {
    const auto sumOf = [](Parts parts) HIPSORT_INLINE_LAMBDA {
      return static_cast<uint64_t>(foldLanes(parts, [](Parts a, Parts b) { return a + b; }));
    };
    return (sumOf(high) << 20) + sumOf(low);
  }
};

// Calls visit(first, SplitWeights) for vectors of weights that cover `count`, with zeros behind it.
template <class PowerAt, class Visit>
HIPSORT_INLINE void forEachWeight(const Softmax& softmax, size_t count, const PowerAt& powerAt,
                                  const Visit& visit) {
  using Floats = Interleaved<float>;
  static_assert(kWeightTile % Floats::kCount == 0);
  // g++ vectorises these steps only when each has a loop of its own.
  alignas(kVectorBytes) float powers[kWeightTile];
  for (size_t i = 0; i < count; ++i) powers[i] = powerAt(i);
  for (size_t i = count; i % Floats::kCount != 0; ++i) powers[i] = Softmax::kFloor;
  for (size_t first = 0; first < count; first += Floats::kCount) {
    const Floats weights = softmax.unroundedWeightAt<Interleaved<uint32_t>>(
        Floats::of([&](size_t i) HIPSORT_INLINE_LAMBDA {
          return load<Vec<float>>(powers + first + i * kLanes<float>);
        }));
    unroll<Floats::kVectors>([&](size_t i) HIPSORT_INLINE_LAMBDA {
      visit(first + i * kLanes<float>, SplitWeights::of(weights.parts[i]));
    });
  }
}

template <class PowerAt>
HIPSORT_INLINE uint64_t sumWeights(const Softmax& softmax, size_t count, const PowerAt& powerAt) {
  SplitWeights sums;
  forEachWeight(softmax, count, powerAt,
                [&](size_t /*first*/, const SplitWeights& weights)
                    HIPSORT_INLINE_LAMBDA { sums.add(weights); });
  return sums.total();
}

inline uint64_t weighTiles(const Rows& row, const Softmax& softmax, uint64_t most, uint64_t* sums) {
  const Softmax own = softmax;
  float widened[kWeightTile];
  uint64_t total = 0;
  for (size_t first = 0; first < row.width && total <= most; first += kWeightTile) {
    const size_t count = row.width - first < kWeightTile ? row.width - first : kWeightTile;
    const float* const logits = floatsOf(row, first, count, widened);
    if (own.peak == -kNeverDrawn) {
      size_t infinite = 0;
      for (size_t i = 0; i < count; ++i) infinite += logits[i] == own.peak ? 1 : 0;
      total += * sums++ = infinite * own.peakWeight();
      continue;
    }
    total += * sums++ = sumWeights(own, count, [&](size_t i) HIPSORT_INLINE_LAMBDA {
      return Softmax::floored((logits[i] - own.peak) * own.scale);
    });
  }
  return total;
}

// Each lane takes a row.
inline void weighRows(const Rows& rows, float* peaks, uint64_t* masses) {
  using Floats = Vec<float>;
  const size_t width = rows.width;
  const Softmax softmax = Softmax::of(0, Softmax::kUnitScale, static_cast<uint32_t>(width));
  float widened[kWeightTile];
  alignas(kVectorBytes) float columns[kWeightTile][kLanes<float>];
  for (size_t first = 0; first < rows.count; first += kLanes<float>) {
    for (size_t lane = 0; lane < kLanes<float>; ++lane) {
      const size_t row = first + lane < rows.count ? first + lane : first;
      const float* const logits = floatsOf(rows, row * rows.stride, width, widened);
      for (size_t token = 0; token < width; ++token) columns[token][lane] = logits[token];
    }
    auto peak = splat<Floats>(kNeverDrawn);
    for (size_t token = 0; token < width; ++token) peak = max(load<Floats>(columns[token]), peak);
    SplitWeights sums;
    for (size_t token = 0; token < width; ++token) {
      const auto logit = load<Floats>(columns[token]);
      const Floats power = logit >= peak ? Floats{} : (logit - peak) * softmax.scale;
      sums.add(SplitWeights::of(softmax.unroundedWeightAt<Vec<uint32_t>>(Softmax::floored(power))));
    }
    store(peaks + first, peak);
    for (size_t lane = 0; lane < kLanes<float>; ++lane) {
      masses[first + lane] = (static_cast<uint64_t>(sums.high[lane]) << 20) + sums.low[lane];
    }
  }
}

inline void weigh(const float* logits, size_t count, const Filters& filters, uint16_t* bins,
                  uint64_t* masses) {
  const Filters own = filters;
  float powers[kWeightTile];
  uint32_t highs[kWeightTile];
  uint32_t lows[kWeightTile];
  for (size_t i = 0; i < count; ++i) bins[i] = static_cast<uint16_t>(own.binOf(logits[i]));
  for (size_t i = 0; i < count; ++i) powers[i] = own.filtering.exponent(logits[i]);
  forEachWeight(
      own.filtering, count, [&](size_t i) HIPSORT_INLINE_LAMBDA { return own.measured(powers[i]); },
      [&](size_t first, const SplitWeights& weights) HIPSORT_INLINE_LAMBDA {
        store(highs + first, weights.high);
        store(lows + first, weights.low);
      });
  for (size_t i = 0; i < count; ++i) masses[i] = (uint64_t{highs[i]} << 20) + lows[i];
}

inline uint64_t drawWeightUpTo(const float* logits, uint32_t first, uint32_t end,
                               const Filters& filters, TokenKey cut) {
  const Filters own = filters;
  const float least = withoutNan(logitOf(cut));
  const uint32_t cutToken = tokenOf(cut);
  return sumWeights(own.drawing, end - first, [&](size_t i) HIPSORT_INLINE_LAMBDA {
    const float logit = (logits + first)[i];
    const int winsTie = static_cast<int>(logit == least) &
                        static_cast<int>(first + static_cast<uint32_t>(i) <= cutToken);
    return own.drawExponentOf(logit, (static_cast<int>(logit > least) | winsTie) != 0);
  });
}

inline uint64_t sumTerms(const float* logits, uint32_t first, uint32_t end, KeyInterval kept,
                         const TokenTerm& term, float& least) {
  using Floats = Vec<float>;
  constexpr uint32_t kStep = kLanes<float>;
  const TokenTerm own = term;
  const float best = logitOf(kept.first);
  const float worst = logitOf(kept.last);
  const auto belowBest = splat<Floats>(__builtin_nextafterf(best, kNeverDrawn));
  // Nothing is above +Infinity, and no comparison with NaN holds.
  const auto aboveWorst = splat<Floats>(
      worst < -kNeverDrawn ? __builtin_nextafterf(worst, -kNeverDrawn) : __builtin_nanf(""));
  SplitWeights sums;
  auto lowest = splat<Floats>(least);
  const auto add = [&](Floats logit, uint32_t token) HIPSORT_INLINE_LAMBDA {
    const auto tokens = laneNumbers<Vec<uint32_t>>() + token;
    // A logit that ties with an end of the interval is kept or not by its token.
    const Floats most = tokens >= tokenOf(kept.first) ? splat<Floats>(best) : belowBest;
    const Floats floor = tokens <= tokenOf(kept.last) ? splat<Floats>(worst) : aboveWorst;
    const Floats inside = logit <= most ? logit : splat<Floats>(kNeverDrawn);
    lowest = min(lowest, inside >= floor ? inside : lowest);
    sums.add(SplitWeights::of(inside >= floor ? own.unrounded<Vec<uint32_t>>(logit) : Floats{}));
  };
  for (; end - first >= kStep; first += kStep) add(load<Floats>(logits + first), first);
  if (first < end) {
    auto rest = splat<Floats>(kNeverDrawn);
    std::memcpy(&rest, logits + first, (end - first) * sizeof(float));
    add(rest, first);
  }
  least = leastLane(lowest);
  return sums.total();
}

inline uint32_t findPairs(const uint32_t* tokens, uint32_t count, TokenPair pair,
                          uint32_t* places) {
  using Words = Vec<uint32_t>;
  using Places = Vec<int32_t>;
  constexpr uint32_t kStep = kLanes<uint32_t>;
  uint32_t found = 0;
  uint32_t first = 0;
  for (; first + kStep <= count; first += kStep) {
    const Words unequal =
        pair.differences(load<Words>(tokens + first - 1), load<Words>(tokens + first));
    const unsigned misses = greaterBits(Places{}, as<int32_t>(unequal != 0));
    store(places + found, splitLanes(laneNumbers<Places>() + static_cast<int32_t>(first), misses));
    found += kStep - __builtin_popcount(misses);
  }
  for (; first < count; ++first) {
    if (pair.endsAt(tokens + first)) places[found++] = first;
  }
  return found;
}

}  // namespace hipsort::cpu::HIPSORT_ISA
