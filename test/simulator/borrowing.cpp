// Questions about pointers, and memory that another process made.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <string>

#include "simulator/errors.h"
#include "simulator/graphs.h"
#include "simulator/memory.h"

using namespace simulator;

namespace {

// It names a whole allocation, whichever address in it was asked about.
struct Handle {
  pid_t process;
  int file;
  ino_t inode;  // The file's number may since have gone to another.
  size_t bytes;
};

ino_t inodeOf(int file) {
  struct stat status{};
  fstat(file, &status);
  return status.st_ino;
}

}  // namespace

hipError_t hipPointerGetAttributes(hipPointerAttribute_t* attributes, const void* pointer) {
  if (const hipError_t error = admitCall()) return error;
  const auto found = allocationAround(pointer);
  void* const address = const_cast<void*>(pointer);
  if (!found) {
    *attributes = {hipMemoryTypeUnregistered, -2, nullptr, nullptr};
  } else if (found->kind == Kind::Pinned) {
    *attributes = {hipMemoryTypeHost, 0, address, address};
  } else {
    *attributes = {hipMemoryTypeDevice, 0, address, nullptr};
  }
  return hipSuccess;
}

hipError_t hipMemGetAddressRange(hipDeviceptr_t* base, size_t* bytes, hipDeviceptr_t pointer) {
  if (const hipError_t error = admitCall()) return error;
  const auto found = allocationAround(pointer);
  if (!found) return remember(hipErrorNotFound);
  *base = found->data;
  *bytes = found->bytes;
  return hipSuccess;
}

hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t* handle, void* pointer) {
  if (const hipError_t error = admitCall()) return error;
  const auto found = allocationAround(pointer);
  if (!found || found->kind != Kind::Device) return remember(hipErrorInvalidValue);
  const int file = share(*found);
  const Handle made{getpid(), file, inodeOf(file), found->bytes};
  *handle = {};
  std::memcpy(handle->reserved, &made, sizeof made);
  return hipSuccess;
}

hipError_t hipIpcOpenMemHandle(void** data, hipIpcMemHandle_t handle, unsigned flags) {
  refuseUnderCapture("opening a handle");
  if (const hipError_t error = admitAllocation()) return error;
  if (flags != hipIpcMemLazyEnablePeerAccess) return remember(hipErrorInvalidValue);
  Handle given{};
  std::memcpy(&given, handle.reserved, sizeof given);
  if (given.process == getpid()) return remember(hipErrorInvalidContext);
  const std::string path =
      "/proc/" + std::to_string(given.process) + "/fd/" + std::to_string(given.file);
  struct stat status{};
  const bool isLive = stat(path.c_str(), &status) == 0 && status.st_ino == given.inode &&
                      static_cast<size_t>(status.st_size) > given.bytes;
  const int file = isLive ? open(path.c_str(), O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return remember(hipErrorInvalidDevicePointer);
  *data = allocate(given.bytes, Kind::Opened, file).data;
  return hipSuccess;
}

hipError_t hipIpcCloseMemHandle(void* data) {
  release(data, Kind::Opened);
  return deviceStatus();
}
