// A typed, shaped window onto an allocation of one device.
#pragma once

#include <memory>

#include "common/dtype.h"
#include "common/shape.h"
#include "runtime/allocation.h"

namespace hipsort {

class Device;

// A byte range of an allocation that a job reads or writes.
struct Span {
  Allocation* allocation;
  size_t offset;
  size_t bytes;

  std::byte* data() const { return allocation->data + offset; }
  size_t end() const { return offset + bytes; }
  Span part(size_t at, size_t size) const { return {allocation, offset + at, size}; }

  void collectErrors(DeferredErrors& errors) const {
    allocation->errors.collect(offset, end(), errors);
  }

  // Its new elements depend on these errors, and they all count.
  void noteOverwritten(const DeferredErrors& errors) const {
    allocation->validity.erase(offset, end());
    allocation->errors.overwrite(offset, end(), errors);
    if (allocation->viewErrors && bytes > 0 && !errors.empty()) {
      allocation->viewErrors->add(allocation->lastWrite, errors);
    }
  }
};

struct Array {
  Device* device;
  std::shared_ptr<Allocation> allocation;
  size_t offset;  // In bytes.
  DType dtype;
  Shape shape;

  size_t bytes() const { return shape.length() * bytesOf(dtype); }
  Span span() const { return {allocation.get(), offset, bytes()}; }
};

}  // namespace hipsort
