// Sums in 64-bit lanes. Element i of a row goes to lane i % kSumLanes at any vector width, so a
// float sum has the same bits at each instruction set, and whatever padding follows it.
#pragma once

#include "cpu/simd/arithmetic_intrinsics.h"
#include "cpu/simd/dispatch.h"
#include "cpu/simd/intrinsics.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class Terms>
class TermReader {
 public:
  using Bits = typename Terms::Bits;
  using Lanes = Vec<SumWord<Terms>>;
  static constexpr size_t kPart = kLanesOf<Lanes>;
  static constexpr size_t kParts = kSumLanes / kPart;
  static constexpr bool kIsWide = std::is_same_v<typename Terms::Sum, WideSum>;

  HIPSORT_INLINE TermReader(const Addends<Terms>& addends, RowRange rows)
      : in_(addends),
        ahead_(rows.stride > rows.width ? rows.stride : kFetchAheadBytes / sizeof(Bits)) {}

  // Calls add(at, part, terms) for each vector of each step of kSumLanes elements, and
  // counted(at, bits) for each step. Nulls are zero, as is all that follows the last element.
  template <class Add, class Counted>
  HIPSORT_INLINE void read(size_t first, size_t count, const Add& add,
                           const Counted& counted) const {
    const Bits* data = in_.data + first;
    const auto addStep = [&](size_t at, const Bits* from, uint32_t bits,
                             size_t own = kSumLanes) HIPSORT_INLINE_LAMBDA {
      unroll<kParts>([&](size_t part) HIPSORT_INLINE_LAMBDA {
        if (part * kPart >= own) return;
        const auto terms = as<uint64_t>(widened(from + part * kPart));
        add(at, part,
            as<SumWord<Terms>>(selectLanes(bits >> part * kPart, terms, Vec<uint64_t>{})));
      });
      counted(at, bits);
    };
    fetchAhead(data, 1);
    // Of two parts, masking one is quicker than a branch.
    constexpr bool kSkipsParts = kParts > 2;
    if (count - 1 < kSumLanes / 2 && first + kSumLanes <= in_.length)
      return addStep(0, data, bitsAt(in_.valid, first, count), kSkipsParts ? count : kSumLanes / 2);
    size_t at = 0;
    if (in_.valid == nullptr) {
      for (; at + kSumLanes <= count; at += kSumLanes) {
        fetchAhead(data + at, kSumLanes);
        unroll<kParts>([&](size_t part) HIPSORT_INLINE_LAMBDA {
          add(at, part, widened(data + at + part * kPart));
        });
      }
    } else {
      const uint32_t* words = in_.valid + first / kMaskBits;
      const size_t shift = first % kMaskBits;
      const size_t next = shift != 0 ? 1 : 0;
      for (; at + kMaskBits <= count; at += kMaskBits, ++words) {
        const auto bits =
            static_cast<uint32_t>((words[0] | uint64_t{words[next]} << kMaskBits) >> shift);
        fetchAhead(data + at, kMaskBits);
        addStep(at, data + at, bits);
        addStep(at + kSumLanes, data + at + kSumLanes, bits >> kSumLanes);
      }
    }
    for (; at < count; at += kSumLanes) {
      const size_t own = min(count - at, kSumLanes);
      const Bits* from = data + at;
      Bits last[kSumLanes];
      if (first + at + kSumLanes > in_.length) [[unlikely]] {
        for (size_t i = 0; i < kSumLanes; ++i) last[i] = from[min(i, own - 1)];
        from = last;
      }
      addStep(at, from, bitsAt(in_.valid, first + at, own), kSkipsParts ? own : kSumLanes);
    }
  }

  // What a WideSum keeps beside the terms themselves.
  HIPSORT_INLINE Lanes uppersOf(Lanes terms) const {
    return ((terms ^ in_.terms.sign) >> 32) - (in_.terms.sign >> 32);
  }

  // As Terms does it.
  HIPSORT_INLINE Lanes widened(const Bits* from) const {
    if constexpr (std::is_same_v<Terms, HalfTerms>) {
      const HalfFormat format = in_.terms.format;
      // g++ takes a vector of only two 32-bit lanes one lane at a time.
      const auto bits = [&]() HIPSORT_INLINE_LAMBDA {
        if constexpr (kPart > 2) {
          return convert<int32_t>(load<Vec<Bits, kPart>>(from));
        } else {
          const auto pair = as<Bits>(Vec<uint32_t>{load<uint32_t>(from)});
          return as<int32_t>(__builtin_shufflevector(pair, Vec<Bits>{}, 0, 8, 1, 9, 2, 10, 3, 11));
        }
      }();
      const auto magnitude = (bits & 0x7FFF) << format.shift;
      const auto special = (magnitude >= static_cast<int32_t>(format.infinity)) & 0x7F800000;
      const auto floats = as<float>(magnitude | special | (bits & 0x8000) << 16) * format.scale;
      return toDoubles(load<Vec<float, kPart>>(&floats));
    } else if constexpr (sizeof(Bits) == 8) {
      return load<Lanes>(from);
    } else if constexpr (std::is_floating_point_v<typename Terms::Sum>) {
      return toDoubles(load<Vec<float, kPart>>(from));
    } else {
      return (zeroExtended(from) ^ in_.terms.sign) - in_.terms.sign;
    }
  }

 private:
  HIPSORT_INLINE void fetchAhead(const Bits* from, size_t count) const {
    for (size_t i = 0; i < count; i += kWidestVectorBytes / sizeof(Bits))
      __builtin_prefetch(from + ahead_ + i);
  }

  Addends<Terms> in_;
  size_t ahead_;  // From an element to the one that is fetched meanwhile.
};

// Adds the upper half of the lanes to the lower, as foldLanes goes on to, until one vector is left.
template <size_t Parts, class V>
HIPSORT_INLINE V sumOfParts(V* parts) {
  if constexpr (Parts == 1) {
    return parts[0];
  } else {
    unroll<Parts / 2>([&](size_t i) HIPSORT_INLINE_LAMBDA { parts[i] += parts[i + Parts / 2]; });
    return sumOfParts<Parts / 2>(parts);
  }
}

template <class Terms>
void sumRows(const Addends<Terms>& addends, RowRange rows, typename Terms::Sum* sums) {
  using Reader = TermReader<Terms>;
  using Lanes = typename Reader::Lanes;
  const Reader reader(addends, rows);
  for (size_t row = 0; row < rows.count; ++row) {
    if constexpr (kVectorBytes == 16 && !std::is_floating_point_v<typename Terms::Sum>) {
      // Integers add up in any order, and the compiler's own loop beats two lanes.
      if (addends.valid == nullptr) {
        typename Terms::Sum sum{};
        for (const auto bits : std::span(addends.data + rows.startOf(row), rows.widthOf(row)))
          sum += addends.terms(bits);
        sums[row] = sum;
        continue;
      }
    }
    // One by one, or g++ clears them in memory, which takes longer than summing a short row.
    Lanes lanes[Reader::kParts];
    unroll<Reader::kParts>([&](size_t part) HIPSORT_INLINE_LAMBDA { lanes[part] = Lanes{}; });
    [[maybe_unused]] Lanes uppers{};
    const auto add = [&](size_t /*at*/, size_t part, Lanes terms) HIPSORT_INLINE_LAMBDA {
      lanes[part] += terms;
      if constexpr (Reader::kIsWide) uppers += reader.uppersOf(terms);
    };
    reader.read(rows.startOf(row), rows.widthOf(row), add, [](size_t, uint32_t) {});
    if constexpr (Reader::kIsWide) {
      // Even lanes add up the one, and odd lanes the other.
      Lanes both = sumOfParts<Reader::kParts>(lanes);
      tradeLanes<1>(both, uppers);
      both += uppers;
      if constexpr (Reader::kPart > 4) both += swapLanes<4>(both);
      if constexpr (Reader::kPart > 2) both += swapLanes<2>(both);
      store(&sums[row], __builtin_shufflevector(both, both, 0, 1));
    } else {
      sums[row] = foldLanes(sumOfParts<Reader::kParts>(lanes),
                            [](Lanes a, Lanes b) HIPSORT_INLINE_LAMBDA { return a + b; });
    }
  }
}

template <class Terms>
void addRows(const Addends<Terms>& addends, RowRange rows, ColumnSums<Terms>& columns) {
  using Reader = TermReader<Terms>;
  using Lanes = typename Reader::Lanes;
  using Counts = Vec<uint32_t>;
  const Reader reader(addends, rows);
  bool areUnset = columns.areUnset;
  const auto increase = [&]<class V>(auto* to, V more) HIPSORT_INLINE_LAMBDA {
    store(to, (areUnset ? V{} : load<V>(to)) + more);
  };
  const auto add = [&](size_t at, size_t part, Lanes terms) HIPSORT_INLINE_LAMBDA {
    at += part * Reader::kPart;
    increase(columns.sums + at, terms);
    if constexpr (Reader::kIsWide) increase(columns.uppers + at, reader.uppersOf(terms));
  };
  const auto count = [&, wanted = columns.areCounted](size_t at,
                                                      uint32_t bits) HIPSORT_INLINE_LAMBDA {
    for (size_t i = 0; wanted && i < kSumLanes; i += kLanesOf<Counts>) {
      increase(columns.counts + at + i, selectLanes(bits >> i, splat<Counts>(1), Counts{}));
    }
  };
  for (size_t row = 0; row < rows.count; ++row) {
    reader.read(rows.first + row * rows.stride, rows.width, add, count);
    areUnset = false;
  }
  columns.areUnset = areUnset;
}

// Lane i takes lane i - Distance, or zero.
template <size_t Distance, class V>
HIPSORT_INLINE V shiftLanesUp(V vector) {
  return [&]<size_t... I>(std::index_sequence<I...>) HIPSORT_INLINE_LAMBDA {
    return __builtin_shufflevector(V{}, vector, (I + sizeof...(I) - Distance)...);
  }(std::make_index_sequence<kLanesOf<V>>{});
}

template <class Terms>
size_t scanVectors(const Addends<Terms>& addends, uint64_t& sum, uint64_t* sums, bool& overflowed) {
  using Lanes = Vec<uint64_t>;
  constexpr size_t kStep = kLanesOf<Lanes>;
  if constexpr (kStep < 4 || !std::is_same_v<typename Terms::Sum, uint64_t>) {
    return 0;
  } else {
    const TermReader<Terms> reader(addends, {0, addends.length});
    const size_t count = addends.length / kStep * kStep;
    const typename Terms::Bits* data = addends.data;
    const uint64_t sign = addends.terms.sign;
    Lanes before = splat<Lanes>(sum);
    Lanes overflows{};
    for (size_t i = 0; i < count; i += kStep) {
      const Lanes terms = reader.widened(data + i);
      Lanes own = terms + shiftLanesUp<1>(terms);
      own += shiftLanesUp<2>(own);
      if constexpr (kStep > 4) own += shiftLanesUp<4>(own);
      const Lanes after = before + own;
      fetchForWriting(sums + i);
      store(sums + i, after);
      before += splat<Lanes>(own[kStep - 1]);
      if constexpr (sizeof(*data) == 8) {
        // The carries out of the top bit and into it. An unsigned sum must have none of the first,
        // and a signed one both or neither.
        const Lanes earlier = after - terms;
        overflows |=
            ((earlier & terms) | ((earlier | terms) & ~after)) ^ ((earlier ^ terms ^ after) & sign);
      }
    }
    overflowed = unionOfLanes(overflows) >> 63 != 0;
    sum = before[0];
    return count;
  }
}

}  // namespace hipsort::cpu::HIPSORT_ISA
