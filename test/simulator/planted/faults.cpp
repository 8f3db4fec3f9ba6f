// `planted NAME right|wrong`: small programs in a right and a wrong version, to show that the
// simulator tells them apart. It exits with 1 on a wrong answer.
#include <cstdio>
#include <hipcub/device/device_segmented_radix_sort.hpp>
#include <numeric>
#include <string>
#include <vector>

#include "simulator/planted/programs.h"

namespace {

constexpr unsigned kThreads = 128;
constexpr uint32_t kSum = kThreads * (kThreads - 1) / 2;

__global__ void countLanes(const uint32_t* /*input*/, uint32_t* total, bool wrong) {
  const auto votes = __ballot(1);
  const unsigned lanes = wrong ? __popc(static_cast<uint32_t>(votes)) : __popcll(votes);
  if (threadIdx.x % warpSize == 0) atomicAdd(total, lanes);
}

__global__ void readNeighbour(const uint32_t* input, uint32_t* total, bool wrong) {
  __shared__ uint32_t staged[kThreads];
  staged[threadIdx.x] = input[threadIdx.x];
  if (!wrong) __syncthreads();
  atomicAdd(total, staged[threadIdx.x ^ 1]);
}

__global__ void sumInShared(const uint32_t* input, uint32_t* total, bool wrong) {
  __shared__ uint32_t sum;
  if (threadIdx.x == 0 && !wrong) sum = 0;
  __syncthreads();
  atomicAdd(&sum, input[threadIdx.x]);
  __syncthreads();
  *total = sum;
}

__global__ void readGlobal(const uint32_t* input, uint32_t* total, bool wrong) {
  atomicAdd(total, input[threadIdx.x + (wrong ? 1 : 0)]);
}

__global__ void writeShared(const uint32_t* input, uint32_t* total, bool wrong) {
  __shared__ uint32_t fixed[kThreads];
  HIP_DYNAMIC_SHARED(uint32_t, sized)
  sized[threadIdx.x + (wrong ? 1 : 0)] = fixed[threadIdx.x] = input[threadIdx.x];
  atomicAdd(total, fixed[threadIdx.x]);
}

__global__ void shuffleInBranch(const uint32_t* input, uint32_t* total, bool wrong) {
  if (!wrong || threadIdx.x % 2 == 0) atomicAdd(total, __shfl_xor(input[threadIdx.x], 1));
}

struct Shape {
  unsigned blocks = 1;
  unsigned threads = kThreads;
  size_t sharedBytes = 4 * kThreads;
};

uint32_t run(void (*kernel)(const uint32_t*, uint32_t*, bool), bool wrong, Shape shape = {}) {
  std::vector<uint32_t> input(kThreads);
  std::iota(input.begin(), input.end(), 0);
  uint32_t total = 0;
  hipLaunchKernelGGL(kernel, dim3(shape.blocks), dim3(shape.threads), shape.sharedBytes, stream,
                     input.data(), &total, wrong);
  static_cast<void>(hipStreamSynchronize(stream));
  return total;
}

struct Sort {
  int segments = 1;
  int beginBit = 0;
  bool aliased = false;
  bool captured = false;
  size_t bytesShort = 0;
};

bool sorts(Sort how) {
  std::vector<uint32_t> keys(2 * kThreads);
  const std::vector<int> offsets(how.segments + 1);
  hipcub::DoubleBuffer<uint32_t> buffer(keys.data(), &keys[how.aliased ? 1 : kThreads]);
  size_t bytes = 0;
  const auto call = [&](void* temporary) {
    return hipcub::DeviceSegmentedRadixSort::SortKeys(temporary, bytes, buffer, kThreads,
                                                      how.segments, offsets.data(), &offsets[1],
                                                      how.beginBit, 32, stream) == hipSuccess;
  };
  call(nullptr);
  std::vector<std::byte> temporary(bytes -= how.bytesShort);
  if (how.captured)
    static_cast<void>(hipStreamBeginCapture(stream, hipStreamCaptureModeThreadLocal));
  const bool succeeded = call(temporary.data());
  if (!how.captured) static_cast<void>(hipStreamSynchronize(stream));
  return succeeded;
}

bool sortsAfterAnError(bool leftUnread) {
  void* data = nullptr;
  static_cast<void>(hipMalloc(&data, SIZE_MAX));
  if (!leftUnread) static_cast<void>(hipGetLastError());
  return sorts({});
}

}  // namespace

int main(int count, char** arguments) {
  Programs programs{
      {"lanes", [](bool wrong) { return run(countLanes, wrong) == kThreads; }},
      {"barrier", [](bool wrong) { return run(readNeighbour, wrong) == kSum; }},
      {"uninitialised", [](bool wrong) { return run(sumInShared, wrong) == kSum; }},
      {"globalBounds", [](bool wrong) { return run(readGlobal, wrong) == kSum; }},
      {"sharedBounds", [](bool wrong) { return run(writeShared, wrong) == kSum; }},
      {"divergence", [](bool wrong) { return run(shuffleInBranch, wrong) == kSum; }},
      {"threads",
       [](bool wrong) { return run(countLanes, false, {.threads = wrong ? 1025U : 1024U}) > 0; }},
      {"grid",
       [](bool wrong) { return run(countLanes, false, {.blocks = wrong ? 1U << 25 : 9U}) > 0; }},
      {"lds",
       [](bool wrong) {
         return run(writeShared, false, {.sharedBytes = wrong ? 65025U : 65024U}) > 0;
       }},
      {"beginBit", [](bool wrong) { return sorts({.beginBit = wrong ? 8 : 0}); }},
      {"aliasing", [](bool wrong) { return sorts({.aliased = wrong}); }},
      {"temporary", [](bool wrong) { return sorts({.bytesShort = wrong ? 1U : 0U}); }},
      {"staleError", sortsAfterAnError},
      {"capturedSort",
       [](bool wrong) { return sorts({.segments = wrong ? 5 : 4, .captured = true}); }},
  };
  programs.merge(runtimePrograms());
  if (count != 3 || hipStreamCreateWithFlags(&stream, hipStreamNonBlocking) != hipSuccess) return 2;
  if (programs.at(arguments[1])(std::string(arguments[2]) == "wrong")) return 0;
  std::fputs("wrong answer\n", stderr);
  return 1;
}
