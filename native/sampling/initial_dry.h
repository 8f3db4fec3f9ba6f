// Checks a request's DRY options, and makes its state from the prompt and the output so far.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "sampling/dry.h"

namespace hipsort {

// As JavaScript gave them.
struct DryOptions {
  std::optional<double> multiplier;
  std::optional<double> base;
  std::optional<double> allowedLength;
  std::optional<double> window;
  std::span<const double> breakers;  // Each one's length, and then its tokens.
};

class InitialDry {
 public:
  // Part of the state, with its place in the request's memory. What lies between needs no value.
  struct Part {
    size_t offset;
    std::span<const std::byte> contents;
  };

  // `entries` are those of a TokenHistory.
  InitialDry(const DryOptions& options, std::span<const uint32_t> entries, size_t vocab);

  // Zero if DRY is off.
  size_t bytes() const;
  // They are valid while this lives.
  std::array<Part, 6> placeAt(std::byte* data);

 private:
  void readBreakers(std::span<const double> given);

  Dry dry_{};
  std::vector<uint32_t> loneBreakers_;
  std::vector<Breaker> breakers_;
  std::vector<uint32_t> breakerTokens_;
  std::vector<uint32_t> text_;
  std::vector<uint32_t> matched_;
};

}  // namespace hipsort
