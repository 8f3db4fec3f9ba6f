// One instruction set's table of loops. CMakeLists.txt compiles this file once for each instruction
// set.
#include "cpu/simd/candidates.h"
#include "cpu/simd/codec.h"
#include "cpu/simd/dispatch.h"
#include "cpu/simd/fill.h"
#include "cpu/simd/first_least.h"
#include "cpu/simd/in_range.h"
#include "cpu/simd/masks.h"
#include "cpu/simd/mass_estimate.h"
#include "cpu/simd/packing.h"
#include "cpu/simd/quicksort.h"
#include "cpu/simd/sampling.h"
#include "cpu/simd/short_rows.h"
#include "cpu/simd/sums.h"
#include "cpu/simd/survey.h"

namespace hipsort::cpu::HIPSORT_ISA {

template <class Key>
constexpr KeyLoops<Key> kKeyLoops = {
    .encode = encode<Key>,
    .decode = decode<Key>,

    .risingLength = risingLength<Key>,
    .extent = extent<Key>,
    .leastOfGroups = leastOfGroups<Key>,
    .leastOfColumns = leastOfColumns<Key>,
    .firstLeast = firstLeast<Key>,
    .collect = collect<Key>,
    .collectFew = collectFew<Key>,
    .sieve = sieve<Key>,
    .pack32 = pack<Key, int32_t>,
    .pack64 = pack<Key, int64_t>,
    .packRows = packRows<Key>,
    .fill = fill<Key>,
    .keepClear = keepClear<Key>,
};

template <class T>
constexpr OrdinalLoops<T> kOrdinalLoops = {
    .sort = sort<T>,
    .sortSideBySide = sortSideBySide<T>,
    .select = select<T>,
    .sortAround = sortAround<T>,
    .partition = partition<T>,
    .findUpTo = findUpTo<T>,
    .keepUpTo = keepUpTo<T>,
    .findTie = findTie<T>,
    .unpack = unpack<T>,
    .inRange = inRange<T>,
};

template <class... Terms>
constexpr AllSumLoops sumLoopsOf(SumLoopsOf<Terms...> /*list*/) {
  return {SumLoops<Terms>{sumRows<Terms>, addRows<Terms>, scanVectors<Terms>}...};
}

extern constexpr Isa kIsa = {
    kKeyLoops<uint8_t>,
    kKeyLoops<uint16_t>,
    kKeyLoops<uint32_t>,
    kKeyLoops<uint64_t>,
    kOrdinalLoops<int32_t>,
    kOrdinalLoops<int64_t>,
    sumLoopsOf(AllSumLoops{}),
    {widen, applyMask, weighTiles, estimateTiles, weigh, drawWeightUpTo, sumTerms, listBest,
     weighRows, findPairs},
    HIPSORT_ISA_NAME,
    kVectorBytes,
    gatherBits,
    cutIntoRows,
    readOnce,
    locate,
};

}  // namespace hipsort::cpu::HIPSORT_ISA
