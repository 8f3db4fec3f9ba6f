#include "gpu/self_test/trial.h"

#include <utility>

#include "common/error.h"
#include "common/portable.h"

namespace hipsort::gpu {
namespace {

constexpr size_t kCapacity = 1 << 20;

}  // namespace

Trial::Trial(backend::Driver& driver)
    : driver_(driver),
      pinned_(allocate(backend::Memory::Pinned, kCapacity)),
      resident_(allocate(backend::Memory::Device, kCapacity)),
      queue_(driver.createQueue()) {}

Trial::Block Trial::allocate(backend::Memory memory, size_t bytes) {
  void* const data =
      driver_.allocate(memory, roundUp(std::max<size_t>(bytes, 1), backend::kAlignment));
  if (!data) fail(ErrorCode::OutOfMemory, "the GPU has no memory left, even for its self-test");
  return {static_cast<std::byte*>(data),
          [this, memory](std::byte* block) { driver_.release(memory, block); }};
}

size_t Trial::reserve(size_t bytes) {
  if (used_ + bytes > kCapacity) fail(ErrorCode::OutOfRange, "a self-test case is too large");
  return std::exchange(used_, roundUp(used_ + bytes, backend::kAlignment));
}

void Trial::check(std::string_view what, const Operation& operation, std::string_view algorithm) {
  const backend::Task task = driver_.prepare(operation, {algorithm});
  const Block scratch = allocate(backend::Memory::Device, task.scratchBytes);
  queue_->copy(resident_.get(), pinned_.get(), used_);
  task.enqueue(*queue_, scratch.get());
  queue_->copy(pinned_.get(), resident_.get(), used_);
  queue_->fence(backend::Timed::No)->wait();
  if (!std::ranges::all_of(isRight_, [](const auto& isRight) { return isRight(); })) {
    // A forced algorithm is one of ours, unless the case bears the bare name of a vendor's sort.
    const bool isAvoidable = !algorithm.empty() && !isVendorSort(what);
    fail(ErrorCode::DeviceUnavailable, "wrong answer: this GPU failed the self-test of ", what,
         ", so it is not used. Unset HSA_OVERRIDE_GFX_VERSION and rebuild for the exact GPU; if "
         "that doesn't help, report the output of `hipsort doctor --json`",
         isAvoidable ? ". Meanwhile, HIPSORT_ALGORITHM=hipcub uses only hipCUB's sorts" : "");
  }
  isRight_.clear();
  used_ = 0;
}

}  // namespace hipsort::gpu
