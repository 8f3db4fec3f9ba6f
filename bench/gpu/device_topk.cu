// cub::DeviceTopK as a peer of `hipsort bench`; lib/cli/bench/external-peers.ts gives the protocol.
// It takes one row, and its result is neither sorted nor repeatable. It is built for float32.
#if !__has_include(<cub/device/device_topk.cuh>)
#error "cub::DeviceTopK needs CCCL 3.2; set CCCL_INCLUDE to its include folder"
#endif

#include <thrust/device_vector.h>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

namespace {

template <class T>
using DeviceVector = thrust::device_vector<T>;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class T>
T* raw(DeviceVector<T>& vector) {
  return thrust::raw_pointer_cast(vector.data());
}

// A CUB call with its scratch allocated.
template <class Call>
auto prepared(const Call& call) {
  size_t bytes = 0;
  check(call(nullptr, bytes));
  return [call, bytes, scratch = DeviceVector<char>(bytes)]() mutable {
    check(call(raw(scratch), bytes));
  };
}

// About a millisecond, in which the host gets the whole run into the queue.
__global__ void hold() {
  for (const long long start = clock64(); clock64() - start < 2'000'000;) {
  }
}

template <class Work>
double medianMicroseconds(Work& work, int runs) {
  DeviceVector<int> filler(64 << 20);
  DeviceVector<int> total(1);
  auto evict = prepared([&](void* scratch, size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, raw(filler), raw(total), filler.size());
  });
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  std::vector<float> milliseconds(runs);
  work();
  for (float& time : milliseconds) {
    hold<<<1, 1>>>();
    evict();
    check(cudaEventRecord(start));
    work();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&time, start, end));
  }
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(end));
  std::sort(milliseconds.begin(), milliseconds.end());
  return 1e3 * milliseconds[runs / 2];
}

double measure(const std::string& path, int width, int k, int runs) {
  std::vector<float> host(width);
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(host.data()), sizeof(float) * width);
  DeviceVector<float> keys(host);
  DeviceVector<float> bestKeys(k);
  DeviceVector<int> bestIndices(k);
  const auto promises = cuda::execution::require(cuda::execution::determinism::not_guaranteed,
                                                 cuda::execution::output_ordering::unsorted);
  auto select = prepared([&](void* scratch, size_t& bytes) {
    return cub::DeviceTopK::MaxPairs(scratch, bytes, raw(keys), raw(bestKeys),
                                     cuda::make_counting_iterator(0), raw(bestIndices), width, k,
                                     cuda::std::execution::env{promises});
  });
  return medianMicroseconds(select, runs);
}

}  // namespace

int main(int argc, char** argv) {
  check(cudaSetDevice(argc > 1 ? std::stoi(argv[1]) : 0));
  std::string op;
  std::string dtype;
  std::string path;
  int rows = 0;
  int width = 0;
  int k = 0;
  int sorted = 0;
  int runs = 0;
  while (std::getline(std::cin >> op >> dtype >> rows >> width >> k >> sorted >> runs >> std::ws,
                      path)) {
    if (op == "topk" && dtype == "float32" && rows == 1) {
      std::cout << measure(path, width, k, runs) << '\n';
    } else {
      std::cout << "-\n";
    }
  }
}
