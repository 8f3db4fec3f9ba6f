// One fault each, for the checks of code objects to find.
#include <hip/hip_runtime.h>

namespace hipsort {

__global__ void stubKernel(int* /*out*/) {}

__global__ void spillingKernel(int* data) {
  volatile int tooMany[512];
  for (int i = 0; i < 512; ++i) tooMany[i] = data[i];
  data[threadIdx.x] = tooMany[data[threadIdx.x]];
}

__global__ void groupBestKernel(const int* narrow, int* out) { *out = narrow[threadIdx.x]; }

__global__ void crowdedKernel(int* data) {
  __shared__ int tooMany[9000];
  tooMany[data[threadIdx.x]] = 1;
  __syncthreads();
  data[threadIdx.x] = tooMany[threadIdx.x];
}

}  // namespace hipsort
