#include "binding/ops/counted.h"
#include "binding/ops/masks.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

[[noreturn]] void failSize(int32_t count, uint32_t kind, size_t size) {
  fail(ErrorCode::OutOfRange, "the result has ",
       kind == NonZero::kCountIsHigher ? "more than " : "", static_cast<uint32_t>(count),
       " entries, but size has room for ", size);
}

struct NonZeroCall {
  Arguments& call;
  View mask = call.first("mask");
  Output outIndices = call.output("out.indices");
  CountArguments counted{call};

  void run() const {
    requireMaskWords(mask);
    const Rows words = rowsOf(mask);
    if (words.count != 1) requireFlat(mask, "or one row");
    checkedCount("the number of words in mask", static_cast<double>(words.width),
                 ceilDiv(kMaxWidth, kMaskBits), "the longest row's");
    // A word that doesn't count is read as it is. One that was gathered by padding is zero.
    struct Found {
      const uint32_t* mask;
    };
    const auto find = [found = Found{mask.as<uint32_t>()}](Pipeline&) { return found; };
    counted.run(words.width, std::min(words.width * kMaskBits, kMaxWidth), find, [&](size_t size) {
      const View indices = call.make(outIndices, DType::Int32, Shape(size));
      return [indices](Pipeline& pipeline, Found /*found*/, NonZero op) {
        op.indices = indices.as<int32_t>();
        op.slots = op.size;
        pipeline.run(op);
        padAfterCount(pipeline, indices, op);
      };
    });
  }
};

const Export kNonZero = exported<NonZeroCall, Nulls::Handled>("nonzero");

}  // namespace

NonZero CountArguments::start(size_t words, size_t most) const {
  if (size) most = checkedCount("size", *size, kMaxWidth - 1, "the most that a result holds");
  return {nullptr, words, most, call.make(count, DType::Int32, Shape(1)).as<int32_t>(),
          call.errorWord({failSize, most})};
}

}  // namespace hipsort::binding
