#include "gpu/runtime/self_test.h"

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "common/error.h"
#include "common/portable.h"
#include "gpu/planner/plan.h"
#include "gpu/runtime/tuning.h"
#include "ops/operation.h"

namespace hipsort::gpu {
namespace {

// Above 1,024, where rocPRIM leaves its single-block sort.
constexpr uint32_t kWidth = 2048;

struct Arrays {
  std::array<uint32_t, kWidth> input;
  std::array<uint32_t, kWidth> values;
  std::array<int32_t, kWidth> indices;
};

// The question is made from its answer. An odd step visits every position once.
uint32_t valueAt(uint32_t rank) { return rank * (UINT32_MAX / kWidth); }
int32_t indexAt(uint32_t rank) { return static_cast<int32_t>((rank * 1237 + 77) % kWidth); }

auto allocate(backend::Driver& driver, backend::Memory memory, size_t bytes) {
  const auto release = [&driver, memory](void* data) { driver.release(memory, data); };
  std::unique_ptr<void, decltype(release)> block(
      driver.allocate(memory, roundUp(std::max<size_t>(bytes, 1), backend::kAlignment)), release);
  if (!block) fail(ErrorCode::OutOfMemory, "the GPU has no memory left, even for its self-test");
  return block;
}

}  // namespace

void requireRightAnswers(backend::Driver& driver) {
  const auto pinned = allocate(driver, backend::Memory::Pinned, sizeof(Arrays));
  const auto resident = allocate(driver, backend::Memory::Device, sizeof(Arrays));
  auto* const device = static_cast<Arrays*>(resident.get());
  const std::unique_ptr<backend::Queue> queue = driver.createQueue();

  for (size_t number = 0; number < kAlgorithmNames.size(); ++number) {
    const auto algorithm = static_cast<Algorithm>(number);
    const bool isVendors =
        algorithm == Algorithm::RadixSort || algorithm == Algorithm::SegmentedSort;
    if (!isVendors && wantsVendorSortsOnly()) continue;
    Problem problem{};
    problem.rows = 1;
    problem.width = problem.k = kWidth;
    problem.keyBytes = sizeof(uint32_t);
    // As much of the row as this algorithm can keep.
    while (problem.k > 0 && !canRun(algorithm, problem)) problem.k /= 2;
    const size_t k = problem.k;
    if (k == 0) continue;

    Arrays& host = *new (pinned.get()) Arrays{};
    for (uint32_t rank = 0; rank < kWidth; ++rank) host.input[indexAt(rank)] = valueAt(rank);
    const Rows row{device->input.data(), DType::Uint32, 1, kWidth, kWidth};
    const backend::Task task =
        driver.prepare(TopK{row, k, {}, true, device->values.data(), device->indices.data()},
                       {kAlgorithmNames[number]});
    const auto scratch = allocate(driver, backend::Memory::Device, task.scratchBytes);
    queue->copy(device, &host, sizeof(Arrays));
    task.enqueue(*queue, static_cast<std::byte*>(scratch.get()));
    queue->copy(&host, device, sizeof(Arrays));
    queue->fence(backend::Timed::No)->wait();

    for (uint32_t rank = 0; rank < k; ++rank) {
      if (host.values[rank] == valueAt(rank) && host.indices[rank] == indexAt(rank)) continue;
      fail(ErrorCode::DeviceUnavailable, "wrong answer: this GPU failed the self-test of ",
           kAlgorithmNames[number],
           ", so it is not used. Unset HSA_OVERRIDE_GFX_VERSION and rebuild for the exact GPU; if "
           "that doesn't help, report the output of `hipsort doctor --json`",
           isVendors ? "" : ". Meanwhile, HIPSORT_ALGORITHM=hipcub uses only hipCUB's sorts");
    }
  }
}

}  // namespace hipsort::gpu
