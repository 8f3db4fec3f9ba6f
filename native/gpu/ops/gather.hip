// gather and take. A thread loads all its indices, and then all that they point to.
#include "common/dtype.h"
#include "gpu/block/elementwise.h"
#include "gpu/ops/divisor.h"
#include "gpu/runtime/task.h"
#include "ops/gather.h"
#include "ops/take.h"

namespace hipsort::gpu {
namespace {

constexpr uint32_t kLookupsPerBlock = kElementwiseThreads * kElementsPerThread;

// Finds the rows of a block's results with a multiplication each. Rows wider than a block count as
// that wide, since it meets the end of one at most.
struct ResultRows {
  static constexpr unsigned kShift = 21;  // Exact for quotients of up to 11 bits by 10.
  static_assert(kLookupsPerBlock <= 1 << 10);

  size_t width;
  Divisor byWidth{std::max<size_t>(width, 1)};
  uint32_t clamped = static_cast<uint32_t>(std::clamp<size_t>(width, 1, kLookupsPerBlock));
  uint32_t reciprocal = ceilDiv(1U << kShift, clamped);

  // How many rows end among `count` results, of which the first row has `left`.
  HIPSORT_DEVICE uint32_t passed(size_t left, uint32_t count) const {
    return (count + clamped - static_cast<uint32_t>(lesser<size_t>(left, clamped))) * reciprocal >>
           kShift;
  }
};

struct Lookup {
  const void* data;
  uint32_t limit;  // Of the indices.
  size_t stride;   // Of the data's rows.
  const int32_t* indices;
  const uint32_t* validIndices;
  void* values;
  size_t length;  // Of the values.
  ResultRows rows;
  ErrorWord* error;
  // If not zero, the number of rows. Blocks then take a chunk of each row before the next chunks.
  size_t chunkedRows = 0;
  Divisor byChunkedRows{std::max<size_t>(chunkedRows, 1)};
};

// An index names a whole row of the data, or else a unit within the result's own row.
template <class Unit, bool WholeRows, unsigned kPerThread>
HIPSORT_DEVICE void lookUp(Launch launch, const Lookup& job) {
  constexpr uint32_t kPerBlock = kPerThread * kElementwiseThreads;
  size_t first = launch.block() * kPerBlock;
  size_t end = job.length;
  if (WholeRows && kPerThread > 1 && job.chunkedRows > 0) {
    const size_t chunk = job.byChunkedRows.quotientOf(launch.block());
    end = (launch.block() - chunk * job.chunkedRows + 1) * job.rows.width;
    first = end - job.rows.width + chunk * kPerBlock;
  }
  const auto count = static_cast<uint32_t>(lesser<size_t>(end - first, kPerBlock));
  const size_t firstRow = job.rows.byWidth.quotientOf(first);
  const size_t left = (firstRow + 1) * job.rows.width - first;
  const auto slotOf = [](unsigned i) { return i * kElementwiseThreads + threadIdx.x; };
  const auto rowOf = [&](unsigned i) { return firstRow + job.rows.passed(left, slotOf(i)); };
  const auto indexAt = [&](unsigned i) { return WholeRows ? rowOf(i) : first + slotOf(i); };

  vendor::awaitPreviousKernel();
  uint32_t indices[kPerThread];
#pragma unroll
  for (unsigned i = 0; i < kPerThread; ++i) {
    indices[i] = slotOf(i) < count ? job.indices[indexAt(i)] : -1;
  }
  Unit units[kPerThread];
#pragma unroll
  for (unsigned i = 0; i < kPerThread; ++i) {
    const size_t from = WholeRows ? first + slotOf(i) + (indices[i] - rowOf(i)) * job.stride
                                  : rowOf(i) * job.stride + indices[i];
    Unit unit{};
    if (indices[i] < job.limit) unit = static_cast<const Unit*>(job.data)[from];
    units[i] = unit;
  }
#pragma unroll
  for (unsigned i = 0; i < kPerThread; ++i) {
    if (slotOf(i) < count) static_cast<Unit*>(job.values)[first + slotOf(i)] = units[i];
  }
#pragma unroll
  for (unsigned i = 0; i < kPerThread; ++i) {
    if (indices[i] + 1 > job.limit && isSet(job.validIndices, indexAt(i)))
      *job.error = errorWordOf(static_cast<int32_t>(indices[i]));
  }
}

template <class Unit, bool WholeRows>
__global__ void __launch_bounds__(kElementwiseThreads)
    lookUpKernel(Launch launch, bool isSmall, const Lookup job) {
  if (isSmall) {
    lookUp<Unit, WholeRows, 1>(launch, job);
  } else {
    lookUp<Unit, WholeRows, kElementsPerThread>(launch, job);
  }
}

// While all threads are resident, one lookup for each is quickest.
Task lookupTask(void (*kernel)(Launch, bool, Lookup), const Lookup& job, const Hardware& hardware) {
  const bool isSmall = job.length <= size_t{hardware.computeUnits} * vendor::kResidentThreads;
  Grid grid = elementwiseGrid(job.length * (isSmall ? kElementsPerThread : 1));
  if (!isSmall && job.chunkedRows > 0)
    grid.blocks = job.chunkedRows * elementwiseGrid(job.rows.width).blocks;
  return {0, [=](Queue& queue, std::byte* /*scratch*/) {
            queue.launchDependent(kernel, grid, isSmall, job);
          }};
}

}  // namespace

Task prepare(const Gather& op, const Target& target) {
  const Rows& input = op.input;
  const auto kernel = withUnsigned(bytesOf(input.dtype),
                                   [](auto unit) { return &lookUpKernel<decltype(unit), false>; });
  return lookupTask(kernel,
                    {input.data,
                     static_cast<uint32_t>(input.width),
                     input.stride,
                     op.indices,
                     op.validIndices,
                     op.values,
                     input.count * op.indicesPerRow,
                     {op.indicesPerRow},
                     op.error},
                    target.hardware);
}

// Rows move in the widest units that their size and both arrays' addresses allow.
// ROCm 7 would keep an array of uint4 in scratch memory, so the widest is an integer.
Task prepare(const Take& op, const Target& target) {
  const size_t sizes = reinterpret_cast<uintptr_t>(op.data) |
                       reinterpret_cast<uintptr_t>(op.values) | op.rowBytes | kVectorBytes;
  const size_t unitBytes = sizes & -sizes;
  const size_t units = op.rowBytes / unitBytes;
  // Going by chunks, a wide row that is taken twice comes from the cache the second time.
  const size_t chunkedRows = unitBytes >= 8 && units >= 4 * kLookupsPerBlock ? op.count : 0;
  const auto kernel =
      unitBytes == kVectorBytes
          ? &lookUpKernel<__uint128_t, true>
          : withUnsigned(unitBytes, [](auto unit) { return &lookUpKernel<decltype(unit), true>; });
  return lookupTask(kernel,
                    {op.data,
                     static_cast<uint32_t>(op.rows),
                     units,
                     op.indices,
                     op.validIndices,
                     op.values,
                     op.count * units,
                     {units},
                     op.error,
                     chunkedRows},
                    target.hardware);
}

}  // namespace hipsort::gpu
