#include "gpu/runtime/self_test.h"

#include <algorithm>
#include <array>
#include <memory>
#include <new>
#include <string_view>

#include "common/error.h"
#include "common/portable.h"
#include "gpu/planner/plan.h"
#include "gpu/runtime/forced_names.h"
#include "gpu/runtime/tuning.h"
#include "ops/operation.h"

namespace hipsort::gpu {
namespace {

// Above 1,024, where rocPRIM leaves its single-block sort.
constexpr uint32_t kWidth = 2048;
// A quantile takes other kernels at each of these widths.
constexpr std::array<uint32_t, 3> kQuantileWidths{256, kWidth, 1 << 15};

struct Arrays {
  std::array<uint32_t, kWidth> values;
  std::array<int32_t, kWidth> indices;
  double quantile;
  std::array<uint32_t, maskWords(kWidth)> mask;
  alignas(kVectorBytes) std::array<uint32_t, kQuantileWidths.back()> input;
};

// The question is made from its answer. An odd step visits every position once.
uint32_t valueAt(uint32_t rank, uint32_t width = kWidth) { return rank * (UINT32_MAX / width); }
int32_t indexAt(uint32_t rank, uint32_t width = kWidth) {
  return static_cast<int32_t>((rank * 1237 + 77) % width);
}

auto allocate(backend::Driver& driver, backend::Memory memory, size_t bytes) {
  const auto release = [&driver, memory](void* data) { driver.release(memory, data); };
  std::unique_ptr<void, decltype(release)> block(
      driver.allocate(memory, roundUp(std::max<size_t>(bytes, 1), backend::kAlignment)), release);
  if (!block) fail(ErrorCode::OutOfMemory, "the GPU has no memory left, even for its self-test");
  return block;
}

[[noreturn]] void refuse(std::string_view what, bool isAvoidable) {
  fail(ErrorCode::DeviceUnavailable, "wrong answer: this GPU failed the self-test of ", what,
       ", so it is not used. Unset HSA_OVERRIDE_GFX_VERSION and rebuild for the exact GPU; if "
       "that doesn't help, report the output of `hipsort doctor --json`",
       isAvoidable ? ". Meanwhile, HIPSORT_ALGORITHM=hipcub uses only hipCUB's sorts" : "");
}

class SelfTest {
 public:
  explicit SelfTest(backend::Driver& driver)
      : driver_(driver),
        pinned_(allocate(driver, backend::Memory::Pinned, sizeof(Arrays))),
        resident_(allocate(driver, backend::Memory::Device, sizeof(Arrays))),
        queue_(driver.createQueue()) {}

  // The mask lets through the even ranks, so a result with a large k ends in filler.
  bool selectsRightly(std::string_view algorithm, uint32_t k, bool isMasked) {
    Arrays& host = ask(kWidth);
    for (uint32_t rank = 0; rank < kWidth; rank += 2) {
      host.mask[indexAt(rank) / kMaskBits] |= 1U << indexAt(rank) % kMaskBits;
    }
    uint32_t* const values = device().values.data();
    int32_t* const indices = device().indices.data();
    if (isMasked) {
      run(RaggedTopK{row(kWidth), k, {}, values, indices, {{device().mask.data()}}}, algorithm);
    } else {
      run(TopK{{device().input.data(), DType::Uint32, 1, kWidth, kWidth},
               k,
               {},
               true,
               values,
               indices},
          algorithm);
    }
    for (uint32_t place = 0; place < k; ++place) {
      const uint32_t rank = isMasked ? 2 * place : place;
      if (host.values[place] != (rank < kWidth ? valueAt(rank) : UINT32_MAX) ||
          host.indices[place] != (rank < kWidth ? indexAt(rank) : -1)) {
        return false;
      }
    }
    return true;
  }

  // Keys of 16 bits take two radix passes for their order, and only a tally to be sorted.
  bool usesRangeRightly() {
    Arrays& host = ask(kWidth);
    for (uint32_t& value : host.input) value >>= 16;
    const Rows narrow{device().input.data(), DType::Uint32, 1, kWidth, kWidth};
    run(ArgSort{narrow, {}, device().indices.data()}, kRangeSortName);
    run(Sort{narrow, {}, device().values.data()}, kRangeSortName);
    for (uint32_t rank = 0; rank < kWidth; ++rank) {
      if (host.values[rank] != valueAt(rank) >> 16 || host.indices[rank] != indexAt(rank))
        return false;
    }
    return true;
  }

  bool findsMedian(uint32_t width) {
    const Arrays& host = ask(width);
    run(SelectQuantiles{row(width),
                        {{0.5}, nullptr, 1, QuantileMethod::Higher, false, &device().quantile}},
        {});
    return host.quantile == valueAt(width / 2, width);
  }

 private:
  using Block = decltype(allocate(std::declval<backend::Driver&>(), {}, 0));

  Arrays& device() const { return *static_cast<Arrays*>(resident_.get()); }

  Segments row(uint32_t width) const {
    return {device().input.data(), DType::Uint32, width, 1, width, nullptr, nullptr};
  }

  Arrays& ask(uint32_t width) {
    Arrays& host = *new (pinned_.get()) Arrays{};
    for (uint32_t rank = 0; rank < width; ++rank) {
      host.input[indexAt(rank, width)] = valueAt(rank, width);
    }
    return host;
  }

  void run(const Operation& operation, std::string_view algorithm) {
    const backend::Task task = driver_.prepare(operation, {algorithm});
    const Block scratch = allocate(driver_, backend::Memory::Device, task.scratchBytes);
    queue_->copy(resident_.get(), pinned_.get(), sizeof(Arrays));
    task.enqueue(*queue_, static_cast<std::byte*>(scratch.get()));
    queue_->copy(pinned_.get(), resident_.get(), offsetof(Arrays, mask));
    queue_->fence(backend::Timed::No)->wait();
  }

  backend::Driver& driver_;
  Block pinned_;
  Block resident_;
  std::unique_ptr<backend::Queue> queue_;
};

}  // namespace

void requireRightAnswers(backend::Driver& driver) {
  SelfTest test(driver);
  for (size_t number = 0; number < kAlgorithmNames.size(); ++number) {
    const auto algorithm = static_cast<Algorithm>(number);
    const bool isVendors =
        algorithm == Algorithm::RadixSort || algorithm == Algorithm::SegmentedSort;
    if (!isVendors && wantsVendorSortsOnly()) continue;
    Problem problem{};
    problem.rows = 1;
    problem.width = problem.k = kWidth;
    problem.keyBytes = sizeof(uint32_t);
    // As much of the row as this algorithm can keep: for lane select, 32.
    while (problem.k > 0 && !canRun(algorithm, problem)) problem.k /= 2;
    const auto k = static_cast<uint32_t>(problem.k);
    if (k == 0) continue;
    const std::string_view name = kAlgorithmNames[number];
    if (!test.selectsRightly(name, k, false)) refuse(name, !isVendors);
    if (!isVendors && !test.selectsRightly(name, k, true)) refuse(name, true);
  }
  if (wantsVendorSortsOnly()) return;
  if (!test.usesRangeRightly()) refuse(kRangeSortName, true);
  for (const uint32_t width : kQuantileWidths) {
    if (!test.findsMedian(width)) refuse("quantile", false);
  }
}

}  // namespace hipsort::gpu
