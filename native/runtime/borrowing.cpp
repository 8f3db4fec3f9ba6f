#include "runtime/borrowing.h"

#include <utility>
#include "common/error.h"

namespace hipsort {
namespace {

// `lease` is held until the array is gone, and the work on it is done.
Array borrowedArray(Device& device, std::byte* data, DType dtype, const Shape& shape,
                    std::shared_ptr<void> lease) {
  const std::shared_ptr<Allocation> allocation(
      new Allocation, [lease = std::move(lease)](Allocation* gone) mutable {
        if (lease) gone->keepUntilIdle(std::exchange(lease, nullptr));
        delete gone;
      });
  Array array{&device, allocation, 0, dtype, shape};
  allocation->data = data;
  allocation->bytes = array.bytes();
  allocation->borrowed = true;
  return array;
}

void requireAligned(std::string_view name, uint64_t address, DType dtype) {
  if (address % bytesOf(dtype) == 0) return;
  fail(ErrorCode::InvalidArgValue, name, " must be a multiple of ", bytesOf(dtype), " for ",
       infoOf(dtype).name, ", but got ", address);
}

}  // namespace

backend::Interop& interopOf(Device& device, std::string_view what) {
  if (backend::Interop* interop = device.driver().interop()) return *interop;
  fail(ErrorCode::InvalidArgValue, what,
       " needs a GPU, but the device is the CPU; pass typed arrays there");
}

Array wrapMemory(Device& device, uint64_t pointer, DType dtype, const Shape& shape) {
  backend::Interop& interop = interopOf(device, "wrap()");
  requireAligned("pointer", pointer, dtype);
  auto* const data = reinterpret_cast<std::byte*>(pointer);
  const size_t bytes = shape.length() * bytesOf(dtype);
  const size_t known = interop.bytesKnownFrom(data, std::max<size_t>(bytes, 1));
  if (known == 0) {
    fail(ErrorCode::InvalidArgValue, "pointer must point into this device's memory, but got 0x",
         std::hex, pointer, ", which the runtime doesn't know as that");
  }
  if (known < bytes) {
    fail(ErrorCode::InvalidArgValue, "shape ", shape, " needs ", bytes,
         " bytes, but the allocation has only ", known, " from pointer on");
  }
  return borrowedArray(device, data, dtype, shape, nullptr);
}

Array openSharedMemory(Device& device, const backend::SharedHandle& handle, size_t byteOffset,
                       DType dtype, const Shape& shape) {
  backend::Interop& interop = interopOf(device, "openShared()");
  requireAligned("byteOffset", byteOffset, dtype);
  const std::shared_ptr<std::byte> opened(
      interop.openShared(handle), [&interop](std::byte* data) { interop.closeShared(data); });
  const size_t end = byteOffset + shape.length() * bytesOf(dtype);
  const size_t known = interop.bytesKnownFrom(opened.get(), end);
  if (known < end) {
    fail(ErrorCode::InvalidArgValue, "shape ", shape, " from byteOffset ", byteOffset, " needs ",
         end, " bytes, but the shared memory has ", known);
  }
  Array array = borrowedArray(device, opened.get() + byteOffset, dtype, shape, opened);
  array.allocation->externalMemory.emplace(end);  // The lender can't reuse it while it is open.
  return array;
}

backend::SharedHandle shareMemory(const Array& array) {
  backend::Interop& interop = interopOf(*array.device, "share()");
  if (array.allocation->borrowed) {
    fail(ErrorCode::InvalidArgValue,
         "share() needs an array of hipsort's own, but this one is borrowed; share a copy from "
         "to()");
  }
  if (array.allocation->pinned) {
    fail(
        ErrorCode::InvalidArgValue,
        "share() needs device memory, but this is a view of a host buffer; share a copy from to()");
  }
  const backend::SharedHandle handle = interop.share(array.allocation->data);
  array.allocation->shared = true;
  return handle;
}

std::shared_ptr<Stream> wrapStream(Device& device, uint64_t handle) {
  backend::Interop& interop = interopOf(device, "wrapStream()");
  std::shared_ptr<Stream> stream = device.adoptStream(interop.borrowQueue(handle));
  stream->expose(interop);
  return stream;
}

}  // namespace hipsort
