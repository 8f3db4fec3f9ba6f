// What one row's draw depends on, beside its logits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "common/dtype.h"
#include "common/error_word.h"

namespace hipsort {

enum class FilterOrder : uint8_t { Transformers, Vllm, LlamaCpp };

// The options that may differ from row to row.
enum class Option : uint8_t { Temperature, TopK, TopP, MinP, Step, Seed };
inline constexpr unsigned kOptions = 6;

std::string_view nameOf(Option option);
[[noreturn]] void failOption(Option option, double value);

// The kinds of a draw's error word. Each Option follows kBadOption, and reports a float's bits.
enum DrawError : uint8_t { kBadSlot = 1, kRepeatedSlot, kBadOption };
[[noreturn]] void failDraw(int32_t value, uint32_t kind, size_t slots);

struct Bias {
  uint32_t token;
  float added;
};

// In a history, which otherwise counts a token's outputs.
inline constexpr uint32_t kInPrompt = 1U << 31;

// Zero bits are an inactive request.
struct Request {
  uint64_t seed = 0;
  uint32_t step = 0;
  uint32_t topK = 0;
  float temperature = 1;
  float topP = 1;
  float minP = 0;
  float repetitionPenalty = 1;
  float frequencyPenalty = 0;
  float presencePenalty = 0;
  FilterOrder order = FilterOrder::Transformers;
  bool fullMass = false;
  bool active = false;
  uint32_t biasCount = 0;
  const Bias* bias = nullptr;   // By ascending token.
  uint32_t* history = nullptr;  // One a token, or null without penalties.

  // False if the option can't take the value. Not for the seed, which a double can't hold.
  HIPSORT_PORTABLE bool set(Option option, double value) {
    constexpr double kLeastFloat = 0x1p-126;
    constexpr double kMostFloat = 0x1p127;
    constexpr double kMostWord = 0xFFFFFFFF;
    if (!(value >= 0) || value > 0x1.FFFFFFFFFFFFFp1023) return false;
    if (option == Option::Temperature) {
      const double raised = value > 0 && value < kLeastFloat ? kLeastFloat : value;
      temperature = static_cast<float>(raised < kMostFloat ? raised : kMostFloat);
      return true;
    }
    if (option == Option::TopP || option == Option::MinP) {
      if (value > 1) return false;
      if (option == Option::TopP) topP = static_cast<float>(value);
      if (option == Option::MinP) minP = static_cast<float>(value);
      return true;
    }
    const auto word = static_cast<uint32_t>(value < kMostWord ? value : kMostWord);
    if (option == Option::Step) step = word;
    if (option == Option::TopK) topK = word;
    return word == value || (option == Option::TopK && value > kMostWord);
  }

  // How many of the best tokens top-k leaves.
  HIPSORT_PORTABLE uint32_t keptOf(uint32_t width) const {
    const uint32_t target = temperature == 0 ? 1 : topK;
    return target == 0 || target > width ? width : target;
  }

  HIPSORT_ALWAYS_INLINE float penalised(float logit, uint32_t seen) const {
    const float repeated = logit > 0 ? logit / repetitionPenalty : logit * repetitionPenalty;
    const auto outputs = static_cast<int32_t>(seen & ~kInPrompt);
    const float charge = static_cast<float>(outputs) * frequencyPenalty + presencePenalty;
    return seen == 0 ? logit : outputs == 0 ? repeated : repeated - charge;
  }
};

// Where each row's request is.
struct Requests {
  Request shared;  // Serves all rows where there is no table. Row r adds r to its seed.
  Request* table = nullptr;
  const int32_t* slots = nullptr;  // Each row's entry of the table, or -1. Null: its own number.
  bool advance = false;            // Whether a draw counts in its request's step and history.

  // For memory. A whole request passed by value would take a GPU lane's stack.
  HIPSORT_PORTABLE void copy(size_t row, Request& request) const {
    request = shared;
    request.seed += row;
    if (table != nullptr && (slots == nullptr || slots[row] >= 0)) request = entryOf(row);
  }

  HIPSORT_PORTABLE Request operator[](size_t row) const {
    Request request;
    copy(row, request);
    return request;
  }

  HIPSORT_PORTABLE void noteDraw(size_t row, int32_t token) const {
    if (!advance || token < 0) return;
    Request& request = entryOf(row);
    ++request.step;
    if (request.history != nullptr) ++request.history[token];
  }

 private:
  HIPSORT_PORTABLE Request& entryOf(size_t row) const {
    return table[slots != nullptr ? static_cast<size_t>(slots[row]) : row];
  }
};

// An option with one value a row, of 32 or 64 bits each.
struct RowOption {
  const void* data = nullptr;
  DType dtype = DType::Float32;

  // Modulo 2^64. Only for integers.
  HIPSORT_PORTABLE uint64_t integerAt(size_t row) const {
    if (dtype == DType::Int32) return static_cast<uint64_t>(int64_t{at<int32_t>(row)});
    return dtype == DType::Uint32 ? at<uint32_t>(row) : at<uint64_t>(row);
  }

  HIPSORT_PORTABLE double numberAt(size_t row) const {
    if (dtype == DType::Float32) return at<float>(row);
    if (dtype == DType::Float64) return at<double>(row);
    if (dtype == DType::Uint64) return static_cast<double>(integerAt(row));
    return static_cast<double>(static_cast<int64_t>(integerAt(row)));
  }

  // False if the row's value is out of range.
  HIPSORT_PORTABLE bool apply(Option option, size_t row, Request& request) const {
    if (data == nullptr) return true;
    if (option != Option::Seed) return request.set(option, numberAt(row));
    request.seed = integerAt(row);
    return true;
  }

 private:
  template <class T>
  HIPSORT_PORTABLE T at(size_t row) const {
    return static_cast<const T*>(data)[row];
  }
};

// The options that are resident, and so unchecked.
struct RowOptions {
  RowOption ofOption[kOptions];

  bool has(Option option) const { return ofOption[static_cast<unsigned>(option)].data != nullptr; }

  bool any() const {
    for (const RowOption& column : ofOption) {
      if (column.data != nullptr) return true;
    }
    return false;
  }

  // A bad value sets `error`, and leaves the request inactive.
  HIPSORT_PORTABLE void applyTo(Request& request, size_t row, ErrorWord* error) const {
    applyFrom<0>(request, row, error);
  }

 private:
  // Unrolled, since a loop would move the options from a kernel's arguments to its stack.
  template <unsigned kNumber>
  HIPSORT_ALWAYS_INLINE void applyFrom(Request& request, size_t row, ErrorWord* error) const {
    if (!ofOption[kNumber].apply(Option{kNumber}, row, request)) {
      const auto value = static_cast<float>(ofOption[kNumber].numberAt(row));
      *error = errorWordOf(__builtin_bit_cast(int32_t, value), kBadOption + kNumber);
      request.active = false;
    }
    if constexpr (kNumber + 1 < kOptions) applyFrom<kNumber + 1>(request, row, error);
  }
};

}  // namespace hipsort
