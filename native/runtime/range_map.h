// Values for ranges of positions, none of which overlap.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>

namespace hipsort {

template <class Value>
class RangeMap {
 public:
  struct Range {
    size_t end;
    Value value;
  };
  using Ranges = std::map<size_t, Range>;  // By their beginnings.

  bool empty() const { return ranges_.empty(); }
  size_t size() const { return ranges_.size(); }
  void clear() { ranges_.clear(); }
  auto begin() { return ranges_.begin(); }
  auto end() { return ranges_.end(); }
  auto erase(typename Ranges::iterator range) { return ranges_.erase(range); }

  // The first range that ends after `position`.
  auto from(size_t position) { return from(ranges_, position); }

  // Calls visit(begin, end, value) for the part that each range has of [begin, end).
  template <class Visit>
  void forEach(size_t begin, size_t end, const Visit& visit) const {
    if (begin == end) return;
    for (auto at = from(ranges_, begin); at != ranges_.end() && at->first < end; ++at) {
      visit(std::max(at->first, begin), std::min(at->second.end, end), at->second.value);
    }
  }

  void erase(size_t begin, size_t end) {
    if (begin == end || ranges_.empty()) return;
    splitAt(begin);
    splitAt(end);
    ranges_.erase(ranges_.lower_bound(begin), ranges_.lower_bound(end));
  }

  void assign(size_t begin, size_t end, Value value) {
    erase(begin, end);
    if (begin < end) ranges_.emplace(begin, Range{end, std::move(value)});
  }

 private:
  static auto from(auto& ranges, size_t position) {
    const auto next = ranges.upper_bound(position);
    const bool inside = next != ranges.begin() && std::prev(next)->second.end > position;
    return inside ? std::prev(next) : next;
  }

  void splitAt(size_t position) {
    const auto around = from(position);
    if (around == ranges_.end() || around->first >= position) return;
    ranges_.emplace(position, around->second);
    around->second.end = position;
  }

  Ranges ranges_;
};

}  // namespace hipsort
