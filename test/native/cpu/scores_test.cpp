// Scores of small integers, which every dtype holds and every order of summing gets exactly.
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

#include "harness.h"

namespace hipsort::test {
namespace {

void storeAs(DType dtype, int value, std::byte* to) {
  auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  if (dtype == DType::BFloat16) bits >>= 16;
  if (dtype == DType::Float16 && value != 0) {
    bits = (bits >> 16 & 0x8000) | (((bits & 0x7FFFFFFF) >> 13) - (112 << 10));
  }
  if (bytesOf(dtype) == 1) bits = static_cast<uint32_t>(value);
  std::memcpy(to, &bits, bytesOf(dtype));
}

struct RandomRows {
  std::vector<int> numbers;
  Guarded<std::byte> bytes;
  Rows rows;

  RandomRows(DType dtype, size_t count, size_t width, std::mt19937& random)
      : numbers(count * width),
        bytes(numbers.size() * bytesOf(dtype)),
        rows{bytes.data(), dtype, count, width, width} {
    for (size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = static_cast<int>(random() % 17) - 8;
      storeAs(dtype, numbers[i], &bytes[i * bytesOf(dtype)]);
    }
  }
};

double expectedScore(Metric metric, const int* x, const int* query, size_t width) {
  double dot = 0, xSquares = 0, querySquares = 0, bits = 0;
  for (size_t i = 0; i < width; ++i) {
    dot += x[i] * query[i];
    xSquares += x[i] * x[i];
    querySquares += query[i] * query[i];
    bits += std::popcount(static_cast<uint8_t>(x[i] ^ query[i]));
  }
  if (metric == Metric::Hamming) return bits;
  if (metric == Metric::L2) return xSquares + querySquares - 2 * dot;
  return metric == Metric::Dot || dot == 0 ? dot : dot / std::sqrt(xSquares * querySquares);
}

void testPairing(DType dtype, DType queryType, Metric metric) {
  constexpr size_t kQueries = 5;
  std::mt19937 random(1);
  for (const size_t width : {1, 15, 64, 97, 17000}) {
    // Short rows go a whole vector of them at a time, but for those at the end of the array.
    const size_t rows = width < 97 ? 32 : 7;
    const RandomRows vectors(dtype, rows, width, random);
    const RandomRows queries(queryType, kQueries, width, random);
    const Guarded<float> scores(kQueries * rows);
    execute(Scores{vectors.rows, queries.rows, metric, {}, scores.data()});
    for (size_t i = 0; i < scores.size(); ++i) {
      const double expected = expectedScore(metric, &vectors.numbers[i % rows * width],
                                            &queries.numbers[i / rows * width], width);
      check(std::abs(scores[i] - expected) < 1e-6, "metric ", static_cast<int>(metric), " of ",
            width, " ", infoOf(dtype).name, " is ", scores[i], ", not ", expected);
    }
  }
}

}  // namespace

void testScores() {
  using enum DType;
  for (const Metric metric : {Metric::Dot, Metric::Cosine, Metric::L2}) {
    for (const DType dtype : {Float32, Float16, BFloat16, Int8}) testPairing(dtype, dtype, metric);
    testPairing(Int8, Float32, metric);
  }
  testPairing(Uint8, Uint8, Metric::Hamming);
}

}  // namespace hipsort::test
