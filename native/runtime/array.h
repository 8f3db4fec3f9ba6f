// A typed, shaped window onto a block of one device.
#pragma once

#include <memory>

#include "common/dtype.h"
#include "common/shape.h"
#include "runtime/allocation.h"

namespace hipsort {

class Device;

// A byte range of a block that a job reads or writes.
struct Span {
  Block* block;
  size_t offset;
  size_t bytes;

  std::byte* data() const { return block->data + offset; }
  Span part(size_t at, size_t size) const { return {block, offset + at, size}; }

  void collectVerdicts(Verdicts& verdicts) const {
    block->marks.collect(offset, offset + bytes, verdicts);
  }

  void mark(const Verdicts& verdicts) const {
    block->marks.overwrite(offset, offset + bytes, verdicts);
  }
};

struct Array {
  Device* device;
  std::shared_ptr<Block> block;
  size_t offset;  // In bytes.
  DType dtype;
  Shape shape;

  size_t bytes() const { return shape.length() * bytesOf(dtype); }
  Span span() const { return {block.get(), offset, bytes()}; }
};

}  // namespace hipsort
