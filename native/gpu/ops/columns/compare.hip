// A block tests a tile of the flat array, whatever its rows, and keeps the bits in shared memory.
// Then it cuts the mask's words out of those, since each row starts a new word.
#include "gpu/block/aligned_row.h"
#include "gpu/ops/divisor.h"
#include "gpu/runtime/task.h"
#include "gpu/vendor/instructions.h"
#include "ops/compare.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kCompareThreads = 256;
constexpr unsigned kMostCompareLoads = 4;

// A block makes the words that start among `stride` elements, and so tests a word more than that.
struct CompareTiling {
  uint32_t stride;
  uint32_t mostWords;  // Of a block.
  uint32_t wordsPerRow;
  bool isPlain;  // A word depends on nothing but its elements' tests.
  Divisor byWidth;
  Divisor byWordsPerRow;
};

// A thread's vectors of a tile, which has `slots` elements. Those outside it have any value.
template <class Key>
struct ComparedVectors {
  static constexpr unsigned kElements = Vector<Key>::kElements;
  Vector<Key> vectors[kMostCompareLoads] = {};
  uint32_t slots;

  static HIPSORT_DEVICE uint32_t slotOf(unsigned load) {
    return (load * kCompareThreads + threadIdx.x) * kElements;
  }

  HIPSORT_DEVICE ComparedVectors(const Key* aligned, uint32_t slots) : slots(slots) {
#pragma unroll
    for (unsigned load = 0; load < kMostCompareLoads; ++load) {
      if (slotOf(load) < slots)
        vectors[load] = {*reinterpret_cast<const uint4*>(aligned + slotOf(load))};
    }
  }

  // Sets each slot's bit to test(load, element).
  template <class Test>
  HIPSORT_DEVICE void testEach(uint8_t* bytes, const Test& test) const {
    storeTests(bytes, [&](unsigned load) {
      uint32_t bits = 0;
#pragma unroll
      for (unsigned i = 0; i < kElements; ++i) {
        if (test(load, i)) bits |= 1U << i;
      }
      return bits;
    });
  }

  // The same, from testVector(load). Where a vector has under 8 bits, lanes share a byte.
  template <class TestVector>
  HIPSORT_DEVICE void storeTests(uint8_t* bytes, const TestVector& testVector) const {
    const auto isLoaded = [&](unsigned load) { return load * kCompareThreads * kElements < slots; };
    uint32_t byLoad = 0;  // A byte for each, so that one shuffle serves them all.
#pragma unroll
    for (unsigned load = 0; load < kMostCompareLoads && isLoaded(load); ++load) {
      const uint32_t bits = testVector(load);
      byLoad |= (bits & 0xFF) << 8 * load;
      if (kElements > 8) bytes[slotOf(load) / 8 + 1] = static_cast<uint8_t>(bits >> 8);
    }
#pragma unroll
    for (unsigned lanes = 1; lanes * kElements < 8; lanes *= 2) {
      byLoad |= vendor::shuffleXor(byLoad, lanes) << lanes * kElements;
    }
#pragma unroll
    for (unsigned load = 0; load < kMostCompareLoads; ++load) {
      if (slotOf(0) % 8 == 0) bytes[slotOf(load) / 8] = static_cast<uint8_t>(byLoad >> 8 * load);
    }
  }
};

// ValueRange::contains() of a vector's eight elements, two at a time.
HIPSORT_DEVICE uint32_t halvesInRange(Vector<uint16_t> vector, ValueRange<uint16_t> range) {
  constexpr uint32_t kOnes = 0x10001;
  const uint32_t minusLow = static_cast<uint16_t>(-range.low) * kOnes;
  const uint32_t span = range.span * kOnes;
  uint32_t outside = 0;
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    const uint32_t ordered = vector.word(i) ^ (vector.word(i) >> 15 & kOnes) * range.magnitude;
    const uint32_t excess =
        vendor::halvesMax<uint16_t>(vendor::halvesSum(ordered, minusLow), span) - span;
    outside += vendor::halvesMin<uint16_t>(excess, kOnes) << 2 * i;
  }
  return ~(outside | outside >> 15);
}

// How one word of the mask follows from the tests.
struct WordRecipe {
  uint32_t firstSlot;
  uint32_t ifFalse;
  uint32_t ifTrue;

  // The word after the first slot's may always be read.
  HIPSORT_DEVICE uint32_t from(const uint32_t* tests) const {
    tests += firstSlot / kMaskBits;
    const uint32_t bits = __funnelshift_r(tests[0], tests[1], firstSlot);
    return (bits & ifTrue) | (~bits & ifFalse);
  }
};

// The words that start among some elements. There may be none.
struct WordRange {
  size_t first;
  uint32_t count;
  uint32_t inRow;   // The first one's place in its row, or the number of a row's words.
  uint32_t column;  // Of the first element.

  static HIPSORT_DEVICE WordRange of(const CompareTiling& tiling, uint32_t width,
                                     size_t firstElement, uint32_t elements) {
    const auto wordsOf = [](uint32_t bits) { return ceilDiv<uint32_t>(bits, kMaskBits); };
    const size_t row = tiling.byWidth.quotientOf(firstElement);
    const auto column = static_cast<uint32_t>(firstElement - row * width);
    const auto rows = static_cast<uint32_t>(tiling.byWidth.quotientOf(column + elements));
    const uint32_t inRow = wordsOf(column);
    const uint32_t end = rows * tiling.wordsPerRow + wordsOf(column + elements - rows * width);
    return {row * tiling.wordsPerRow + inRow, end - inRow, inRow, column};
  }
};

// A range has an instance of its own, with far less code, registers and arguments.
template <class Key, bool IsRange>
__global__ void __launch_bounds__(kCompareThreads)
    compareKernel(Launch launch, CompareTiling tiling, Compare op,
                  std::conditional_t<IsRange, ValueRange<Key>, Comparer<Key>> test) {
  using Vectors = ComparedVectors<Key>;
  __shared__ uint32_t flat[kCompareThreads * kMostCompareLoads * Vectors::kElements / kMaskBits];
  auto* const bytes = reinterpret_cast<uint8_t*>(flat);
  const auto width = static_cast<uint32_t>(op.input.width);
  const size_t first = launch.block() * tiling.stride;
  const auto count = static_cast<uint32_t>(
      lesser<size_t>(op.input.count * width - first, tiling.stride + kMaskBits));
  // Slots count from the aligned vector in which the block's first element lies.
  const auto tile =
      AlignedRow<Key>::of(static_cast<const Key*>(op.input.data) + first, count, count);

  vendor::awaitPreviousKernel();
  const Vectors own(tile.base, tile.end);
  // Only the threads that store words need to find them.
  const auto words = threadIdx.x < tiling.mostWords
                         ? WordRange::of(tiling, width, first, lesser(count, tiling.stride))
                         : WordRange{};
  const auto recipeOf = [&](uint32_t word) {
    const auto row = static_cast<uint32_t>(tiling.byWordsPerRow.quotientOf(words.inRow + word));
    const uint32_t column = (words.inRow + word - row * tiling.wordsPerRow) * kMaskBits;
    const uint32_t length = lesser<uint32_t>(width - column, kMaskBits);
    const uint32_t slot = tile.begin + row * width + column - words.column;
    if (tiling.isPlain) {
      const uint32_t all = lowBits(length);
      return WordRecipe{slot, op.relation.inverted ? all : 0, op.relation.inverted ? 0 : all};
    }
    return WordRecipe{slot, op.finished(words.first + word, 0, length),
                      op.finished(words.first + word, ~0U, length)};
  };
  // This much is done while the loads are on their way.
  WordRecipe recipe = threadIdx.x < words.count ? recipeOf(threadIdx.x) : WordRecipe{};
  uint32_t* const mask = vendor::keptInRegisters(op.mask + words.first);

  const auto keyAt = [&](unsigned load, unsigned i) { return own.vectors[load][i]; };
  if constexpr (IsRange) {
    if constexpr (sizeof(Key) == 2) {
      own.storeTests(bytes, [&](unsigned load) { return halvesInRange(own.vectors[load], test); });
    } else {
      own.testEach(bytes, [&](unsigned load, unsigned i) { return test.contains(keyAt(load, i)); });
    }
  } else if (op.with == Compare::With::Previous) {
    own.testEach(bytes, [&](unsigned load, unsigned i) {
      const uint32_t slot = Vectors::slotOf(load);
      const Key before = i > 0                                 ? keyAt(load, i - 1)
                         : slot < tile.end && first + slot > 0 ? *(tile.base + slot - 1)
                                                               : 0;
      return test.differ(keyAt(load, i), before);
    });
  } else if (const Key* others = static_cast<const Key*>(op.others) + first - tile.begin;
             reinterpret_cast<uintptr_t>(others) % kVectorBytes == 0) {
    const Vectors other(others, tile.end);
    own.testEach(bytes, [&](unsigned load, unsigned i) {
      return test.related(keyAt(load, i), other.vectors[load][i]);
    });
  } else {
    own.testEach(bytes, [&](unsigned load, unsigned i) {
      const uint32_t slot = Vectors::slotOf(load) + i;
      return test.related(keyAt(load, i), slot - tile.begin < count ? others[slot] : 0);
    });
  }
  __syncthreads();

  if (threadIdx.x >= words.count) return;
  mask[threadIdx.x] = recipe.from(flat);
#pragma unroll 1
  for (uint32_t word = threadIdx.x + kCompareThreads; word < words.count; word += kCompareThreads) {
    // Narrow rows have about as many words as elements, so their loop is kept short.
    recipe.firstSlot += kCompareThreads * width;
    if (!tiling.isPlain || tiling.wordsPerRow > 1) recipe = recipeOf(word);
    mask[word] = recipe.from(flat);
  }
}

}  // namespace

Task prepare(const Compare& op, const Target& target) {
  const size_t length = op.input.count * op.input.width;
  const size_t perLoad = kCompareThreads * kVectorBytes / bytesOf(op.input.dtype);
  const size_t loads = std::clamp<size_t>(
      ceilDiv(length, 3 * target.hardware.computeUnits * perLoad), 1, kMostCompareLoads);
  // The rest of a tile is for the slots before the first element, and for the last word.
  const size_t stride = loads * perLoad - 2 * kMaskBits;
  const size_t mostWords = stride / kMaskBits + ceilDiv(stride, op.input.width) + 1;
  const bool isPlain =
      op.with != Compare::With::Previous && op.valid == nullptr && op.joined == nullptr;
  const CompareTiling tiling{static_cast<uint32_t>(stride),
                             static_cast<uint32_t>(mostWords),
                             static_cast<uint32_t>(op.wordsPerRow()),
                             isPlain,
                             Divisor(op.input.width),
                             Divisor(op.wordsPerRow())};
  const Grid grid{ceilDiv<size_t>(length, tiling.stride), kCompareThreads};
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            withUnsigned(bytesOf(op.input.dtype), [&]<class Key>(Key) {
              const Comparer<Key> test(op);
              if (op.with == Compare::With::Range) {
                queue.launchDependent(compareKernel<Key, true>, grid, tiling, op, test.range());
              } else {
                queue.launchDependent(compareKernel<Key, false>, grid, tiling, op, test);
              }
            });
          }};
}

}  // namespace hipsort::gpu
