// The selects and sorts, and the operations that are built on them.
#include <limits>

#include "gpu/planner/plan.h"
#include "gpu/runtime/forced_names.h"
#include "gpu/runtime/tuning.h"
#include "gpu/self_test/cases.h"

namespace hipsort::gpu {
namespace {

// Above 1,024, where rocPRIM leaves its single-block sort.
constexpr uint32_t kWidth = 2048;
constexpr uint32_t kLongWidth = 1 << 15;

// Where the key of this rank goes in an input, so that the right order is known without a sort. A
// prime step visits every position once.
int32_t indexAt(uint32_t rank, uint32_t width = kWidth) {
  return static_cast<int32_t>((rank * 1237 + 77) % width);
}

// Ascending keys, which spread over the lowest `bits`.
template <class Key = uint32_t>
std::vector<Key> ascending(uint32_t width = kWidth, unsigned bits = 8 * sizeof(Key)) {
  const Key step = (std::numeric_limits<Key>::max() >> (8 * sizeof(Key) - bits)) / width;
  return tabulate<Key>(width, [=](uint32_t rank) { return rank * step; });
}

template <class Key>
std::vector<Key> shuffled(const std::vector<Key>& sorted) {
  std::vector<Key> keys(sorted.size());
  for (uint32_t rank = 0; rank < keys.size(); ++rank) {
    keys[indexAt(rank, keys.size())] = sorted[rank];
  }
  return keys;
}

template <class Key>
Rows shuffledRow(Trial& trial, const std::vector<Key>& sorted) {
  const DType dtype = sizeof(Key) == 8 ? DType::Uint64 : DType::Uint32;
  return {trial.given(shuffled(sorted)), dtype, 1, sorted.size(), sorted.size()};
}

Segments asSegment(const Rows& row) {
  return {row.data, row.dtype, row.width, 1, row.width, nullptr, nullptr};
}

int32_t* expectedOrder(Trial& trial, uint32_t k = kWidth, uint32_t width = kWidth) {
  return trial.expected(tabulate<int32_t>(k, [=](uint32_t rank) { return indexAt(rank, width); }));
}

void tryTopK(Trial& trial, std::string_view algorithm, uint32_t k, uint32_t width = kWidth) {
  const std::vector<uint32_t> keys = ascending(width);
  uint32_t* const values = trial.expected<uint32_t>({keys.begin(), keys.begin() + k});
  trial.check(algorithm,
              TopK{shuffledRow(trial, keys), k, {}, true, values, expectedOrder(trial, k, width)},
              algorithm);
}

// The mask lets through the even ranks, so a result with a large k ends in filler.
void tryMaskedTopK(Trial& trial, std::string_view algorithm, uint32_t k) {
  const std::vector<uint32_t> keys = ascending();
  std::vector<uint32_t> mask(maskWords(kWidth));
  std::vector<uint32_t> values(k, UINT32_MAX);
  std::vector<int32_t> indices(k, -1);
  for (uint32_t rank = 0; rank < kWidth; rank += 2) {
    mask[indexAt(rank) / kMaskBits] |= 1U << indexAt(rank) % kMaskBits;
    if (rank / 2 >= k) continue;
    values[rank / 2] = keys[rank];
    indices[rank / 2] = indexAt(rank);
  }
  trial.check(algorithm,
              RaggedTopK{asSegment(shuffledRow(trial, keys)),
                         k,
                         {},
                         trial.expected(values),
                         trial.expected(indices),
                         {{trial.given(mask)}}},
              algorithm);
}

// With k = 0 it sorts the segments wholly.
void trySegments(Trial& trial, std::initializer_list<uint32_t> lengths, uint32_t k) {
  std::vector<uint32_t> keys;
  std::vector<int32_t> offsets{0};
  std::vector<int32_t> order;
  for (const uint32_t length : lengths) {
    std::ranges::copy(shuffled(ascending(length)), std::back_inserter(keys));
    for (uint32_t rank = 0; rank < (k > 0 ? k : length); ++rank) {
      order.push_back(rank < length ? offsets.back() + indexAt(rank, length) : -1);
    }
    offsets.push_back(static_cast<int32_t>(keys.size()));
  }
  const Segments input{trial.given(keys),       DType::Uint32, keys.size(),
                       lengths.size(),          keys.size(),   trial.given(offsets),
                       trial.zeros<ErrorWord>()};
  int32_t* const indices = trial.expected(order);
  if (k == 0) {
    trial.check("a sort of segments",
                RaggedSort{.input = input, .order = {}, .zeros = Zeros::Equal, .indices = indices});
  } else {
    trial.check("a top-k of segments",
                RaggedTopK{input, k, {}, trial.zeros<uint32_t>(order.size()), indices});
  }
}

// Keys of 16 bits take two radix passes for their order, and only a tally to be sorted.
void tryNarrowRange(Trial& trial) {
  const std::vector<uint32_t> keys = ascending(kWidth, 16);
  trial.check(kRangeSortName, ArgSort{shuffledRow(trial, keys), {}, expectedOrder(trial)},
              kRangeSortName);
  trial.check("tally", Sort{shuffledRow(trial, keys), {}, trial.expected(keys)}, kRangeSortName);
}

// The sorted keys have runs of kTies.
void tryRuns(Trial& trial) {
  constexpr uint32_t kTies = 8;
  constexpr uint32_t kRuns = kWidth / kTies;
  const auto sorted = tabulate<uint32_t>(kWidth, [](uint32_t rank) { return rank / kTies; });
  const auto ranks = shuffled(tabulate<int32_t>(kWidth, [](uint32_t i) { return i - i % kTies; }));
  const std::vector<uint32_t> heads(maskWords(kWidth), 0x01010101);
  const auto findRuns = [&] {
    return FindRuns{shuffledRow(trial, sorted),
                    {},
                    trial.expected(heads),
                    trial.zeros<uint32_t>(kWidth),
                    trial.zeros<int32_t>(kWidth)};
  };
  trial.check("groupBy", findRuns());

  const auto starts = tabulate<int32_t>(kRuns + 1, [](uint32_t run) { return run * kTies; });
  trial.check("unique",
              ListRuns{{trial.given(heads), heads.size(), kRuns, trial.expected<int32_t>({kRuns}),
                        trial.zeros<ErrorWord>(), trial.expected(starts), kRuns + 1, kWidth},
                       {trial.expected(std::vector<int32_t>(kRuns, kTies)),
                        {trial.given(sorted), DType::Uint32, 1, kWidth, kWidth},
                        0,
                        trial.expected(tabulate<uint32_t>(kRuns, std::identity()))}});

  const Segments row = asSegment({nullptr, DType::Uint32, 1, kWidth, kWidth});
  const auto order = tabulate<int32_t>(kWidth, [](uint32_t rank) { return indexAt(rank); });
  trial.check("rank", Rank{row, trial.given(order), Ties::Ordinal, 0,
                           trial.expected(shuffled(tabulate<int32_t>(kWidth, std::identity())))});

  FindRuns ranking = findRuns();
  ranking.ranked = trial.expected<uint32_t>({1});
  ranking.rank = {row, ranking.indices, Ties::Min, 0, trial.expected(ranks)};
  trial.check("rank", ranking, kRangeSortName);
}

// Each of 64 keys occurs `ties` times. With one, the row is short enough for a tally in one launch.
void tryFewGroups(Trial& trial, uint32_t ties, std::string_view algorithm) {
  constexpr uint32_t kRuns = 64;
  const uint32_t width = kRuns * ties;
  const auto keys = tabulate<uint32_t>(width, [](uint32_t i) { return i % kRuns; });
  int32_t* const order = trial.expected(
      tabulate<int32_t>(width, [=](uint32_t at) { return at % ties * kRuns + at / ties; }));
  uint32_t* const heads = trial.zeros<uint32_t>(maskWords(width));
  const auto starts = tabulate<int32_t>(kRuns + 1, [=](uint32_t run) { return run * ties; });
  trial.check(
      "groupBy with a size",
      FindAndListRuns{{{trial.given(keys), DType::Uint32, 1, width, width},
                       {},
                       heads,
                       trial.zeros<uint32_t>(width),
                       order},
                      {{heads, maskWords(width), kRuns, trial.expected<int32_t>({kRuns}),
                        trial.zeros<ErrorWord>(), trial.expected(starts), kRuns + 1,
                        static_cast<int32_t>(width)},
                       {trial.expected(std::vector<int32_t>(kRuns, static_cast<int32_t>(ties))),
                        {order, DType::Int32, 1, width, width},
                        0,
                        trial.expected(tabulate<int32_t>(kRuns, std::identity()))}}},
      algorithm);
}

void tryHistogram(Trial& trial) {
  const Rows row{trial.given<uint8_t>({9, 4, 9}), DType::Uint8, 1, 3, 3};
  trial.check("histogram",
              FindRuns{row,
                       {},
                       trial.expected<uint32_t>({0b011}),
                       trial.zeros<uint8_t>(3),
                       trial.zeros<int32_t>(3),
                       trial.expected<uint32_t>({1}),
                       {asSegment(row), nullptr, Ties::Min, 0, trial.expected<int32_t>({1, 0, 1})}},
              kRangeSortName);
}

// The two columns don't fit one word.
void tryLexSort(Trial& trial) {
  const auto keys = ascending<uint64_t>();
  const auto column = [&](const auto& keyAt) {
    return SortColumn{trial.given(shuffled(tabulate<uint64_t>(kWidth, keyAt))), DType::Uint64, {}};
  };
  trial.check("lexsort", LexSort{{column([&](uint32_t rank) { return keys[rank / 2]; }),
                                  column([&](uint32_t rank) { return keys[rank]; })},
                                 1,
                                 kWidth,
                                 expectedOrder(trial)});
}

// Each of these widths takes different kernels, and so do 16-bit keys and offsets.
void tryQuantiles(Trial& trial) {
  const auto median = [&](const std::vector<uint32_t>& keys) {
    double* const value = trial.expected<double>({static_cast<double>(keys[keys.size() / 2])});
    return Quantiles{{0.5}, nullptr, 1, QuantileMethod::Higher, false, value};
  };
  for (const uint32_t width : {32U, kWidth, kLongWidth}) {
    const std::vector<uint32_t> keys = ascending(width);
    trial.check("quantile", SelectQuantiles{asSegment(shuffledRow(trial, keys)), median(keys)});
  }
  const Segments narrow{trial.given(shuffled(ascending<uint16_t>(kLongWidth))),
                        DType::Uint16,
                        kLongWidth,
                        1,
                        kLongWidth,
                        nullptr,
                        nullptr};
  trial.check("quantile", SelectQuantiles{narrow, median(ascending(kLongWidth, 16))});
  const std::vector<uint32_t> keys = ascending();
  Segments segment = asSegment(shuffledRow(trial, keys));
  segment.offsets = trial.given<int32_t>({0, kWidth});
  segment.error = trial.zeros<ErrorWord>();
  trial.check("quantile", SelectQuantiles{segment, median(keys)});
  trial.check("quantile",
              PickQuantiles{asSegment({trial.given(keys), DType::Uint32, 1, kWidth, kWidth}),
                            median(keys)});
}

}  // namespace

void tryPlannedAlgorithms(Trial& trial) {
  for (size_t number = 0; number < kAlgorithmNames.size(); ++number) {
    const auto algorithm = static_cast<Algorithm>(number);
    const std::string_view name = kAlgorithmNames[number];
    if (!isVendorSort(name) && wantsVendorSortsOnly()) continue;
    Problem problem{};
    problem.rows = 1;
    problem.width = problem.k = kWidth;
    problem.keyBytes = sizeof(uint32_t);
    // As much of the row as this algorithm can keep: for lane select, 32.
    while (problem.k > 0 && !canRun(algorithm, problem)) problem.k /= 2;
    if (problem.k == 0) continue;
    tryTopK(trial, name, problem.k);
    if (!isVendorSort(name)) tryMaskedTopK(trial, name, problem.k);
  }
}

void tryOrdering(Trial& trial) {
  trial.check("radixSort of 64 bits",
              ArgSort{shuffledRow(trial, ascending<uint64_t>()), {}, expectedOrder(trial)},
              "radixSort");
  const Rows keys{trial.given<uint32_t>({7, 5, 0}), DType::Uint32, 1, 3, 3};
  trial.check("a top-k with lengths", PrefixTopK{{keys,
                                                  3,
                                                  {},
                                                  true,
                                                  trial.expected<uint32_t>({5, 7, UINT32_MAX}),
                                                  trial.expected<int32_t>({1, 0, -1})},
                                                 trial.given<int32_t>({2}),
                                                 trial.zeros<ErrorWord>()});
  for (const uint32_t k : {0, 8, 64}) trySegments(trial, {9, 8200}, k);
  trySegments(trial, {kLongWidth}, 0);
  tryTopK(trial, "sampleSelect", 256, kLongWidth);  // It filters only a long row.
  tryNarrowRange(trial);
  tryFewGroups(trial, 32, kRangeSortName);
  tryFewGroups(trial, 1, "");
  tryHistogram(trial);
  tryRuns(trial);
  tryLexSort(trial);
  tryQuantiles(trial);
}

}  // namespace hipsort::gpu
