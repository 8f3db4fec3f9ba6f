// The order in which a request applies its filters and its temperature.
#pragma once

#include <cstdint>

#include "sampling/no_unroll.h"

namespace hipsort {

enum class Stage : uint8_t { TopNSigma, TopK, TypicalP, TopP, MinP, Xtc, Temperature, Draw };
inline constexpr unsigned kStages = 7;  // Without the draw, which follows them in any order.

// Each stage's place takes four bits, since an array would leave a GPU's registers.
class FilterOrder {
 public:
  // A stage that is never appended has the place kStages.
  constexpr void append(Stage stage) {
    places_ ^= (kStages ^ length()) << shiftOf(stage);
    places_ += 1U << 4 * kStages;
  }

  HIPSORT_ALWAYS_INLINE constexpr unsigned length() const { return places_ >> 4 * kStages; }
  HIPSORT_ALWAYS_INLINE constexpr bool has(Stage stage) const { return placeOf(stage) < kStages; }

  HIPSORT_ALWAYS_INLINE constexpr bool isBefore(Stage first, Stage second) const {
    return placeOf(first) < placeOf(second);
  }

  // `place` is below the length.
  HIPSORT_ALWAYS_INLINE constexpr Stage at(unsigned place) const {
    uint8_t number = 0;
    HIPSORT_NO_UNROLL
    while (placeOf(Stage{number}) != place) ++number;
    return Stage{number};
  }

 private:
  static HIPSORT_ALWAYS_INLINE constexpr unsigned shiftOf(Stage stage) {
    return 4 * static_cast<unsigned>(stage);
  }

  HIPSORT_ALWAYS_INLINE constexpr unsigned placeOf(Stage stage) const {
    return places_ >> shiftOf(stage) & 15;
  }

  uint32_t places_ = 0x1111111 * kStages;
};

// Stages in the order in which they run. The draw follows the last.
class StageList {
 public:
  HIPSORT_ALWAYS_INLINE void prepend(Stage stage) {
    stages_ = stages_ << 4 | static_cast<uint32_t>(stage);
  }

  HIPSORT_ALWAYS_INLINE Stage pop() {
    const auto first = static_cast<Stage>(stages_ & 15);
    stages_ >>= 4;
    return first;
  }

 private:
  uint32_t stages_ = static_cast<uint32_t>(Stage::Draw);
};

}  // namespace hipsort
