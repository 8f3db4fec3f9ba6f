// Inputs, each of which steers the kernels down a different path.
#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <span>
#include <vector>

#include "reference.h"

namespace hipsort::test {

enum class Pattern : uint8_t {
  RandomBits,
  NoNan,
  Negative,
  Equal,
  Extremes,
  FewValues,
  ThousandsOfValues,
  NarrowRange,
  MiddlingRange,
  WideSteps,
  ManyTies,
  SkewedTies,
  Outliers,
  MostlyOneValue,
  Clusters,
  PowersOfTwo,
  Rising,
  Falling,
  FallingWithTies,
  NearlySorted,
  SortedRuns,
  SortedRunsWithTies,
  Count,
};

template <class Key>
void fillWith(Pattern pattern, DType dtype, Order order, std::span<Key> keys,
              std::mt19937_64& random) {
  constexpr int kBits = 8 * sizeof(Key);
  constexpr uint64_t kSign = uint64_t{1} << (kBits - 1);
  const uint64_t infinity = infoOf(dtype).infinityBits;
  const std::array<uint64_t, 10> extremes = {0,
                                             1,
                                             kSign,
                                             kSign + 1,
                                             kSign - 1,
                                             ~uint64_t{0},
                                             infinity,
                                             kSign | infinity,
                                             infinity + 1,
                                             infinity - 1};
  const Order reversed = {.descending = !order.descending, .nanLast = order.nanLast};
  const uint64_t base = random();
  const auto oneOf = [&](uint64_t values) {
    return (random() % values + base) * 0xD1342543DE82EF95U;
  };
  const auto fill = [&](const auto& next) {
    std::ranges::generate(keys, [&] { return static_cast<Key>(next()); });
  };
  const auto arrange = [&](std::span<Key> part, Order by) {
    const std::vector<Key> copy(part.begin(), part.end());
    std::ranges::transform(referenceArgsort<Key>(copy, dtype, by), part.begin(),
                           [&](int32_t index) { return copy[index]; });
  };

  switch (pattern) {
    case Pattern::NoNan:
      return fill([&] { return random() & ~(kSign >> 1); });
    case Pattern::Negative:
      return fill([&] { return (random() | kSign) & ~(kSign >> 1); });
    case Pattern::Equal:
      return fill([&] { return extremes[base % extremes.size()]; });
    case Pattern::Extremes:
      return fill([&] { return extremes[random() % extremes.size()]; });
    case Pattern::FewValues:
      return fill([&] { return oneOf(5); });
    case Pattern::ThousandsOfValues:
      return fill([&] { return oneOf(3000 + base % 2000); });
    case Pattern::NarrowRange:
      return fill([&] { return base + random() % (keys.size() / 8 + 2); });
    case Pattern::MiddlingRange:
      return fill([&] { return base + random() % (2 * keys.size()); });
    case Pattern::WideSteps:
      return fill([&] { return (random() >> base % kBits) << (base >> 8) % kBits; });
    case Pattern::ManyTies:
      return fill([&] { return oneOf(keys.size() / 8 + 1); });
    case Pattern::SkewedTies:
      return fill([&] { return oneOf(random() % 3 == 0 ? 2 : keys.size() / 32 + 1); });
    case Pattern::Outliers:
      return fill([&] { return random() % 500 == 0 ? random() : random() % 100000; });
    case Pattern::MostlyOneValue:
      return fill([&] { return random() % 20 == 0 ? random() : kSign | infinity; });
    case Pattern::Clusters:
      return fill([&] { return oneOf(keys.size() / 16 + 1) + random() % 8; });
    case Pattern::PowersOfTwo:
      return fill([&] { return random() >> random() % 64; });
    case Pattern::FallingWithTies:
      fill([&] { return oneOf(keys.size() / 4 + 1); });
      return arrange(keys, reversed);
    default:
      fill([&] { return random(); });
  }

  if (pattern == Pattern::Rising || pattern == Pattern::Falling)
    arrange(keys, pattern == Pattern::Falling ? reversed : order);
  if (pattern == Pattern::NearlySorted) {
    arrange(keys, order);
    for (size_t i = 0; i <= keys.size() / 5000; ++i) {
      std::swap(keys[random() % keys.size()], keys[random() % keys.size()]);
    }
  }
  if (pattern == Pattern::SortedRunsWithTies)
    fill([&] { return oneOf(keys.size() / 16 + 1) + random() % 2; });
  if (pattern == Pattern::SortedRuns || pattern == Pattern::SortedRunsWithTies) {
    const size_t longest = keys.size() / (1 + base % 12) + 1;
    for (size_t first = 0, length = 0; first < keys.size(); first += length) {
      length = std::min(random() % longest + 1, keys.size() - first);
      arrange(keys.subspan(first, length), order);
    }
  }
}

}  // namespace hipsort::test
