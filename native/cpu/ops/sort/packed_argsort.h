// Argsort as a plain sort of words that hold a key above its index, which makes it stable.
//
// A key that doesn't fit gives its leading bits alone. Runs of words that tie on those are then
// sorted again on the bits that follow.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>

#include "cpu/ops/sort/parallel_sort.h"
#include "cpu/ops/sort/run_merge.h"

namespace hipsort::cpu {

template <class Key, class Word>
class PackedArgsort {
 public:
  using T = Ordinal<Key>;

  PackedArgsort(Keys<Key> keys, KeyRange<T> extent)
      : keys_(keys),
        low_(extent.bounds.low),
        stepBits_(extent.stepBits),
        keyBits_(std::bit_width(extent.steps())),
        indexBits_(std::bit_width(keys.count - 1)) {}

  // Takes one word of scratch a key.
  void run(int32_t* indices, Workspace workspace) const {
    Word* words = workspace.take<Word>(keys_.count);
    const int dropBits = bitsLeftAfter(keyBits_);
    const auto pack = [&](size_t first, size_t count, Word* to) {
      packLoop()(keys_.slice(first, count), first, {low_, stepBits_ + dropBits, indexBits_}, to);
    };
    if (const RunMerge merge(keys_); merge.applies()) {
      merge.run(words, workspace.threads, pack);
    } else {
      streamChunks<Word>(keys_.count, workspace.threads,
                         [&](Chunk chunk) { pack(chunk.first, chunk.count, words + chunk.first); });
      sortWords(words, keys_.count, workspace.threads);
    }
    breakTies(words, keys_.count, dropBits, workspace.threads);
    streamChunks<Word>(keys_.count, workspace.threads, [&](Chunk chunk) {
      ordinalLoops<Word>().unpack(words + chunk.first, chunk.count, indexBits_,
                                  indices + chunk.first);
    });
  }

  // The same for `rows` consecutive rows. The constructor takes the first row's keys, and the range
  // of all. sortRows() sorts each row's words. Only the first `kept` of each row need be right.
  template <class SortRows>
  void runOnRows(size_t rows, size_t kept, Word* words, int32_t* indices,
                 const SortRows& sortRows) const {
    const size_t width = keys_.count;
    const size_t count = rows * width;
    const int dropBits = bitsLeftAfter(keyBits_);
    keyLoops<Key>().packRows(keys_.slice(0, count), width, {low_, stepBits_ + dropBits, indexBits_},
                             words);
    sortRows();
    for (size_t first = 0; dropBits > 0; first += width) {
      const size_t tie =
          first + ordinalLoops<Word>().findTie(words + first, count - first, indexBits_);
      if (tie == count) break;
      first = tie / width * width;
      size_t end = first + kept;
      if (tie >= end) continue;
      while (end < first + width && areTied(words[end - 1], words[end])) ++end;
      PackedArgsort row = *this;
      row.keys_.data += first;
      // A row that starts with a tie is likely to have many.
      if (tie - first < kWidestLanes && row.areTiesReal({words + tie, end - tie})) continue;
      row.breakTiesAlone(words + tie, end - tie, dropBits);
    }
    ordinalLoops<Word>().unpack(words, count, indexBits_, indices);
  }

 private:
  using Unsigned = std::make_unsigned_t<Word>;
  static constexpr int kWordBits = 8 * sizeof(Word);

  static auto packLoop() {
    if constexpr (sizeof(Word) == 4) {
      return keyLoops<Key>().pack32;
    } else {
      return keyLoops<Key>().pack64;
    }
  }

  int bitsLeftAfter(int bits) const { return std::max(bits + indexBits_ - kWordBits, 0); }

  static void sortWords(Word* words, size_t count, size_t threads) {
    sortOrdinals<Word>({words, count}, threads);
  }

  // Sorts each run of words with equal prefixes by the low `bitsLeft` bits of their keys, which
  // didn't fit in the words.
  void breakTies(Word* words, size_t count, int bitsLeft, size_t threads) const {
    if (bitsLeft == 0) return;
    threads = threadsFor(count, kSortedKeysPerThread, threads);
    if (threads == 1) return breakTiesAlone(words, count, bitsLeft);

    // Runs that lie across the start of a chunk may be huge, so each gets all the threads.
    // Each search starts where the last ended, so the parts never overlap, whatever the words hold.
    std::array<std::span<Word>, kMaxThreadsPerRow + 1> borders;
    const auto prefixOf = [&](Word word) { return word >> indexBits_; };
    Word* searched = words;
    for (size_t i = 0; i < threads; ++i) {
      const Word prefix = prefixOf(words[Chunk::of(count, threads, i).first]);
      borders[i] = std::ranges::equal_range(searched, words + count, prefix, {}, prefixOf);
      searched = borders[i].data() + borders[i].size();
    }
    borders[threads] = {words + count, 0};
    parallelFor(threads, threads, [&](size_t i, size_t /*worker*/) {
      Word* first = borders[i].data() + borders[i].size();
      breakTiesAlone(first, borders[i + 1].data() - first, bitsLeft);
    });
    for (const std::span<Word> border : std::span(borders).first(threads)) {
      if (border.size() > 1) sortRun(border.data(), border.size(), bitsLeft, threads);
    }
  }

  void breakTiesAlone(Word* words, size_t count, int bitsLeft) const {
    const OrdinalLoops<Word>& loops = ordinalLoops<Word>();
    for (size_t end = 0; end < count;) {
      const size_t first = end + loops.findTie(words + end, count - end, indexBits_);
      if (first == count) return;
      for (end = first + 2; end < count && areTied(words[end], words[first]);) ++end;
      if (!haveOneKey(words + first, end - first, words + count))
        sortRun(words + first, end - first, bitsLeft, 1);
    }
  }

  // Most ties are real, and those are in order already. Their keys lie all over memory, so this
  // fetches ahead, into the runs that follow too.
  bool haveOneKey(const Word* words, size_t count, const Word* end) const {
    constexpr ptrdiff_t kAhead = 32;
    const Key first = keys_.data[indexOf(*words)];
    for (const Word* word = words; word < words + count; ++word) {
      if (end - word > kAhead) __builtin_prefetch(keys_.data + indexOf(word[kAhead]));
      if (keys_.data[indexOf(*word)] != first) return false;
    }
    return true;
  }

  // Whether all that tie have equal keys. The first two words tie. Only that pair takes a branch.
  bool areTiesReal(std::span<const Word> words) const {
    const Key negativeZero = keys_.order.floatMask & KeyOrder<Key>::kSign;
    const auto keyAt = [&](size_t i) {
      const Key bits = keys_.data[indexOf(words[i])];
      return static_cast<Key>(bits & -Key{bits != negativeZero});
    };
    Key previous = keyAt(0);
    if (words.size() > 1 && keyAt(1) != previous) return false;
    Key differences = 0;
    for (size_t i = 1; i < words.size(); ++i) {
      const Key key = keyAt(i);
      differences |= (key ^ std::exchange(previous, key)) & -Key{areTied(words[i - 1], words[i])};
    }
    return differences == 0;
  }

  bool areTied(Word a, Word b) const { return (a ^ b) >> indexBits_ == 0; }
  Unsigned indexOf(Word word) const { return word & ((Unsigned{1} << indexBits_) - 1); }

  void sortRun(Word* words, size_t count, int bitsLeft, size_t threads) const {
    const int dropBits = bitsLeftAfter(bitsLeft);
    const uint64_t mask = (uint64_t{1} << bitsLeft) - 1;
    forEachChunk(count, threadsFor(count, kSortedKeysPerThread, threads), [&](Chunk chunk) {
      for (Word& word : std::span(words + chunk.first, chunk.count)) {
        const Unsigned index = indexOf(word);
        const uint64_t rest =
            distance(low_, ordinalOf(keys_.data[index], keys_.order)) >> stepBits_ & mask;
        word = static_cast<Word>((rest >> dropBits << indexBits_ | index) ^ Unsigned{1}
                                                                                << (kWordBits - 1));
      }
    });

    if (!std::is_sorted(words, words + count)) sortWords(words, count, threads);
    breakTies(words, count, dropBits, threads);
  }

  Keys<Key> keys_;
  T low_;
  int stepBits_;
  int keyBits_;
  int indexBits_;
};

// The counting argsort's scratch fits in this too, given the alignment of its two further arrays.
constexpr size_t packedArgsortScratch(size_t count) {
  return scratchFor<int64_t>(count) + 2 * kScratchAlignment;
}

// The bits that a whole key and its index take.
template <class T>
int packedBits(size_t count, KeyRange<T> extent) {
  return std::bit_width(extent.steps()) + std::bit_width(count - 1);
}

template <class Key>
void argsortPacked(Keys<Key> keys, KeyRange<Ordinal<Key>> extent, int32_t* indices,
                   Workspace workspace) {
  // Short words sort twice as fast. In a short row, few keys tie on the bits that fit in one.
  constexpr size_t kShortRow = 512;
  if (keys.count <= kShortRow || packedBits(keys.count, extent) <= 32) {
    PackedArgsort<Key, int32_t>(keys, extent).run(indices, workspace);
  } else {
    PackedArgsort<Key, int64_t>(keys, extent).run(indices, workspace);
  }
}

}  // namespace hipsort::cpu
