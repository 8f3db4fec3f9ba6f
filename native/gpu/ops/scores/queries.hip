#include "gpu/ops/scores/queries.h"

namespace hipsort::gpu {
namespace {

constexpr unsigned kLayOutThreads = 256;

// One block a query.
__global__ void __launch_bounds__(kLayOutThreads)
    layOutQueriesKernel(Launch launch, Scores op, HalfFormat half, LaidOutQueries to) {
  __shared__ double squaresOf[kLayOutThreads];
  const Rows& queries = op.queries;
  const size_t query = launch.block();
  const unsigned elementsPerOperand = op.exact() ? 4 : 1;
  vendor::letNextKernelStart();
  double squares = 0;
  for (uint32_t operand = threadIdx.x; operand < to.layout.operands(); operand += kLayOutThreads) {
    uint32_t bits = 0;
    for (unsigned i = 0; i < elementsPerOperand; ++i) {
      const size_t element = size_t{operand} * elementsPerOperand + i;
      if (query >= queries.count || element >= queries.width) break;
      const float value =
          elementOf(queries.data, queries.dtype, half, query * queries.stride + element);
      bits |= op.exact() ? (static_cast<int32_t>(value) & 0xFFU) << 8 * i : __float_as_uint(value);
      squares += static_cast<double>(value) * value;
    }
    to.operands[to.layout.positionOf(query, operand)] = bits;
  }
  if (to.norms == nullptr) return;
  squaresOf[threadIdx.x] = squares;
  for (unsigned active = kLayOutThreads / 2; active > 0; active /= 2) {
    __syncthreads();
    if (threadIdx.x < active) squaresOf[threadIdx.x] = squares += squaresOf[threadIdx.x + active];
  }
  if (threadIdx.x == 0) to.norms[query] = Norm::of(squares);
}

}  // namespace

void layOutQueries(Queue& queue, const Scores& op, const LaidOutQueries& to) {
  queue.launch(layOutQueriesKernel, {size_t{to.groups} * to.layout.perGroup, kLayOutThreads}, op,
               HalfFormat::of(op.queries.dtype), to);
}

}  // namespace hipsort::gpu
