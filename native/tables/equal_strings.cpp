#include "tables/equal_strings.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>
#include <vector>

namespace hipsort {
namespace {

// Only the high bits are well mixed. std::hash would take longer than all the rest.
uint64_t hashOfString(std::string_view string) {
  constexpr uint64_t kMixer = 0x9E3779B97F4A7C15;
  uint64_t hash = string.size();
  for (uint64_t word = 0; string.size() >= sizeof word; string.remove_prefix(sizeof word)) {
    std::memcpy(&word, string.data(), sizeof word);
    hash = (std::rotl(hash, 23) ^ word) * kMixer;
  }
  for (const char byte : string) hash = std::rotl(hash, 8) ^ static_cast<uint8_t>(byte);
  return hash * kMixer;
}

template <class StringAt>
size_t groupEach(const StringAt& stringAt, const uint8_t* nulls, std::span<int32_t> groups,
                 int32_t* leaders) {
  struct Latest {
    std::string_view string;
    int32_t group = -1;
  };
  constexpr int kMostSlotBits = 13;
  const int slotBits = std::clamp<int>(std::bit_width(groups.size()), 1, kMostSlotBits);
  std::vector<Latest> slots(size_t{1} << slotBits);
  Latest ofNulls;
  int32_t count = 0;
  for (size_t row = 0; row < groups.size(); ++row) {
    const std::string_view string = stringAt(row);
    const bool isNull = nulls != nullptr && nulls[row] != 0;
    Latest& slot = isNull ? ofNulls : slots[hashOfString(string) >> (64 - slotBits)];
    if (slot.group < 0 || (!isNull && string != slot.string)) {
      slot = {string, count};
      leaders[count++] = static_cast<int32_t>(row);
    }
    groups[row] = slot.group;
  }
  return count;
}

}  // namespace

size_t groupEqualStrings(const ByteStrings& strings, std::span<int32_t> groups, int32_t* leaders) {
  const std::string_view bytes(strings.bytes.as<char>(), strings.bytes.bytes());
  // Positions come from files, so bad ones are cut to the bytes that exist.
  const auto between = [&](const auto& startOf) {
    const auto stringAt = [=](size_t row) {
      const size_t start = startOf(row);
      return bytes.substr(std::min(start, bytes.size()), startOf(row + 1) - start);
    };
    return groupEach(stringAt, strings.nulls, groups, leaders);
  };
  if (!strings.offsets) return between([size = strings.stride](size_t row) { return row * size; });
  const auto listed = [&](const auto* starts) {
    return between([starts](size_t row) -> size_t { return starts[row]; });
  };
  const View& offsets = *strings.offsets;
  return offsets.dtype == DType::Int32 ? listed(offsets.as<int32_t>())
                                       : listed(offsets.as<int64_t>());
}

}  // namespace hipsort
