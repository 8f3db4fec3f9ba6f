// The operations that don't sort.
#include "gpu/self_test/cases.h"

namespace hipsort::gpu {
namespace {

// Long enough for blocks to share it.
constexpr uint32_t kSharedWidth = 1 << 16;

Rows rowOf(Trial& trial, const std::vector<int32_t>& elements) {
  return {trial.given(elements), DType::Int32, 1, elements.size(), elements.size()};
}

Segments ones(Trial& trial, uint32_t rows, uint32_t width) {
  const uint32_t length = rows * width;
  return {trial.given(std::vector<int8_t>(length, 1)),
          DType::Int8,
          length,
          rows,
          width,
          nullptr,
          trial.zeros<ErrorWord>()};
}

void trySums(Trial& trial) {
  const auto sums = [&](const Segments& input, const std::vector<int64_t>& results) {
    return Reduce{input, Reduction::Sum, trial.expected(results)};
  };
  trial.check("sum", sums(ones(trial, 1, 8 * kSharedWidth), {8 * kSharedWidth}));
  Segments segments = ones(trial, 1, kSharedWidth);
  // There are too many for each to get a team of its own.
  std::vector<int32_t> offsets(kSharedWidth * 3 / 4, 0);
  std::vector<int64_t> results(offsets.size() - 1, 0);
  offsets.insert(offsets.end(), {5, kSharedWidth});
  results.insert(results.end(), {5, kSharedWidth - 5});
  segments.count = results.size();
  segments.offsets = trial.given(offsets);
  trial.check("sums of segments", sums(segments, results));
  trial.check("sums along an axis", StridedSum{sums(ones(trial, 2, 3), {3, 3}), 2});
  trial.check("cumsum", Scan{ones(trial, 1, 4), false, trial.expected<int64_t>({1, 2, 3, 4})});
}

void tryMasks(Trial& trial) {
  trial.check("compare", Compare{rowOf(trial, {4, 9, 5}),
                                 Compare::With::Range,
                                 {},
                                 trial.expected<uint32_t>({0b101}),
                                 4,
                                 5});
  trial.check("nonzero",
              NonZero{trial.given<uint32_t>({0b1010}), 1, 2, trial.expected<int32_t>({2}),
                      trial.zeros<ErrorWord>(), trial.expected<int32_t>({1, 3}), 2});
}

// Of three elements, the first is null.
void tryNulls(Trial& trial) {
  const auto valid = [&] { return trial.given<uint32_t>({0b110}); };
  const auto indexed = [&](const uint32_t* mask) {
    return IndexedMask{mask, trial.zeros<uint32_t>()};
  };
  const auto row = [&] {
    return Segments{trial.given<int32_t>({4, 9, 5}), DType::Int32, 3, 1, 3, nullptr, nullptr};
  };
  const auto mask = [&](uint32_t bits) { return MaskTarget{trial.expected<uint32_t>({bits}), 1}; };
  trial.check("nulls", MakeMask{StridedBits{.from = valid(), .first = 1, .width = 2}, mask(0b11)});
  trial.check("nulls",
              MakeMask{GatheredBits{valid(), 3, trial.given<int32_t>({2, 0}), 2, 2}, mask(0b01)});
  trial.check("nulls",
              FillMasked{row().data, 4, 3, valid(), trial.expected<int32_t>({7, 9, 5}), 7});
  trial.check("nulls",
              RestoreMasked{row(), indexed(valid()), trial.updated<int32_t>({5, 9, 7}, {5, 9, 4})});
  trial.check("nulls",
              SplitLastTie{row(), indexed(valid()), indexed(trial.given<uint32_t>({0b010})),
                           trial.updated<int32_t>({2, 0, 1}, {2, 1, 0})});
}

// One query, and two, take different kernels.
void tryScores(Trial& trial) {
  for (const uint32_t queries : {1, 2}) {
    const auto vectors = [&](size_t count, const std::vector<float>& elements) {
      return Rows{trial.given(elements), DType::Float32, count, 2, 2};
    };
    std::vector<float> cosines{0.6F, 0, 0.8F, 1};
    cosines.resize(2 * size_t{queries});
    trial.check("scores", Scores{vectors(2, {3, 4, 0, 2}),
                                 vectors(queries, {1, 0, 0, 1}),
                                 Metric::Cosine,
                                 {},
                                 trial.expected(cosines)});
  }
}

}  // namespace

void tryColumns(Trial& trial) {
  trySums(trial);
  tryMasks(trial);
  tryNulls(trial);
  tryScores(trial);
  trial.check("gather", Gather{rowOf(trial, {4, 9, 5}), trial.given<int32_t>({2, 0}), 2,
                               trial.expected<int32_t>({5, 4}), trial.zeros<ErrorWord>()});
  trial.check("cast", Cast{trial.given<int32_t>({4, 9}), DType::Int32, 2, DType::Float32,
                           trial.expected<float>({4, 9}), false, trial.zeros<ErrorWord>()});
  trial.check("a transpose", Transpose{trial.given<int32_t>({1, 2, 3, 4}),
                                       trial.expected<int32_t>({1, 3, 2, 4}), 4, 1, 2, 2});
  const auto search = [&] {
    return SearchSorted{rowOf(trial, {4, 5, 9}),   {}, false,
                        trial.given<int32_t>({6}), 1,  trial.expected<int32_t>({2})};
  };
  trial.check("searchsorted", search());
  trial.checkPast("searchTree", search());
}

}  // namespace hipsort::gpu
