#include "ops/cast.h"

#include "cpu/ops/masked.h"
#include "cpu/runtime/workspace.h"
#include "cpu/simd/vectorized.h"

namespace hipsort::cpu {
namespace {

// Converts as many values as `checked` has. That is a copy of them with zero for each null, and the
// result is false if one of its values doesn't fit.
template <class From, class To, class Convert>
bool convertEach(const Converter<From, To>& given, const Convert& convert, const From* data,
                 std::span<const From> checked, To* values) {
  return vectorized([=, &given] {
    const Converter<From, To> converter = given;  // No store can change a copy.
    const From* const from = data;
    const std::span<const From> counted = checked;
    To* const to = values;
    From misfits = 0;
    for (size_t i = 0; i < counted.size(); ++i) {
      bool fits = true;
      to[i] = convert(converter, from[i], fits);
      misfits |= counted[i] & (fits ? 0 : ~From{0});
    }
    return misfits == 0;
  });
}

template <class From, class To>
bool castPiece(const Converter<From, To>& converter, const From* data,
               std::span<const From> checked, To* values) {
  if constexpr (sizeof(From) >= 4 && sizeof(To) >= 4) {
    const auto truncate = [](const auto& own, From bits, bool& fits) {
      return own.truncatedToSigned(bits, fits);
    };
    if (converter.truncatesToSigned() &&
        convertEach(converter, truncate, data, {data, checked.size()}, values))
      return true;
  }
  return converter.withKinds([&](auto fromFloat, auto toFloat) {
    const auto convert = [=](const auto& own, From bits, bool& fits) {
      return own.convert(bits, fromFloat, toFloat, fits);
    };
    return convertEach(converter, convert, data, checked, values);
  });
}

template <class From, class To>
void castChunk(const Cast& op, const Converter<From, To>& converter, Chunk chunk) {
  const MaskedKeys<From> input(op.data, op.error != nullptr ? op.valid : nullptr, 0);
  size_t first = chunk.first;
  bool allFit = true;
  input.forEachPiece(first, chunk.end(), [&](std::span<const From> piece) {
    if (!castPiece(converter, static_cast<const From*>(op.data) + first, piece,
                   static_cast<To*>(op.values) + first)) {
      for (size_t i = 0; allFit && i < piece.size(); ++i) {
        converter(piece[i], allFit);
        if (!allFit) reportError(op.error, Cast::errorAt(first + i));
      }
    }
    first += piece.size();
  });
}

}  // namespace

Task prepare(const Cast& op) {
  isa();  // A bad HIPSORT_CPU_ISA must throw here.
  return {0, [op, threads = threadCount()](std::byte* /*scratch*/) {
            streamChunks<uint64_t>(op.length, threads, [&](Chunk chunk) {
              withConverter(op, [&](auto convert) { castChunk(op, convert, chunk); });
            });
          }};
}

}  // namespace hipsort::cpu
