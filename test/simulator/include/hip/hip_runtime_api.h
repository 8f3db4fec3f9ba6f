// The part of HIP's host interface that hipsort uses.
#pragma once

#include <cstddef>
#include <cstdint>

#define HIP_VERSION 70200000

namespace simulator {
struct Stream;
struct Event;
struct Graph;
struct GraphExec;
struct GraphNode;
}  // namespace simulator

#define SIMULATOR_ERRORS(X)           \
  X(hipSuccess, 0)                    \
  X(hipErrorInvalidValue, 1)          \
  X(hipErrorOutOfMemory, 2)           \
  X(hipErrorInvalidDevicePointer, 17) \
  X(hipErrorInsufficientDriver, 35)   \
  X(hipErrorNoDevice, 100)            \
  X(hipErrorInvalidContext, 201)      \
  X(hipErrorNoBinaryForGpu, 209)      \
  X(hipErrorInvalidHandle, 400)       \
  X(hipErrorNotFound, 500)            \
  X(hipErrorNotReady, 600)            \
  X(hipErrorIllegalAddress, 700)      \
  X(hipErrorNotSupported, 801)
#define SIMULATOR_ENUMERATOR(name, number) name = (number),

enum [[nodiscard]] hipError_t : uint16_t {
  SIMULATOR_ERRORS(SIMULATOR_ENUMERATOR) hipErrorMemoryAllocation = hipErrorOutOfMemory
};

using hipStream_t = simulator::Stream*;
using hipEvent_t = simulator::Event*;
using hipGraph_t = simulator::Graph*;
using hipGraphExec_t = simulator::GraphExec*;
using hipGraphNode_t = simulator::GraphNode*;
using hipDeviceptr_t = void*;
using hipHostFn_t = void (*)(void*);

enum hipMemcpyKind : uint8_t { hipMemcpyDefault = 4 };
// The global mode is left out, because it would break other addons' threads.
enum hipStreamCaptureMode : uint8_t {
  hipStreamCaptureModeThreadLocal = 1,
  hipStreamCaptureModeRelaxed
};
enum hipStreamCaptureStatus : uint8_t { hipStreamCaptureStatusNone, hipStreamCaptureStatusActive };
enum hipMemoryType : uint8_t {
  hipMemoryTypeUnregistered,
  hipMemoryTypeHost,
  hipMemoryTypeDevice,
  hipMemoryTypeManaged
};
inline constexpr unsigned hipIpcMemLazyEnablePeerAccess = 1;
inline constexpr unsigned hipHostMallocDefault = 0;
inline constexpr unsigned hipStreamNonBlocking = 1;
inline constexpr unsigned hipEventDefault = 0;
inline constexpr unsigned hipEventDisableTiming = 2;

struct hipDeviceProp_t {
  char name[256];
  char gcnArchName[256];
  size_t totalGlobalMem;
  int multiProcessorCount;
  int warpSize;
  int integrated;
};

struct hipFuncAttributes {
  size_t sharedSizeBytes;
};

struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void* devicePointer;
  void* hostPointer;
};

struct hipIpcMemHandle_t {
  char reserved[64];
};

hipError_t hipGetLastError();
const char* hipGetErrorName(hipError_t error);
const char* hipGetErrorString(hipError_t error);

hipError_t hipRuntimeGetVersion(int* version);
hipError_t hipGetDeviceCount(int* count);
hipError_t hipGetDevice(int* device);
hipError_t hipSetDevice(int device);
hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device);
hipError_t hipFuncGetAttributes(hipFuncAttributes* attributes, const void* kernel);

hipError_t hipMalloc(void** data, size_t bytes);
hipError_t hipFree(void* data);
hipError_t hipHostMalloc(void** data, size_t bytes, unsigned flags);
hipError_t hipHostFree(void* data);
hipError_t hipMemGetInfo(size_t* free, size_t* total);
hipError_t hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                          hipStream_t stream);
hipError_t hipMemsetAsync(void* data, int value, size_t bytes, hipStream_t stream);

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer);
hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, size_t* bytes, hipDeviceptr_t pointer);
hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* pointer);
hipError_t hipIpcOpenMemHandle(void** data, hipIpcMemHandle_t handle, unsigned flags);
hipError_t hipIpcCloseMemHandle(void* data);

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags);
hipError_t hipStreamDestroy(hipStream_t stream);
hipError_t hipStreamSynchronize(hipStream_t stream);
hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned flags);
hipError_t hipLaunchHostFunc(hipStream_t stream, hipHostFn_t function, void* data);

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode mode);
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph);
hipError_t hipStreamIsCapturing(hipStream_t stream, hipStreamCaptureStatus* status);
hipError_t hipGraphInstantiate(hipGraphExec_t* exec, hipGraph_t graph, hipGraphNode_t* failed,
                               char* log, size_t logBytes);
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* exec, hipGraph_t graph,
                                        unsigned long long flags);
hipError_t hipGraphLaunch(hipGraphExec_t exec, hipStream_t stream);
hipError_t hipGraphDestroy(hipGraph_t graph);
hipError_t hipGraphExecDestroy(hipGraphExec_t exec);

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags);
hipError_t hipEventDestroy(hipEvent_t event);
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream);
hipError_t hipEventQuery(hipEvent_t event);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end);
