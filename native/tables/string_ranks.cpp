// Hash tables drop most repeats, so that a column of few values is read once. A sample sort cuts
// what is left into buckets, and each is sorted by one word of its strings after another.
#include "tables/string_ranks.h"

#include <bit>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "common/portable.h"

namespace hipsort::tables {
namespace {

constexpr size_t kWordBytes = 7;

// The first bytes, big-endian, and then how many the string has, up to one more than fit.
uint64_t wordOf(std::string_view string) {
  const char* data = string.data();
  const size_t size = string.size();
  const auto placed = [&]<class T>(size_t at, T) { return uint64_t{load<T>(data + at)} << 8 * at; };
  if (size > kWordBytes)
    return (__builtin_bswap64(load<uint64_t>(data)) & ~0xFFULL) | (kWordBytes + 1);
  if (size >= 4) return __builtin_bswap64(placed(0, 0U) | placed(size - 4, 0U)) | size;
  if (size == 0) return 0;
  constexpr uint8_t kByte = 0;
  return __builtin_bswap64(placed(0, kByte) | placed(size / 2, kByte) | placed(size - 1, kByte)) |
         size;
}

bool hasMore(uint64_t word) { return (word & 0xFF) > kWordBytes; }

struct String {
  uint64_t word;
  const char* data;
  uint32_t size;
  uint32_t id;

  std::string_view from(size_t depth) const { return {data + depth, size - depth}; }
};

// One thread's strings. A repeat mostly gets the id of the first.
class alignas(64) Interner {
 public:
  explicit Interner(size_t rows)
      : shift_(64 - std::clamp(static_cast<int>(std::bit_width(rows)), 4, kMostSlotBits)),
        slots_((~uint64_t{0} >> shift_) + kMostProbes) {}

  std::vector<String> strings;

  uint32_t idOf(std::string_view string) {
    const uint64_t word = wordOf(string);
    const uint64_t hash = hashOf(word, string);
    Slot* first = &slots_[hash >> shift_];
    if (first->tag == word && !hasMore(word)) return first->id;
    return search(string, hasMore(word) ? (hash & ~0xFFULL) | (kWordBytes + 1) : word, first);
  }

 private:
  struct Slot {
    uint64_t tag = kFree;  // A short string's word, or a long one's hash.
    uint32_t id = 0;
  };

  static constexpr int kMostSlotBits = 16;
  static constexpr size_t kMostProbes = 4;
  static constexpr uint64_t kFree = 0xFF;

  [[gnu::noinline]] uint32_t search(std::string_view string, uint64_t tag, Slot* first) {
    const auto id = static_cast<uint32_t>(strings.size());
    Slot* free = first;  // Where all are taken, the new string is the likelier to come again.
    for (Slot& slot : std::span(first, kMostProbes)) {
      if (slot.tag == tag && (!hasMore(tag) || strings[slot.id].from(0) == string)) return slot.id;
      if (slot.tag != kFree) continue;
      free = &slot;
      break;
    }
    *free = {tag, id};
    strings.push_back({0, string.data(), static_cast<uint32_t>(string.size()), id});
    return id;
  }

  // Only the high bits are well mixed. std::hash would take longer than all the rest.
  static uint64_t hashOf(uint64_t word, std::string_view string) {
    constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
    uint64_t hash = (word ^ word >> 32) * kMixer;
    for (size_t at = kWordBytes; at < string.size(); at += 8) {
      const auto next = load<uint64_t>(string.data() + std::min(at, string.size() - 8));
      hash = (std::rotl(hash, 23) ^ next) * kMixer;
    }
    return hash;
  }

  int shift_;
  std::vector<Slot> slots_;
};

// The length of the start that all share, of which `depth` bytes are known.
size_t commonPrefix(std::span<const String> strings, size_t depth) {
  std::string_view common = strings[0].from(depth);
  for (const String& string : strings.subspan(1)) {
    if (common.empty()) break;
    const std::string_view own = string.from(depth);
    if (own.starts_with(common)) continue;
    common = common.substr(0, std::ranges::mismatch(common, own).in1 - common.begin());
  }
  return depth + common.size();
}

// Sorts, and leaves each `word` 1 if the string differs from the one before, and else 0. It
// compares only copies of the bytes, as std::sort would leave its range if those changed.
void sortStrings(const Tasks& tasks, std::span<String> all) {
  std::vector<std::pair<std::span<String>, size_t>> unsorted;
  if (!all.empty()) unsorted.emplace_back(all, 0);
  while (!unsorted.empty()) {
    tasks.throwIfStopped();
    const auto [strings, known] = unsorted.back();
    unsorted.pop_back();
    const size_t depth = commonPrefix(strings, known);
    for (String& string : strings) string.word = wordOf(string.from(depth));
    std::ranges::sort(strings, {}, &String::word);
    for (size_t first = 0, end = 0; first < strings.size(); first = end) {
      const uint64_t word = strings[first].word;
      for (; end < strings.size() && strings[end].word == word; ++end)
        strings[end].word = end == first;
      if (end - first > 1 && hasMore(word)) {
        unsorted.emplace_back(strings.subspan(first, end - first), depth + kWordBytes);
      }
    }
  }
}

// Equal strings get one bucket.
class Splitters {
 public:
  static constexpr size_t kMostBuckets = 1024;

  Splitters(const Tasks& tasks, std::span<const std::span<const String>> parts, size_t total) {
    constexpr size_t kBucketStrings = 4096;
    constexpr size_t kOversampling = 8;
    const size_t buckets = std::min(std::bit_ceil(total / kBucketStrings + 1), kMostBuckets);
    if (buckets == 1) return;
    std::vector<String> sample;
    const size_t step = total / (buckets * kOversampling);
    for (const auto& part : parts) {
      for (size_t i = 0; i < part.size(); i += step) sample.push_back(part[i]);
    }
    sortStrings(tasks, sample);
    common_ = sample[0].from(0).substr(0, commonPrefix(sample, 0));
    for (size_t i = 1; i < buckets; ++i) {
      rests_.push_back(sample[i * sample.size() / buckets].from(common_.size()));
      words_.push_back(wordOf(rests_.back()));
    }
  }

  size_t buckets() const { return words_.size() + 1; }

  size_t bucketOf(std::string_view string) const {
    if (const int order = string.compare(0, common_.size(), common_))
      return order < 0 ? 0 : words_.size();
    string.remove_prefix(common_.size());
    const uint64_t word = wordOf(string);
    size_t bucket = 0;
    for (size_t step = buckets() / 2; step > 0; step /= 2) {
      const size_t middle = bucket + step - 1;
      bool isAbove = word > words_[middle];
      if (word == words_[middle]) isAbove = string > rests_[middle];
      bucket += isAbove * step;
    }
    return bucket;
  }

 private:
  std::string_view common_;
  std::vector<std::string_view> rests_;
  std::vector<uint64_t> words_;
};

// The dense rank of each string, by its position in all the parts, and then their count.
std::vector<int32_t> ranksOf(const Tasks& tasks, std::span<const std::span<const String>> parts) {
  std::vector<size_t> firstIds{0};
  for (const auto& part : parts) firstIds.push_back(firstIds.back() + part.size());
  const size_t total = firstIds.back();
  const Splitters splitters(tasks, parts, total);
  const size_t buckets = splitters.buckets();

  // Holds each string's bucket until it gets its rank.
  std::vector<int32_t> ranks(total + 1);
  std::vector<std::vector<size_t>> places(parts.size(), std::vector<size_t>(buckets));
  tasks.run(parts.size(), [&](size_t part, size_t /*worker*/) {
    int32_t* bucket = &ranks[firstIds[part]];
    for (const String& string : parts[part]) {
      ++places[part][*bucket++ = static_cast<int32_t>(splitters.bucketOf(string.from(0)))];
    }
  });
  std::vector<size_t> starts(buckets + 1);
  for (size_t bucket = 0, at = 0; bucket < buckets; starts[++bucket] = at) {
    for (auto& own : places) at += std::exchange(own[bucket], at);
  }
  const auto sorted = std::make_unique_for_overwrite<String[]>(total);
  tasks.run(parts.size(), [&](size_t part, size_t /*worker*/) {
    auto id = static_cast<uint32_t>(firstIds[part]);
    for (String string : parts[part]) {
      string.id = id++;
      sorted[places[part][ranks[string.id]]++] = string;
    }
  });

  const auto stringsOf = [&](size_t bucket) {
    return std::span(sorted.get() + starts[bucket], sorted.get() + starts[bucket + 1]);
  };
  std::vector<int32_t> distinct(buckets + 1);
  tasks.run(buckets, [&](size_t bucket, size_t /*worker*/) {
    sortStrings(tasks, stringsOf(bucket));
    distinct[bucket + 1] =
        static_cast<int32_t>(std::ranges::count(stringsOf(bucket), 1U, &String::word));
  });
  std::partial_sum(distinct.begin(), distinct.end(), distinct.begin());
  tasks.run(buckets, [&](size_t bucket, size_t /*worker*/) {
    int32_t rank = distinct[bucket] - 1;
    for (const String& string : stringsOf(bucket)) ranks[string.id] = rank += string.word != 0;
  });
  ranks[total] = distinct.back();
  return ranks;
}

}  // namespace

size_t rankStrings(const Tasks& tasks, const Rows& rows, std::span<int32_t> ranks) {
  // Short, since a row may be long.
  constexpr size_t kRows = 2048;
  std::vector<std::optional<Interner>> interners(tasks.threads());
  std::vector<size_t> workers(ceilDiv(ranks.size(), kRows));
  tasks.run(workers.size(), [&](size_t block, size_t worker) {
    workers[block] = worker;
    Interner& interner =
        interners[worker] ? *interners[worker] : interners[worker].emplace(ranks.size());
    const auto intern = [&, ranks, mask = rows.mask](size_t chunk, size_t row, size_t to) {
      ranks[to] = mask.bitAt(to)
                      ? static_cast<int32_t>(interner.idOf(rows.column.stringAt(chunk, row)))
                      : -1;
    };
    rows.forEach(blockAt(block, ranks.size(), kRows), intern);
  });

  std::vector<std::span<const String>> parts;
  std::vector<size_t> firstIds{0};
  for (const auto& interner : interners) {
    const auto strings = interner ? std::span(interner->strings) : std::span<const String>();
    for (size_t at = 0; at < strings.size(); at += kBlockRows) {
      parts.push_back(strings.subspan(at, std::min(kBlockRows, strings.size() - at)));
    }
    firstIds.push_back(firstIds.back() + strings.size());
  }
  const std::vector<int32_t> byId = ranksOf(tasks, parts);
  const auto translate = [&](Block block) {
    const int32_t* own = &byId[firstIds[workers[block.number]]];
    for (int32_t& rank : ranks.subspan(block.first, block.end - block.first)) {
      rank = rank < 0 ? byId.back() : own[rank];
    }
  };
  tasks.inBlocks(ranks.size(), translate, kRows);
  return byId.back();
}

void stringPrefixes(const Tasks& tasks, const Rows& rows, std::span<uint64_t> prefixes) {
  tasks.inBlocks(prefixes.size(), [&](Block block) {
    rows.forEach(block, [&](size_t chunk, size_t row, size_t to) {
      prefixes[to] = rows.mask.bitAt(to) ? wordOf(rows.column.stringAt(chunk, row)) : 0;
    });
  });
}

}  // namespace hipsort::tables
