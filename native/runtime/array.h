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
  Span part(size_t at, size_t size) const { return {allocation, offset + at, size}; }

  void collectErrors(DeferredErrors& errors) const {
    allocation->errors.collect(offset, offset + bytes, errors);
  }

  void setErrors(const DeferredErrors& errors) const {
    allocation->errors.overwrite(offset, offset + bytes, errors);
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
