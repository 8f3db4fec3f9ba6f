#include "binding/ops/counted.h"
#include "binding/ops/masks.h"
#include "ops/operation.h"

namespace hipsort::binding {
namespace {

[[noreturn]] void failSize(int32_t count, uint32_t /*kind*/, size_t size) {
  fail(ErrorCode::OutOfRange, "the result has ", static_cast<uint32_t>(count),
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
    NonZero op = counted.start(mask.as<uint32_t>(), words.width,
                               std::min(words.width * kMaskBits, kMaxWidth));
    op.indices = call.make(outIndices, DType::Int32, Shape(op.size)).as<int32_t>();
    op.slots = op.size;
    call.run(op);
  }
};

const Export kNonZero = exported<NonZeroCall>("nonzero");

}  // namespace

NonZero CountArguments::start(const uint32_t* mask, size_t words, size_t most) const {
  if (size) most = checkedCount("size", *size, kMaxWidth - 1, "the most that a result holds");
  NonZero op{mask, words, most, call.make(count, DType::Int32, Shape(1)).as<int32_t>(),
             call.errorWord({failSize, most})};
  if (call.resident()) return op;
  call.run(op);
  op.size = static_cast<size_t>(*op.count);
  return op;
}

}  // namespace hipsort::binding
