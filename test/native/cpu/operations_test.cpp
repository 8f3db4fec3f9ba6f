// Every operation against the reference, bit for bit.
#include <algorithm>
#include <array>
#include <bit>
#include <random>
#include <vector>

#include "common/thread_pool.h"
#include "harness.h"
#include "patterns.h"
#include "reference.h"

namespace hipsort::test {
namespace {

struct Case {
  DType dtype;
  Pattern pattern;
  Order order;
  size_t rows;
  size_t width;
};

template <class Key>
class CaseTest {
 public:
  CaseTest(const Case& given, std::mt19937_64& random)
      : case_(given), size_(given.rows * given.width), keys_(size_) {
    for (size_t row = 0; row < case_.rows; ++row) {
      const std::span<Key> keys = keys_.subspan(row * case_.width, case_.width);
      fillWith(case_.pattern, case_.dtype, case_.order, keys, random);
      for (const int32_t index : referenceArgsort<Key>(keys, case_.dtype, case_.order)) {
        ranks_.push_back(index);
        ranked_.push_back(keys[index]);
      }
    }
  }

  void argsortAndGather() const {
    const Guarded<int32_t> indices(size_);
    execute(ArgSort{rowsAt(keys_.data()), case_.order, indices.data()});
    expect(std::ranges::equal(indices, ranks_), "argsort");

    const Guarded<Key> values(size_);
    ErrorWord error = 0;
    const Gather gather = {rowsAt(keys_.data()), indices.data(), case_.width, values.data(),
                           &error};
    indices.front() = -1;
    execute(gather);
    expect(error == 0 && values.front() == 0 &&
               std::equal(values.begin() + 1, values.end(), ranked_.begin() + 1),
           "gather");
    indices.back() = static_cast<int32_t>(case_.width);
    execute(gather);
    expect(error == errorWordOf(indices.back()) && values.back() == 0, "gather past the row");
  }

  void sort() const {
    std::vector<Key> expected = ranked_;
    for (size_t first = 0; first < size_; first += case_.width) {
      canonicalise(std::span(expected).subspan(first, case_.width), case_.dtype, case_.order);
    }
    const Guarded<Key> values(size_);
    execute(Sort{rowsAt(keys_.data()), case_.order, values.data()});
    expect(std::ranges::equal(values, expected), "sort");
    std::ranges::copy(keys_, values.begin());
    execute(Sort{rowsAt(values.data()), case_.order, values.data()});
    expect(std::ranges::equal(values, expected), "sort in place");
  }

  template <class Value>
  void sortPairs(Value /*type*/) const {
    const Guarded<Value> payload(size_);
    for (size_t i = 0; i < size_; ++i) payload[i] = static_cast<Value>(i % case_.width);
    const Guarded<Key> keys(size_);
    const Guarded<Value> values(size_);
    execute(SortPairs{rowsAt(keys_.data()), case_.order, payload.data(), sizeof(Value), keys.data(),
                      values.data()});
    const auto asValue = [](int32_t rank) { return static_cast<Value>(rank); };
    expect(std::ranges::equal(keys, ranked_) && std::ranges::equal(values, ranks_, {}, {}, asValue),
           "sortPairs");
  }

  // The last `padding` keys of each row must not count.
  void topK(size_t k, bool sorted, size_t padding) const {
    Rows rows = rowsAt(keys_.data());
    rows.width -= padding;
    k = std::clamp<size_t>(k, 1, rows.width);
    const Guarded<Key> values(case_.rows * k);
    const Guarded<int32_t> indices(case_.rows * k);
    execute(TopK{rows, k, case_.order, sorted, values.data(), indices.data()});

    for (size_t row = 0; row < case_.rows; ++row) {
      std::vector<int32_t> expected;
      for (size_t i = row * case_.width; expected.size() < k; ++i) {
        if (static_cast<size_t>(ranks_[i]) < rows.width) expected.push_back(ranks_[i]);
      }
      if (!sorted) std::ranges::sort(expected);
      const auto keyAt = [&](int32_t index) { return keys_[row * case_.width + index]; };
      expect(std::ranges::equal(indices.subspan(row * k, k), expected) &&
                 std::ranges::equal(values.subspan(row * k, k), expected, {}, {}, keyAt),
             sorted ? "top-" : "unsorted top-", k);
    }
  }

  // Each row has a mask of its own, in which a bit is set with this chance.
  void maskedTopK(size_t k, double chance, std::mt19937_64& random) const {
    const size_t stride = maskWords(case_.width);
    const Guarded<uint32_t> words(case_.rows * stride);
    std::bernoulli_distribution isSet(chance);
    for (uint32_t& word : words) {
      for (size_t bit = 0; bit < kMaskBits; ++bit) word = word << 1 | (isSet(random) ? 1 : 0);
    }
    const Mask mask{words.data(), stride};
    const Guarded<Key> values(case_.rows * k);
    const Guarded<int32_t> indices(case_.rows * k);
    execute(
        RaggedTopK{segments(), k, case_.order, values.data(), indices.data(), {mask, case_.width}});

    for (size_t row = 0; row < case_.rows; ++row) {
      std::vector<int32_t> expected;
      for (const int32_t index : std::span(ranks_).subspan(row * case_.width, case_.width)) {
        if (mask.allows(row, index)) expected.push_back(index);
      }
      expected.resize(k, -1);
      expect(std::ranges::equal(indices.subspan(row * k, k), expected), "masked top-", k);
    }
  }

  void argBest() const {
    const Guarded<int32_t> indices(case_.rows);
    const Reduction kind = case_.order.descending ? Reduction::ArgMax : Reduction::ArgMin;
    execute(Reduce{segments(), kind, indices.data(), case_.order.nanLast});
    for (size_t row = 0; row < case_.rows; ++row) {
      expect(indices[row] == ranks_[row * case_.width], "argmax or argmin");
    }
  }

  // Of the keys as unsigned integers, modulo 2^64, along both axes.
  void sums(bool masked, std::mt19937_64& random) const {
    const Guarded<uint32_t> words(maskWords(size_));
    std::ranges::generate(words, std::ref(random));
    const uint32_t* valid = masked ? words.data() : nullptr;
    std::vector<uint64_t> ofRows(case_.rows);
    std::vector<uint64_t> ofColumns(case_.width);
    for (size_t i = 0; i < size_; ++i) {
      if (!isSet(valid, i)) continue;
      ofRows[i / case_.width] += keys_[i];
      ofColumns[i % case_.width] += keys_[i];
    }
    constexpr std::array kUnsigned{DType::Uint8, DType::Uint16, DType::Uint32, DType::Uint64};
    ErrorWord overflow = 0;
    const Guarded<uint64_t> rowSums(case_.rows);
    Reduce op{segments(), Reduction::Sum, rowSums.data(), false, &overflow, {valid}};
    op.input.dtype = kUnsigned[std::countr_zero(sizeof(Key))];
    execute(op);
    expect(std::ranges::equal(rowSums, ofRows), "sum");

    const Guarded<uint64_t> columnSums(case_.width);
    op.results = columnSums.data();
    std::swap(op.input.count, op.input.longest);
    execute(StridedSum{op, case_.width});
    expect(std::ranges::equal(columnSums, ofColumns), "strided sum");
  }

 private:
  Segments segments() const {
    return {keys_.data(), case_.dtype, size_, case_.rows, case_.width, nullptr, nullptr};
  }

  Rows rowsAt(const Key* data) const {
    return {data, case_.dtype, case_.rows, case_.width, case_.width};
  }

  template <class... Parts>
  void expect(bool holds, const Parts&... what) const {
    check(holds, what..., " is wrong for ", case_.rows, " x ", case_.width, " ",
          infoOf(case_.dtype).name, ", pattern ", static_cast<int>(case_.pattern), ", descending ",
          case_.order.descending, ", NaN last ", case_.order.nanLast, ", ", threadCount(),
          " threads");
  }

  Case case_;
  size_t size_;
  Guarded<Key> keys_;
  std::vector<int32_t> ranks_;
  std::vector<Key> ranked_;
};

void testCase(const Case& given, std::span<const size_t> threadCounts, std::mt19937_64& random) {
  withUnsigned(bytesOf(given.dtype), [&]<class Key>(Key) {
    const CaseTest<Key> test(given, random);
    for (const size_t threads : threadCounts) {
      setThreadCount(threads);
      test.argsortAndGather();
      test.sort();
      withUnsigned(size_t{1} << random() % 4, [&](auto type) { test.sortPairs(type); });
      test.topK(1, true, 0);
      test.topK(random() % 64, true, std::min<size_t>(random() % 4, given.width - 1));
      test.topK(given.width >> random() % 10, true, 0);
      test.topK(given.width >> random() % 10, false, 0);
      test.maskedTopK(1 + (given.width >> random() % 14), 1.0 / (1 + (1 << random() % 12)), random);
      test.argBest();
      test.sums(random() % 2 == 0, random);
    }
  });
}

}  // namespace

void testOperations(bool quick) {
  constexpr auto kPatterns = static_cast<size_t>(Pattern::Count);
  std::mt19937_64 random(1);
  const auto test = [&](size_t dtype, size_t pattern, size_t rows, size_t width,
                        std::initializer_list<size_t> threadCounts) {
    const Order order = {.descending = random() % 2 == 0, .nanLast = random() % 2 == 0};
    testCase({static_cast<DType>(dtype), static_cast<Pattern>(pattern), order, rows, width},
             threadCounts, random);
  };
  const auto oneOf = [&](std::initializer_list<DType> dtypes) {
    return static_cast<size_t>(dtypes.begin()[random() % dtypes.size()]);
  };

  // Every size of every sorting network, and every remainder of a partition's block.
  for (size_t width = 1; width <= 600; ++width) {
    test(oneOf({DType::Float32, DType::Int32}), 0, 1, width, {1});
    test(oneOf({DType::Float64, DType::Uint64}), 0, 1, width, {1});
    test(random() % kDTypes.size(), random() % kPatterns, 2, width, {1});
    // Short rows in batches, with and without a last one that is too small for the vectors.
    if (quick && width > 40 && random() % 8 != 0) continue;
    test(random() % kDTypes.size(), random() % kPatterns, 8 + random() % (20 + 3000 / width), width,
         {1});
  }
  for (const size_t width : {601, 1023, 1024, 1025}) {
    test(oneOf({DType::Float32, DType::Int32}), 0, 8 + random() % 40, width, {1});
    test(oneOf({DType::Float64, DType::Int64}), 0, 8 + random() % 40, width, {1});
  }
  for (size_t pattern = 0; pattern < kPatterns; ++pattern) {
    for (size_t dtype = 0; dtype < kDTypes.size(); ++dtype) {
      test(dtype, pattern, 3, 1 + random() % 100, {1});
      test(dtype, pattern, 1, (size_t{512} << random() % 6) + random() % 3 - 1, {1});
    }
    // Large enough for counting, for hashing and for threads.
    for (const size_t dtype :
         {oneOf({DType::Int8, DType::Uint8}),
          oneOf({DType::Float16, DType::BFloat16, DType::Int16, DType::Uint16}),
          oneOf({DType::Float32, DType::Int32, DType::Uint32}),
          oneOf({DType::Float64, DType::Int64, DType::Uint64})}) {
      if (quick && random() % 6 != 0) continue;
      test(dtype, pattern, 1, 65536 + random() % 300000, {1, 5});
    }
  }
  test(oneOf({DType::Float32}), 0, 9000, 33, {4});
  test(oneOf({DType::Int64}), 0, 2, 280000, {2, 4});
  // Long enough for buckets.
  test(oneOf({DType::Float64}), static_cast<size_t>(Pattern::ManyTies), 1, 1100000, {3});
  if (quick) return;
  for (const Pattern pattern :
       {Pattern::NoNan, Pattern::Outliers, Pattern::NearlySorted, Pattern::SkewedTies}) {
    test(oneOf({DType::Float64, DType::Int64}), static_cast<size_t>(pattern), 1, 1200001,
         {1, 3, 16});
  }
}

}  // namespace hipsort::test
